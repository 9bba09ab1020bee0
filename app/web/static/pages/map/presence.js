// Who is where, in words.

import { h } from "../../lib/dom.js";
import { counted, metres, place } from "../../lib/format.js";
import { badge, code, entry, hint, notice, row, warning } from "../../ui/blocks.js";

const MAX_LISTED = 30;

export function liveList(visit, live, map) {
  const { positions } = live;
  const line = (position) => {
    const radius = position.accuracy_m == null ? "" : ` · ±${metres(position.accuracy_m)}`;
    return entry(position.device, place(position) + radius, () => map.goTo(position), h("i", { class: "dot" }));
  };
  return [
    !live.connected && notice("warn", "The connection is lost. Trying again…"),
    h("div", { class: "entries" }, positions.slice(0, MAX_LISTED).map(line)),
    positions.length > MAX_LISTED && h("a", { href: visit.link("devices") }, `All ${positions.length} devices`),
    !positions.length &&
      hint(
        "Nobody just now. A device shows here when it locates with its name in ",
        code("device"),
        ", and a tag when it is heard.",
      ),
  ];
}

/** The zones that reports or equipment only named, and so have no place on the map. */
export function zoneBoard(cells, equipment, positions, receivers) {
  const tile = (cell) => {
    const inside = positions.filter((position) => position.zone === cell.zone);
    return h(
      "section",
      { class: "card" },
      h("h2", {}, cell.zone),
      hint(counted(cell.reports ?? 0, "report")),
      row(inside.length ? inside.map((position) => badge(position.device, "info")) : badge("Nobody here")),
      receivers
        .filter(({ place, trouble }) => trouble && place?.zone === cell.zone)
        .map(({ label, trouble }) => warning(`${label} (${trouble})`)),
    );
  };
  const named = [...equipment, ...cells].filter((each) => each.x == null && each.zone);
  return [...new Map(named.map((each) => [each.zone, each])).values()].map(tile);
}
