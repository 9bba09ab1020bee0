// Times such as "2 minutes ago", which age whether or not anything else changes.

import { h } from "../lib/dom.js";
import { ago, moment, NOTHING } from "../lib/format.js";

const REFRESH_MS = 5000;

export function age(time) {
  return time ? h("time", { class: "age", datetime: time, title: moment(time) }, ago(time)) : NOTHING;
}

setInterval(() => {
  for (const element of document.querySelectorAll(".age")) element.textContent = ago(element.dateTime);
}, REFRESH_MS);
