// One file's import: its questions, and what became of it.

import { ApiError } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, number, sentence } from "../../lib/format.js";
import { badge, button, code, folded, hint, linkButton, notice, row } from "../../ui/blocks.js";
import { form, sideBySide } from "../../ui/forms.js";
import { ALL_OPTIONS, asQuery, givenOptions, optionFields, optionsNamedIn } from "./import-options.js";

const MAX_UPLOAD_BYTES = 32 * 2 ** 20;
const PART_STORED = "What was stored is listed below, where it can be taken back.";

/** `attempt(options)` sends the file, and `afterwards` is called whenever something may have been stored. */
export function upload(visit, file, afterwards) {
  const element = h("section", { class: "upload stack" });
  const show = (state, tone, ...content) => fill(element, row(h("strong", {}, file.name), badge(state, tone)), content);

  const attempt = async (options, isWarned = false) => {
    if (file.size > MAX_UPLOAD_BYTES) {
      return show(
        "Too large",
        "bad",
        hint("A browser can send up to 32 MiB. For this file, run ", code("hereabouts import"), "."),
      );
    }
    show("Importing…", "", h("progress", { "aria-label": `Importing ${file.name}` }));
    try {
      const request = ["POST", "imports", file, { ...asQuery(options), name: file.name }];
      const mayCost = !isWarned && (options.earlier === "replace" || (await mayHoldFrame(file)));
      const { warnings = [] } = mayCost ? await visit.preview(...request) : {};
      if (warnings.length) {
        const anyway = button("Import anyway", () => attempt(options, true), { kind: "danger" });
        return ask(warnings.join(" "), row(anyway));
      }
      const summary = await visit.send(...request);
      const isWhole = !summary.rejected && !summary.skipped;
      show(...(isWhole ? ["Imported", "good"] : ["Partly imported", "warn"]), described(visit, summary));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      showRefusal(error, options);
    }
    return afterwards();
  };
  const ask = (question, answers) =>
    show("Needs an answer", "warn", notice("warn", question), hint("Nothing was stored."), answers);

  const showRefusal = ({ message, isRefusal, batch }, options) => {
    const asked = optionsNamedIn(message);
    if (asked.includes("earlier")) {
      const answer = (text, earlier) => button(text, () => attempt({ ...options, earlier }));
      return ask(message, row(answer("Replace the earlier import", "replace"), answer("Keep both", "keep")));
    }
    const open = [...new Set([...asked, ...Object.keys(options)])];
    const retry = form(
      { action: "Import again", submit: () => attempt(givenOptions(retry)) },
      sideBySide(optionFields(open, options)),
      folded("Other options", sideBySide(optionFields(ALL_OPTIONS.filter((name) => !open.includes(name))))),
    );
    if (batch) return show("Failed part-way", "bad", notice("bad", message), hint(PART_STORED), retry);
    if (!isRefusal) return show("Broken off", "bad", notice("bad", message), retry);
    return asked.length ? ask(message, retry) : show("Not imported", "bad", notice("bad", message), retry);
  };
  return { element, attempt };
}

/** Only an export's origin and zones can cost a site its models, and other files are spared a second upload. */
async function mayHoldFrame(file) {
  return /\.(gz|xz)$/i.test(file.name) || (await file.slice(0, 64).text()).includes('"frame"');
}

function described(visit, summary) {
  const { description, reports, walks, equipment, duplicates, rejected, losses, replaced, notes } = summary;
  const counts = [
    (reports || !(walks || equipment)) && `${counted(reports, "report")} stored`,
    walks && `${counted(walks, "walk")} stored`,
    equipment && `${counted(equipment, "id")} of equipment listed`,
    replaced && `${number(replaced)} earlier ones deleted`,
    duplicates && counted(duplicates, "duplicate"),
    rejected && `${number(rejected)} refused`,
  ];
  const outcome = h("p", {}, losses && `${losses}. `, `${counts.filter(Boolean).join(", ")}.`);
  const items = notes.map((note) => h("li", {}, sentence(note)));
  return [
    losses || rejected ? notice("warn", outcome) : outcome,
    hint(sentence(description)),
    notes.length > 0 && h("ul", { class: "hint" }, items),
    row(linkButton("See the map", visit.link("map"))),
  ];
}
