// The warning that lies over a page, and takes its colours away, while the page cannot be brought up to date.

import { outage } from "../lib/connection.js";
import { h } from "../lib/dom.js";

export function outageBanner() {
  const banner = h("p", { class: "outage", role: "status" });
  addEventListener("connectionchange", () => {
    const { reason, since } = outage() ?? {};
    const text = reason ? `Not updated since ${new Date(since).toLocaleTimeString()}. ${reason}.` : "";
    if (banner.textContent !== text) banner.textContent = text;
  });
  return banner;
}
