// Paste a scan, and see where the model thinks that it was taken.

import { ApiError, json } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { coordinates, metres, percent, place } from "../../lib/format.js";
import { byProbability } from "../../map/colourings.js";
import { drawPosition } from "../../map/marks.js";
import { button, folded, notice } from "../../ui/blocks.js";
import { field, form, textArea } from "../../ui/forms.js";
import { pastedScan } from "./pasted-scan.js";

const ALL_CELLS = 10_000;
const LISTED_ZONES = 5;
const HELP =
  "JSON as the API takes it, the rows of a device's last scan, or on each line an address and a strength, or a range such as 4.2 m.";

/** `known()` gives the ids of the model's transmitters. */
export function scanTrial(visit, map, live, colours, known) {
  let answer = null;
  const text = textArea("scan", { required: true, placeholder: "02:00:00:00:00:01, -61\n02:00:00:00:00:02, -74" });
  const result = h("div", { "aria-live": "polite" });

  const show = (position) => {
    answer = position;
    colours.coverWith(answer?.x == null ? null : byProbability(answer.cells));
    fill(
      result,
      answer &&
        notice(
          "info",
          described(answer),
          button("Clear", () => show(null)),
        ),
    );
  };
  const submit = async ({ scan }) => {
    show(null);
    const position = await json("POST", `sites/${visit.site.id}/locate`, {
      body: pastedScan(scan ?? "", new Set(known())),
      query: { top: ALL_CELLS },
    });
    show(position);
    if (position.x == null) return;
    await map.showFloor(position.floor);
    map.canvas.fit();
    map.element.scrollIntoView({ block: "nearest" });
  };
  const borrow = () => {
    const scan = live.positions.find((position) => Object.keys(position.scan).length)?.scan;
    if (!scan) throw new ApiError("no device is being located just now");
    text.value = JSON.stringify(scan);
  };

  const scanForm = form(
    { action: "Locate", submit, others: button("Use a live scan", borrow) },
    field("Scan", text, HELP),
  );
  return {
    element: h("section", { class: "card" }, folded("Try a scan", scanForm, result)),
    draw: (pen) => answer?.floor === map.floor && drawPosition(pen, answer, "This scan", pen.colours.ink),
  };
}

function described(answer) {
  if (answer.x == null) {
    return answer.cells
      .slice(0, LISTED_ZONES)
      .map((cell) => h("p", {}, `${place(cell)}: ${percent(cell.probability)}`));
  }
  return h(
    "p",
    {},
    h("strong", {}, place(answer)),
    h("br"),
    `At ${coordinates(answer)}, within ${metres(answer.accuracy_m)}`,
  );
}
