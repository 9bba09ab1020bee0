// Paste a scan, and see where the model thinks that it was taken.

import { ApiError, json } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { coordinates, metres, percent, place } from "../../lib/format.js";
import { byProbability } from "../../map/colourings.js";
import { drawPosition } from "../../map/marks.js";
import { button, folded, notice } from "../../ui/blocks.js";
import { field, form, textArea } from "../../ui/forms.js";

const ALL_CELLS = 10_000;
const LISTED_ZONES = 5;
const READING = /^(.+?)[\s,;=]+(-?\d+(?:\.\d+)?)\s*(dBm|m)?$/i;

export function scanTrial(visit, map, live, colours) {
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
    const position = await json("POST", `sites/${visit.site.id}/locate`, {
      body: parsed(scan ?? ""),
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
    field("Scan", text, "JSON as the API takes it, or on each line an address and a strength, or a range such as 4.2 m."),
  );
  return {
    element: h("section", { class: "card" }, folded("Try a scan", scanForm, result)),
    isShown: () => answer?.floor === map.floor,
    draw: (pen) => answer?.floor === map.floor && drawPosition(pen, answer, "This scan"),
  };
}

function parsed(text) {
  if (!/^[{[]/.test(text)) {
    const readings = text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean)
      .map(reading);
    return { wifi: readings.filter((each) => each.bssid), ranges: readings.filter((each) => each.id) };
  }
  let given;
  try {
    given = JSON.parse(text);
  } catch (error) {
    throw new ApiError(`this is not valid JSON: ${error.message}`);
  }
  // Without its `device`, a trial moves nobody on the map.
  const { wifi, ble, csi, ranges, scans } = Array.isArray(given) ? { scans: given } : given;
  return { wifi, ble, csi, ranges, scans };
}

function reading(line) {
  const [, id, value, unit] = line.match(READING) ?? [];
  if (!id) throw new ApiError(`"${line.slice(0, 80)}" is no reading: write an address, and then -61 dBm or 4.2 m`);
  return unit?.toLowerCase() === "m" ? { id, distance_m: Number(value) } : { bssid: id, rssi: Number(value) };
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
