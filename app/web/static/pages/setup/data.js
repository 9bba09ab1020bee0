// Importing files, taking them back, and exporting everything.

import { ApiError } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, sentence } from "../../lib/format.js";
import { badge, card, code, folded, hint, linkButton, notice, row, sheet, stack } from "../../ui/blocks.js";
import { dropArea } from "../../ui/drop-area.js";
import { form, sideBySide } from "../../ui/forms.js";
import { ALL_OPTIONS, asQuery, givenOptions, optionFields, optionsNamedIn } from "./import-options.js";
import { takingBack } from "./taking-back.js";

const MAX_UPLOAD_BYTES = 32 * 2 ** 20;

export async function dataPage(visit) {
  const [stored, reload] = await takingBack(visit);
  const results = h("div", { class: "stack", "aria-live": "polite" });
  const options = sideBySide(optionFields(ALL_OPTIONS));
  const take = async (files) => {
    const given = givenOptions(options);
    fill(options, optionFields(ALL_OPTIONS)); // a place that was meant for these files must not stick to the next
    for (const file of files) {
      const result = h("section", { class: "upload stack" });
      results.prepend(result);
      await upload(visit, file, given, result, reload);
    }
  };
  const formats =
    "Tables, workbooks, phone logs, FIND3 dumps, exports, and Nexmon, Intel 5300, Atheros, ESP32 or FeitCSI captures";
  return sheet(
    "Data",
    "Bring in measurements that you already have, or take everything with you.",
    card(
      "Import",
      dropArea("Drop files here, or choose them", formats, { multiple: true }, take),
      folded("Options for the next files", options),
      results,
    ),
    stored,
    card(
      "Export",
      form(
        { action: "Download everything", kind: "", submit: () => download(visit) },
        hint("The equipment, and every report and walk, one to a line, in a file that can be imported again."),
      ),
    ),
  );
}

async function upload(visit, file, options, result, reload, warned = false) {
  const show = (state, tone, ...content) => fill(result, row(h("strong", {}, file.name), badge(state, tone)), content);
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
    const { warnings = [] } = !warned && (await mayHoldFrame(file)) ? await visit.preview(...request) : {};
    if (warnings.length) {
      const submit = () => upload(visit, file, options, result, reload, true);
      return show("Needs an answer", "warn", notice("warn", warnings.join(" ")), form({ action: "Import anyway", submit }));
    }
    const summary = await visit.send(...request);
    show(...(summary.rejected ? ["Some refused", "warn"] : ["Imported", "good"]), described(visit, summary));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const asked = [...new Set([...optionsNamedIn(error.message), ...Object.keys(options)])];
    const retry = form(
      { action: "Import again", submit: () => upload(visit, file, givenOptions(retry), result, reload) },
      sideBySide(optionFields(asked, options)),
      folded("Other options", sideBySide(optionFields(ALL_OPTIONS.filter((name) => !asked.includes(name))))),
    );
    const [state, tone] = asked.length ? ["Needs an answer", "warn"] : ["Not imported", "bad"];
    show(state, tone, notice(tone, error.message), retry);
  }
  await reload();
}

/** Only an export's origin and zones can cost a site its models, and other files are spared a second upload. */
async function mayHoldFrame(file) {
  return /\.(gz|xz)$/i.test(file.name) || (await file.slice(0, 64).text()).includes('"frame"');
}

function described(visit, { description, reports, walks, equipment, duplicates, rejected, notes }) {
  const counts = [
    (reports || !(walks || equipment)) && `${counted(reports, "report")} stored`,
    walks && `${counted(walks, "walk")} stored`,
    equipment && `${counted(equipment, "id")} of equipment listed`,
    duplicates && counted(duplicates, "duplicate"),
    rejected && `${rejected} refused`,
  ];
  return stack(
    h("p", {}, `${counts.filter(Boolean).join(", ")}.`),
    hint(sentence(description)),
    notes.length > 0 &&
      h(
        "ul",
        { class: "hint" },
        notes.map((note) => h("li", {}, sentence(note))),
      ),
    row(linkButton("See the map", visit.link("map"))),
  );
}

async function download(visit) {
  const href = URL.createObjectURL(new Blob([await visit.getFile("export")], { type: "application/octet-stream" }));
  h("a", { href, download: `${visit.site.id}.ndjson` }).click();
  URL.revokeObjectURL(href);
}
