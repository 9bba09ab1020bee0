// A zone that is only a name, and so has no place on the map.

import { h } from "../lib/dom.js";

/** `colour` is that of its edge. */
export function zoneTile(name, { chosen, colour, onclick }, ...content) {
  const attributes = { type: "button", class: "tile", "data-key": `tile ${name}`, "aria-pressed": String(chosen) };
  return h("button", { ...attributes, onclick, style: { borderLeftColor: colour } }, h("strong", {}, name), content);
}
