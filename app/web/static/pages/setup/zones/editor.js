// The form for one zone: its name, its floor and its corners.

import { ApiError, segment } from "../../../lib/api.js";
import { centimetric, linesOf } from "../../../lib/format.js";
import { guardUnsaved } from "../../../lib/unsaved.js";
import { cornersOf, drawDot, drawLine } from "../../../map/marks.js";
import { button, card, hint, row } from "../../../ui/blocks.js";
import { confirmDiscard, confirmIfCostly } from "../../../ui/dialog.js";
import {
  field,
  form,
  hasEdits,
  input,
  numberInput,
  showStored,
  sideBySide,
  startOver,
  textArea,
} from "../../../ui/forms.js";
import { toast } from "../../../ui/toast.js";

const MIN_CORNERS = 3;
const CORNER = /^(-?\d+(?:\.\d+)?)[\s,;]+(-?\d+(?:\.\d+)?)$/;
const alike = (a, b) => folded(a) === folded(b);
const folded = (name) => name.trim().replace(/\s+/g, " ").toLowerCase().normalize();

export const pathOf = (name) => `zones/${segment(name)}`;

export function zoneEditor(visit, map, afterwards) {
  let edited = null;
  const redraw = () => map.canvas.redraw();
  const corners = textArea("corners", { placeholder: "0, 0\n8, 0\n8, 6", oninput: redraw });
  const floor = numberInput("floor", { required: true, step: 1, oninput: redraw });
  const lines = () => linesOf(corners.value);
  const polygon = () => lines().map((line) => line.match(CORNER)?.slice(1).map(Number));
  const write = (written) => {
    corners.value = written.join("\n");
    redraw();
  };

  const load = (zone) => {
    edited = zone;
    element.querySelector("h2").textContent = zone ? `Edit ${zone.name}` : "Draw a zone";
    startOver(fields, {
      name: zone?.name,
      floor: zone?.polygon ? zone.floor : map.floor,
      corners: zone?.polygon?.map((corner) => corner.join(", ")).join("\n"),
    });
    redraw();
  };
  const shape = () => {
    const points = polygon();
    if (points.includes(undefined))
      throw new ApiError(`corner ${points.indexOf(undefined) + 1} is not written as x, y`);
    if (points.length < MIN_CORNERS)
      throw new ApiError(`a zone needs ${MIN_CORNERS} corners or more: pick them on the map`);
    return { floor: floor.valueAsNumber, polygon: points };
  };
  const submit = async ({ name }, edits) => {
    if (!name) throw new ApiError("give the zone a name");
    const other = (await visit.get("zones")).find((zone) => zone.name !== edited?.name && alike(zone.name, name));
    const [requests, warnings] = [[], []];
    if (!edited || "corners" in edits || ("floor" in edits && lines().length)) {
      requests.push(["PUT", pathOf(edited?.name ?? name), shape()]);
    }
    if (edited && "name" in edits) requests.push(["PATCH", pathOf(edited.name), { name, merge: Boolean(other) }]);
    if (!requests.length) return toast("Nothing has changed.");
    if (!edited && other?.polygon)
      warnings.push(`${other.name} is drawn already, on floor ${other.floor}. This replaces its shape.`);
    for (const request of requests) warnings.push(...(await visit.preview(...request)).warnings);

    const save = async () => {
      for (const request of requests) await visit.send(...request);
      toast("The zone is saved.");
      load(null);
      await afterwards();
    };
    const [title, action] = edited && other ? [`Merge ${edited.name}?`, "Merge"] : [`Save ${name}?`, "Save anyway"];
    return confirmIfCostly({ title, warnings: [...new Set(warnings)], action, submit: save });
  };

  const fields = form(
    { action: "Save zone", submit, others: button("Cancel", () => load(null)) },
    sideBySide(field("Name", input("name", { required: true, maxlength: 128 })), field("On floor", floor)),
    field("Corners", corners, "Pick them on the map, or type x, y in metres on each line."),
    row(
      button("Undo corner", () => write(lines().slice(0, -1)), { kind: "quiet", repeats: true }),
      button("Clear corners", () => write([]), { kind: "quiet" }),
    ),
  );
  const advice = hint("A position inside a zone is given its name. Renaming a zone to another's name merges the two.");
  const element = card("Draw a zone", advice, fields);
  guardUnsaved(visit, () => hasEdits(fields));

  return {
    element,
    forget: (zone) => zone.name === edited?.name && load(null),

    /** A zone that has corners stays on their floor, whichever is shown. */
    followFloor: () => lines().length || edited?.polygon || showStored(fields, { floor: map.floor }),

    /** `focused` names the field to start in. */
    edit(zone, focused) {
      const begin = async () => {
        load(zone);
        if (zone.polygon) await map.showFloor(zone.floor);
        element.scrollIntoView({ block: "nearest" });
        if (focused) fields.elements[focused].select();
      };
      return hasEdits(fields) ? confirmDiscard(begin) : begin();
    },

    addCorner({ x, y, floor: shown }) {
      if (!lines().length) floor.value = shown;
      if (floor.valueAsNumber !== shown) {
        return toast(`This zone's corners are on floor ${floor.value}. Go back there, or clear them first.`, "warn");
      }
      map.canvas.hold();
      return write([...lines(), `${centimetric(x)}, ${centimetric(y)}`]);
    },

    draw(pen) {
      if (floor.valueAsNumber !== map.floor) return;
      const points = cornersOf({ polygon: polygon().filter(Boolean) });
      drawLine(pen, points, { colour: pen.colours.device, closed: true, tint: 0.18 });
      for (const point of points) drawDot(pen, point, pen.colours.device, 5);
    },
  };
}
