// The one device that the map marks, names and keeps in view. The page's address holds it.

import { fill, h } from "../../lib/dom.js";
import { ago, place } from "../../lib/format.js";
import { currentRoute, link } from "../../lib/route.js";
import { button } from "../../ui/blocks.js";

// Nearer to the map's edge, a device may lie under its controls.
const MARGIN_PX = 60;

export function mapLink(visit, device) {
  const href = link(visit.site.id, "map", device);
  return h("a", { class: "button quiet", href, "aria-label": `Follow ${device} on the map`, "data-key": href }, "Map");
}

export function following(visit, map, live, onChosen) {
  const element = h("div", { class: "following" });
  live.chosen = currentRoute().subject;

  const choose = async (device) => {
    live.chosen = device;
    history.replaceState(null, "", link(visit.site.id, "map", device ?? ""));
    onChosen();
    const position = live.positionOf(device);
    if (position) await map.goTo(position);
  };
  const whereabouts = () => {
    const position = live.positionOf(live.chosen);
    if (!position) return "It has no position now.";
    return `${position.away ? "Away. Last at " : ""}${place(position)} · ${ago(position.seen)}`;
  };
  return {
    element,
    choose,

    show() {
      const text =
        live.chosen && h("span", {}, h("strong", {}, `Following ${live.chosen}`), h("small", {}, whereabouts()));
      fill(element, text && [text, button("Stop following", () => choose(null), { kind: "quiet" })]);
    },

    async keepInView() {
      const position = live.positionOf(live.chosen);
      if (position?.x == null) return;
      const { view } = map.canvas;
      if (position.floor !== map.floor) await map.showFloor(position.floor);
      if (!view.shows(view.toPixels(position), MARGIN_PX)) map.canvas.centre(position);
    },
  };
}
