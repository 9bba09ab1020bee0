// A table that turns into a list of cards on a phone.

import { h } from "../lib/dom.js";
import { listing } from "./listing.js";

const PAGE_SIZE = 50;

/** `columns` maps each heading to what a row shows under it. The heading "" is for buttons. */
export function wholeTable(rows, columns) {
  const headings = Object.keys(columns).map((name) => h(name ? "th" : "td", {}, name));
  const cells = (row) => Object.entries(columns).map(([name, show]) => h("td", { "data-heading": name }, show(row)));
  const lines = rows.map((row) => h("tr", {}, cells(row)));
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines));
}

/** A `listing` with these `options`. One that is kept up to date is made once, and then given `show(rows)`. */
export function table(rows, columns, options) {
  const element = listing((shown) => wholeTable(shown, columns), { pageSize: PAGE_SIZE, ...options });
  element.show(rows);
  return element;
}
