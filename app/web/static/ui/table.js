// A table that turns into a list of cards on a phone.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { hint } from "./blocks.js";

const MAX_ROWS = 200;

/** `columns` maps each heading to what a row shows under it. The heading "" is for buttons. */
export function table(rows, columns, whenCut = "") {
  const cells = (each) => Object.entries(columns).map(([name, show]) => h("td", { "data-heading": name }, show(each)));
  return [
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          Object.keys(columns).map((name) => h(name ? "th" : "td", {}, name)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.slice(0, MAX_ROWS).map((each) => h("tr", {}, cells(each))),
      ),
    ),
    rows.length > MAX_ROWS && hint(`These are the first ${MAX_ROWS} of ${number(rows.length)}. ${whenCut}`),
  ];
}
