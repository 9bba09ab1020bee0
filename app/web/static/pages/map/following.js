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
  let last = null;
  live.chosen = currentRoute().subject;

  const isShown = (position, marginPx) =>
    position.floor === map.floor && map.canvas.view.shows(map.canvas.view.toPixels(position), marginPx);
  const choose = async (device) => {
    live.chosen = device;
    history.replaceState(null, "", link(visit.site.id, "map", device ?? ""));
    onChosen();
    last = live.positionOf(device);
    if (last) await map.goTo(last);
  };
  const whereabouts = () => {
    const position = live.positionOf(live.chosen);
    if (!position) return "It has no position now.";
    return `${position.away ? "Away · " : ""}${place(position)} · ${ago(position.seen)}`;
  };
  return {
    element,
    choose,

    show() {
      const text =
        live.chosen && h("span", {}, h("strong", {}, `Following ${live.chosen}`), h("small", {}, whereabouts()));
      fill(element, text && [text, button("Stop following", () => choose(null), { kind: "quiet" })]);
    },

    /** An operator who has gone to look elsewhere is not pulled back. */
    async keepInView() {
      const isWatched = last?.x == null || isShown(last);
      const position = (last = live.positionOf(live.chosen));
      if (position?.x == null || !isWatched) return;
      if (position.floor !== map.floor) await map.showFloor(position.floor);
      if (!isShown(position, MARGIN_PX)) map.canvas.centre(position);
    },
  };
}
