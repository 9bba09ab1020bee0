// Zones and floors' outlines from a GeoJSON file, and the whole map as one.

import { ApiError, blob } from "../../../lib/api.js";
import { fill, h } from "../../../lib/dom.js";
import { counted, linesOf, number, sentence } from "../../../lib/format.js";
import { button, card, folded, hint, notice, row, stack } from "../../../ui/blocks.js";
import { confirmFirst } from "../../../ui/dialog.js";
import { download } from "../../../ui/download.js";
import { dropArea } from "../../../ui/drop-area.js";
import { checkbox, field, form, input, numberInput, select, startOver, textArea } from "../../../ui/forms.js";
import { toast } from "../../../ui/toast.js";
import { flagged, givenOptions } from "../import-options.js";

const UNITS = [
  ["", "As the file shows"],
  ["degrees", "Longitude and latitude"],
  ["metres", "The site's metres"],
];
const REPLACING = [
  ["", "Keep them"],
  ["floors", "Delete those on its floors"],
  ["site", "Delete them all"],
];

export function geoJsonCard(visit, imported) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const option = (label, control, help) => field(flagged(label, control.name), control, help);
  const options = folded(
    "Options",
    option("Floor", numberInput("floor", { step: 1 })),
    option("Property with the name", input("name_from")),
    option("Property with the floor", input("floor_from")),
    option("Names to leave out", textArea("skip", { rows: 2 }), "One to a line."),
    option("Coordinates", select("units", UNITS)),
    option("Drawn zones that the file lacks", select("replace", REPLACING)),
    checkbox(flagged("Every shape is the floor's outline", "outline"), "outline"),
  );

  const ask = async (file) => {
    const given = givenOptions(options);
    const request = ["POST", "map", file, { ...given, skip: linesOf(given.skip) }];
    const foreseen = await visit.preview(...request);
    const submit = async () => {
      const done = await visit.send(...request);
      startOver(options);
      fill(result);
      toast(`${file.name}: ${changes(done)}`);
      await imported(done);
    };
    const kind = foreseen.warnings.length ? undefined : "primary";
    confirmFirst(
      { title: `Import ${file.name}?`, consequence: changes(foreseen), action: "Import", kind, submit },
      foreseen.warnings.map((warning) => notice("warn", warning)),
      foreseen.notes.map((note) => hint(sentence(note))),
    );
  };
  const take = async ([file]) => {
    fill(result, h("progress", { "aria-label": `Reading ${file.name}` }));
    try {
      await ask(file);
      fill(result);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      options.open = true;
      const again = form({ action: "Import again", submit: () => take([file]) });
      fill(result, notice("bad", stack(error.message, hint("The zones are as they were."))), again);
    }
  };
  const { id } = visit.site;
  const save = async () => download(`${id}.geojson`, await blob("GET", `sites/${id}/map`));
  return card(
    "GeoJSON",
    dropArea("Drop a map here", "GeoJSON or IMDF, with rooms and floors' outlines", {}, take),
    options,
    result,
    row(button("Download the map", save, { kind: "quiet" })),
  );
}

function changes({ added, redrawn, unchanged, removed, outlines }) {
  const counts = [
    `${counted(added.length, "zone")} added`,
    redrawn.length && `${number(redrawn.length)} redrawn`,
    unchanged.length && `${number(unchanged.length)} unchanged`,
    removed.length && `${number(removed.length)} deleted`,
    outlines.length && `${counted(outlines.length, "floor")} outlined`,
  ];
  return `${counts.filter(Boolean).join(", ")}.`;
}
