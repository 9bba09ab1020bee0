// A long table that is kept up to date, with a search.

import { fill, h, unlessPressed } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { hint, stack } from "./blocks.js";
import { checkbox, field, input } from "./forms.js";
import { table } from "./table.js";

/** `texts(row)` gives what a search looks through, and `whenEmpty()` what stands in for no rows at all. */
export function register({ noun, columns, texts, whenEmpty }) {
  let rows = [];
  const [list, count] = [stack(), h("span")];
  const search = input("search", { type: "search", oninput: () => draw() });
  const onlyWarned = checkbox(count, "warned", false, () => draw());
  const filters = h("div", { class: "filters" }, field(`Find a ${noun}`, search), onlyWarned);

  const draw = unlessPressed(list, () => {
    const [wanted, warned] = [search.value.trim().toLowerCase(), rows.filter((row) => row.warning)];
    const found = (onlyWarned.control.checked ? warned : rows).filter((row) =>
      texts(row).some((text) => text?.toLowerCase().includes(wanted)),
    );
    filters.hidden = !rows.length;
    onlyWarned.hidden = !warned.length && !onlyWarned.control.checked;
    count.textContent = `Only the ${number(warned.length)} with a warning`;
    if (!rows.length) return fill(list, whenEmpty());
    fill(list, found.length ? table(found, columns, "Search to find the others.") : hint(`No ${noun} matches.`));
  });
  return {
    element: h("section", { class: "card register" }, filters, list),
    show(latest) {
      rows = latest;
      draw();
    },
  };
}
