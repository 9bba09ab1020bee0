// The way to a device's history from other pages.

import { h } from "../../lib/dom.js";
import { link } from "../../lib/route.js";

export function trailLink(visit, device) {
  const href = link(visit.site.id, "history", device);
  return h("a", { class: "button quiet", href, "aria-label": `Trail of ${device}`, "data-key": href }, "Trail");
}
