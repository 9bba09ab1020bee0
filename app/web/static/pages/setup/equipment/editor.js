// The form for one piece of equipment. Only the operator changes what it holds: no refresh of the page does.

import { ApiError } from "../../../lib/api.js";
import { fill, h } from "../../../lib/dom.js";
import { readEquipment } from "../../../lib/equipment.js";
import { centimetric } from "../../../lib/format.js";
import { spelled } from "../../../lib/transmitters.js";
import { guardUnsaved } from "../../../lib/unsaved.js";
import { button, card, hint, notice } from "../../../ui/blocks.js";
import { confirmDiscard } from "../../../ui/dialog.js";
import {
  field,
  form,
  hasEdits,
  input,
  numberInput,
  showStored,
  sideBySide,
  startOver,
  valuesOf,
} from "../../../ui/forms.js";

/** `save(edit, saved)` sends a change, and `changed()` hears that another piece is being edited. */
export function equipmentEditor(visit, map, { save, remove, changed }) {
  let edited = null;
  const rooms = h("datalist", { id: "rooms" });
  const guide = h("div", { "aria-live": "polite" });
  const oneKindOfPlace =
    (...others) =>
    ({ target }) =>
      target.value && others.forEach((name) => (controls[name].value = ""));
  const controls = {
    ids: input("ids", { required: true, oninput: () => announce() }),
    name: input("name", { maxlength: 128 }),
    height_m: numberInput("height_m", { min: 0, max: 100 }),
    x: numberInput("x", { oninput: oneKindOfPlace("zone") }),
    y: numberInput("y", { oninput: oneKindOfPlace("zone") }),
    floor: numberInput("floor", { step: 1 }),
    zone: input("zone", { maxlength: 128, list: rooms.id, oninput: oneKindOfPlace("x", "y") }),
  };

  const showGuide = () => {
    const verb = edited ? "Drag it, or pick its new place on the map." : "Now pick its place on the map.";
    const isActive = Boolean(controls.ids.value.trim());
    fill(
      guide,
      isActive ? notice("info", verb) : hint("Choose a radio that was heard, and then its place on the map."),
    );
    removal.hidden = !edited;
  };
  const load = (piece, values) => {
    edited = piece;
    startOver(fields, values);
    showGuide();
  };
  const announce = () => {
    showGuide();
    changed();
  };
  const clear = () => {
    load(null, {});
    changed();
  };
  const open = (piece, values) => {
    const begin = async () => {
      load(piece, values);
      changed();
      element.scrollIntoView({ block: "nearest" });
    };
    return hasEdits(fields) ? confirmDiscard(begin) : begin();
  };

  /** As the service has it now, since another admin may have changed what this form leaves alone. */
  const storedEntry = async () =>
    (await readEquipment(visit)).pieces.find(({ ids }) => ids.includes(edited.ids[0]))?.entry;
  const submit = async (values, edits) => {
    const { ids, x, y, floor, zone } = values;
    const addresses = (ids ?? "").split(/\s*[,;]\s*/).filter(Boolean);
    const stored = edited && (await storedEntry());
    const { name, height_m } = stored ? { ...stored, ...edits } : values;
    // An entry that was given by latitude keeps it, unless it is moved.
    const stays = stored && !["x", "y", "floor", "zone"].some((each) => each in edits);
    if (!stays && (x == null || y == null) && !zone) throw new ApiError("pick its place on the map, or name its room");
    const where = stays ? stored : { x, y, zone, floor: x == null ? floor : (floor ?? map.floor) };
    const edit = {
      put: addresses.map((id) => ({ ...where, id, name, height_m })),
      remove: edited?.ids.filter((id) => !addresses.map(spelled).includes(id)) ?? [],
    };
    await save(edit, () => JSON.stringify(valuesOf(fields)) === JSON.stringify(values) && clear());
  };
  const removal = button("Remove", () => remove(edited, clear), { kind: "danger" });
  const fields = form(
    { action: "Save", submit, others: [button("Clear", clear), removal] },
    field("Address", controls.ids),
    sideBySide(field("Name", controls.name), field("Height, m", controls.height_m)),
    sideBySide(field("x, m", controls.x), field("y, m", controls.y), field("Floor", controls.floor)),
    field("Or only its room", controls.zone),
    rooms,
  );
  const element = card("Place equipment", guide, fields);
  load(null, {});
  guardUnsaved(visit, () => hasEdits(fields));

  return {
    element,
    holds: (piece) => piece.ids.includes(edited?.ids[0]),
    isActive: () => Boolean(controls.ids.value.trim()),
    isAdding: () => !edited && Boolean(controls.ids.value.trim()),
    offerRooms: (zones) =>
      fill(
        rooms,
        zones.map(({ name }) => h("option", { value: name })),
      ),

    edit(piece) {
      const { x, y } = piece.entry.lat != null && piece.entry.x == null ? piece.at : piece.entry;
      const at = x == null ? {} : { x: centimetric(x), y: centimetric(y), floor: piece.at.floor };
      return open(piece, { ...piece.entry, ...at, ids: piece.ids.join(", ") });
    },

    /** What was typed for a new piece goes to the radio that is chosen for it. */
    add({ addresses: [ids] }) {
      if (edited) return open(null, { ids });
      controls.ids.value = ids;
      showStored(fields, { ids });
      return announce();
    },

    /** Saves it at this place. If that fails, the form keeps the place and says why. */
    placeAt({ x, y, floor }) {
      const values = { x: centimetric(x), y: centimetric(y), floor, zone: "" };
      for (const [name, value] of Object.entries(values)) controls[name].value = value;
      fields.requestSubmit();
    },
  };
}
