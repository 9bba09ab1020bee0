// Where a fresh report would help most, as a list and on the map.

import { h } from "../lib/dom.js";
import { place, sentence } from "../lib/format.js";
import { drawNumbered } from "../map/marks.js";
import { entry, hint } from "../ui/blocks.js";

const SHOWN = 10;

export function wantedList(wanted, map) {
  if (!wanted.length) return hint("No cell needs a fresh report. Places without cells have never been surveyed.");
  const line = (each, index) =>
    entry(place(each), sentence(each.reason), () => map.goTo(each), h("i", { class: "rank" }, index + 1));
  return h("div", { class: "entries" }, wanted.slice(0, SHOWN).map(line));
}

export function drawWanted(pen, wanted, floor) {
  wanted.slice(0, SHOWN).forEach((each, index) => each.floor === floor && drawNumbered(pen, each, index + 1));
}
