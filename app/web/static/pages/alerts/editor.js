// The form for one webhook. It holds what the operator types, and no refresh of the page reaches it.

import { ApiError } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { byName, linesOf } from "../../lib/format.js";
import { button, card, code, hint, row, warning } from "../../ui/blocks.js";
import { dialog } from "../../ui/dialog.js";
import { checkbox, field, form, input, numberInput, select, sideBySide, textArea } from "../../ui/forms.js";
import { toast } from "../../ui/toast.js";
import { change, labelOf, TYPES } from "./webhooks.js";

const BLANK = { url: null, types: [], zones: [], devices: [], over: null };

/** Without a `hook`, it makes a new one. `known` are the site's `zones` and `devices`, by name. */
export function webhookEditor(visit, hook, known, { onSaved, onCancel }) {
  const { name, url, types, zones, devices, over } = hook ?? BLANK;
  const count = numberInput("over", { min: 0, max: 1_000_000, step: 1, value: over });
  const crowding = field("Crowded means more devices than", count);
  const showCrowding = (isWanted) =>
    ([crowding.hidden, count.disabled, count.required] = [!isWanted, !isWanted, isWanted]);
  const box = ([type, text]) => {
    const onchange = type === "crowded" && (({ target }) => showCrowding(target.checked));
    return checkbox(h("span", {}, text, h("small", { class: "mono" }, type)), type, types.includes(type), onchange);
  };
  showCrowding(types.includes("crowded"));

  const submit = async (values, edits) => {
    if (hook) {
      await change(visit, hook, (settings) => edited(settings, edits));
      toast(`Saved ${labelOf({ ...hook, ...edits })}.`);
      return onSaved(hook);
    }
    const issued = await visit.send("POST", "webhooks", edited(BLANK, values));
    showSecret(issued);
    return onSaved(issued);
  };
  return card(
    hook ? `Edit ${labelOf(hook)}` : "New webhook",
    form(
      { action: hook ? "Save" : "Add webhook", submit, others: button("Cancel", onCancel) },
      sideBySide(
        field("Name", input("name", { maxlength: 128, placeholder: "Nurses' station", value: name })),
        field(
          "URL",
          input("url", { type: "url", required: true, maxlength: 2000, placeholder: "https://…", value: url }),
        ),
      ),
      h(
        "fieldset",
        {},
        h("legend", {}, "Send an alert when"),
        h("div", { class: "fields" }, Object.entries(TYPES).map(box)),
      ),
      h("div", { class: "filters" }, crowding),
      sideBySide(
        nameList("zones", zones, known.zones, "Blank means all. It limits alerts about devices and crowding."),
        nameList("devices", devices, known.devices, "Blank means all. It limits alerts about devices."),
      ),
    ),
  );
}

function edited(settings, edits) {
  const { name = settings.name, url = settings.url, over = settings.over } = edits;
  const types = Object.keys(TYPES).filter((type) => edits[type] ?? settings.types.includes(type));
  if (!types.length) throw new ApiError("tick at least one kind of alert");
  const [zones, devices] = ["zones", "devices"].map((key) => (key in edits ? linesOf(edits[key]) : settings[key]));
  return { ...settings, name, url, types, zones, devices, over: types.includes("crowded") ? over : null };
}

/** Names, one to a line, which are typed, pasted or chosen. A mistyped one would match nothing, so it is pointed out. */
function nameList(key, names, known, help) {
  const strangers = warning("");
  const check = () => {
    const unknown = linesOf(area.value).filter((name) => !known.includes(name));
    strangers.textContent = unknown.length ? `The site knows none that is spelt so: ${unknown.join(", ")}` : "";
  };
  const area = textArea(key, { rows: 3, placeholder: "One name to a line", oninput: check }, names.join("\n"));
  const add = ({ target }) => {
    area.value = [...new Set([...linesOf(area.value), target.value])].join("\n");
    target.value = "";
  };
  const label = `Add one of the site's ${key}…`;
  const options = [["", label], ...known.toSorted(byName).map((name) => [name, name])];
  check();
  return h(
    "div",
    { class: "stack names" },
    field(`Only these ${key}`, area),
    known.length > 0 && select(null, options, "", { "aria-label": label, onchange: add }),
    h("small", {}, help),
    strangers,
  );
}

function showSecret(issued) {
  const secret = input(null, {
    readonly: true,
    class: "mono",
    value: issued.secret,
    onfocus: ({ target }) => target.select(),
  });
  // Browsers offer the clipboard only over HTTPS and on this machine.
  const copy =
    navigator.clipboard &&
    button("Copy", async ({ target }) => {
      await navigator.clipboard.writeText(issued.secret);
      target.textContent = "Copied";
    });
  dialog(`Secret of ${labelOf(issued)}`, (close) => [
    hint("This is the only time that it is shown."),
    field("Secret", secret),
    hint(
      "Give it to the receiver. Any Standard Webhooks library can check the ",
      code("webhook-signature"),
      " of an alert with it.",
    ),
    row(button("Done", close, { kind: "primary" }), copy),
  ]);
}
