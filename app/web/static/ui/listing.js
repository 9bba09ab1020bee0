// Any number of things, a page at a time, with a search.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { hint, iconButton, stack } from "./blocks.js";
import { checkbox, field, input } from "./forms.js";

const SEARCHED_FROM = 10;
const ownTexts = (item) => Object.values(item).filter((value) => typeof value === "string");

/**
 * An element whose `show(items)` brings it up to date, and keeps the search and the page. `draw(items)` gives one page.
 * `texts(item)` is what a search looks through, and `whenEmpty()` stands in for no items at all.
 */
export function listing(draw, { noun = "row", pageSize, texts = ownTexts, whenEmpty = () => null }) {
  let [items, page] = [[], 0];
  const [body, range, warnedCount] = [stack(), h("span", { class: "hint" }), h("span")];
  const turnTo = (wanted) => {
    page = wanted;
    redraw();
  };
  const search = input(null, { type: "search", oninput: () => turnTo(0) });
  const onlyWarned = checkbox(warnedCount, null, false, () => turnTo(0));
  const filters = h(
    "div",
    { class: "filters" },
    field(`Find ${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`, search),
    onlyWarned,
  );
  const back = iconButton("back", "Previous page", () => turnTo(page - 1));
  const on = iconButton("on", "Next page", () => turnTo(page + 1));
  const pager = h("div", { class: "pager" }, range, back, on);

  const redraw = () => {
    const [wanted, warned] = [search.value.trim().toLowerCase(), items.filter((item) => item.warning)];
    const found = (onlyWarned.control.checked ? warned : items).filter(
      (item) => !wanted || texts(item).some((text) => text?.toLowerCase().includes(wanted)),
    );
    const lastPage = Math.max(0, Math.ceil(found.length / pageSize) - 1);
    page = Math.max(0, Math.min(page, lastPage));
    const shown = found.slice(page * pageSize, (page + 1) * pageSize);

    filters.hidden = items.length < SEARCHED_FROM && !search.value && !onlyWarned.control.checked;
    onlyWarned.hidden = !warned.length && !onlyWarned.control.checked;
    warnedCount.textContent = `Only the ${number(warned.length)} with a warning`;
    pager.hidden = lastPage === 0;
    range.textContent = `${number(page * pageSize + 1)}–${number(page * pageSize + shown.length)} of ${number(found.length)}`;
    [back.ariaDisabled, on.ariaDisabled] = [page === 0, page === lastPage];
    fill(body, shown.length ? draw(shown) : items.length ? hint(`No ${noun} matches.`) : whenEmpty());
  };
  const show = (latest) => {
    items = latest;
    redraw();
  };
  redraw();
  return Object.assign(h("div", { class: "listing" }, h("header", {}, filters, pager), body), { show });
}

/** A listing of `entry` lines, which fits a panel. */
export function entryList(line, options) {
  return listing((items) => h("div", { class: "entries" }, items.map(line)), { pageSize: 20, ...options });
}
