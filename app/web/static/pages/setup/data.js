// Importing files, taking them back, and exporting everything.

import { h } from "../../lib/dom.js";
import { button, card, folded, hint, sheet } from "../../ui/blocks.js";
import { download } from "../../ui/download.js";
import { dropArea } from "../../ui/drop-area.js";
import { form, sideBySide, startOver } from "../../ui/forms.js";
import { ALL_OPTIONS, givenOptions, optionFields } from "./import-options.js";
import { takingBack } from "./taking-back.js";
import { upload } from "./upload.js";

const FORMATS =
  "Tables, workbooks, phone logs, FIND3 dumps, exports, and Nexmon, Intel 5300, Atheros, ESP32 or FeitCSI captures";

export async function dataPage(visit) {
  const [stored, reload] = await takingBack(visit);
  const results = h("div", { class: "stack", "aria-live": "polite" });
  const options = sideBySide(optionFields(ALL_OPTIONS));
  const take = async (files) => {
    const given = givenOptions(options);
    startOver(options); // a place that was meant for these files must not stick to the next
    for (const file of files) {
      const { element, attempt } = upload(visit, file, reload);
      results.prepend(element);
      await attempt(given);
    }
  };
  const save = async (path, extension) => download(`${visit.site.id}.${extension}`, await visit.getFile(path));
  return sheet(
    "Data",
    "Bring in measurements that you already have, or take everything with you.",
    card(
      "Import",
      dropArea("Drop files here, or choose them", FORMATS, { multiple: true }, take),
      folded("Options for the next files", options),
      results,
    ),
    stored,
    card(
      "Export",
      form(
        {
          action: "Download everything",
          kind: "",
          submit: () => save("archive", "hereabouts.zip"),
          others: button("Only the measurements", () => save("export", "ndjson"), { kind: "quiet" }),
        },
        hint(
          "Everything is the settings, plans, zones, equipment, tags, reports and walks. “New site…” rebuilds the site from that file, and trains it anew. Keys, tags' IRKs, webhooks and history are not in it.",
        ),
        hint("The measurements come one to a line, and can be imported into another site."),
      ),
    ),
  );
}
