// Importing a table of equipment.

import { ApiError } from "../../../lib/api.js";
import { fill, h } from "../../../lib/dom.js";
import { number, sentence } from "../../../lib/format.js";
import { card, hint, notice, stack } from "../../../ui/blocks.js";
import { confirmIfCostly } from "../../../ui/dialog.js";
import { dropArea } from "../../../ui/drop-area.js";
import { checkbox, form, sideBySide } from "../../../ui/forms.js";
import { asQuery, givenOptions, optionFields, optionsNamedIn } from "../import-options.js";

export function equipmentImport(visit, imported) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const replacing = checkbox("Remove what the file lacks", "replace", false);
  const box = replacing.querySelector("input");

  const upload = async (file, options) => {
    const request = ["POST", "equipment/imports", file, { ...asQuery(options), name: file.name, replace: box.checked }];
    const submit = async () => {
      const { added, changed, removed, notes } = await visit.send(...request);
      box.checked = false;
      await imported();
      const counts = `${number(added)} added, ${number(changed)} changed, ${number(removed)} removed.`;
      fill(
        result,
        notice("good", `${file.name}: ${counts}`),
        notes.map(sentence).map((note) => hint(note)),
      );
    };
    fill(result, h("progress", { "aria-label": `Importing ${file.name}` }));
    try {
      const { removed, warnings: costs } = box.checked ? await visit.preview(...request) : {};
      const warnings = removed
        ? [`The file lacks ${number(removed)} of the listed addresses, which would go.`, ...costs]
        : [];
      if (removed) fill(result);
      await confirmIfCostly({ title: "Replace the list?", warnings, action: "Replace", submit });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const asked = [...new Set([...optionsNamedIn(error.message), ...Object.keys(options)])];
      const again = () => upload(file, givenOptions(retry));
      const retry = form({ action: "Import again", submit: again }, sideBySide(optionFields(asked, options)));
      const outcome = error.isRefusal && hint("The list is as it was.");
      fill(result, notice("bad", stack(error.message, outcome)), asked.length > 0 && retry);
    }
  };
  const help = "CSV, Excel or OpenDocument, with addresses and x and y, latitudes or rooms";
  const area = dropArea("Drop a table here", help, {}, ([file]) => upload(file, {}));
  return card("Import a list", area, replacing, result);
}
