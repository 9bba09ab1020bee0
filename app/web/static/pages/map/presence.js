// Who is where, in words.

import { h } from "../../lib/dom.js";
import { ago, counted, metres, place } from "../../lib/format.js";
import { badge, code, entry, hint, row, warning } from "../../ui/blocks.js";
import { entryList } from "../../ui/listing.js";

/** It is given the live positions with `show`. */
export function liveList(live, choose) {
  const line = (position) => {
    const { device, accuracy_m, seen } = position;
    const detail = [place(position), accuracy_m != null && `±${metres(accuracy_m)}`, ago(seen)]
      .filter(Boolean)
      .join(" · ");
    const element = entry(device, detail, () => choose(device), h("i", { class: "dot" }));
    element.ariaCurrent = device === live.chosen;
    return element;
  };
  const whenEmpty = () =>
    hint(
      "Nobody just now. A device shows here when it locates with its name in ",
      code("device"),
      ", and a tag when it is heard.",
    );
  return entryList(line, { noun: "device", texts: ({ device, zone }) => [device, zone], whenEmpty });
}

/** The zones that reports or equipment only named, and so have no place on the map. */
export function zoneBoard(cells, equipment, { positions, chosen }, receivers) {
  const tile = (cell) => {
    const inside = positions.filter((position) => position.zone === cell.zone);
    return h(
      "section",
      { class: "card" },
      h("h2", {}, cell.zone),
      hint(counted(cell.reports ?? 0, "report")),
      row(
        inside.length
          ? inside.map((position) => badge(position.device, position.device === chosen ? "chosen" : "info"))
          : badge("Nobody here"),
      ),
      receivers
        .filter(({ place, trouble }) => trouble && place?.zone === cell.zone)
        .map(({ label, trouble }) => warning(`${label} (${trouble})`)),
    );
  };
  const named = [...equipment, ...cells].filter((each) => each.x == null && each.zone);
  return [...new Map(named.map((each) => [each.zone, each])).values()].map(tile);
}
