// Ways to say where the surveyor stands, besides a tap on the map.

import { fill, h } from "../../lib/dom.js";
import { byName } from "../../lib/format.js";
import { button } from "../../ui/blocks.js";
import { field, form, input, numberInput, sideBySide } from "../../ui/forms.js";

const required = true;

/** Gives the element, whose `show(names, chosen)` brings it up to date. */
export function roomButtons(choose) {
  const element = h("div", { class: "rooms", role: "group", "aria-label": "Rooms" });
  const show = (names, chosen) => {
    const offered = (zone) =>
      Object.assign(
        button(zone, () => choose({ zone })),
        { ariaPressed: zone === chosen?.zone },
      );
    fill(element, names.toSorted(byName).map(offered));
  };
  return Object.assign(element, { show });
}

export function typedPlace(floor, record) {
  return [
    form(
      { action: "Record in this room", kind: "", submit: record },
      field("A room's name", input("zone", { required })),
    ),
    form(
      { action: "Record here", kind: "", submit: record },
      sideBySide(
        field("x, m", numberInput("x", { required })),
        field("y, m", numberInput("y", { required })),
        field("Floor", numberInput("floor", { required, step: 1, value: floor })),
      ),
    ),
  ];
}
