// A line chart. Its series differ in dashes as well as in colour.

import { fill, h, svg } from "../lib/dom.js";
import { roundStep } from "../lib/format.js";

const MARGIN = { top: 18, right: 16, bottom: 24, left: 44 };
const MAX_TICKS = 7;
const LETTER_PX = 6.5;
const PIXELS_A_TICK = { x: 90, y: 26 };

/**
 * `show` takes `series` of `{ name, points: [[x, y]] }`, the most important first, and `marks` of `{ x, text }`.
 * `x` and `y` each have a `format`, and may have a `min`, a `max`, the smallest `step` between ticks, and a way to
 * `round` that step.
 */
export function lineChart(description) {
  const plot = h("div", { class: "plot", role: "img", "aria-label": description });
  const legend = h("figcaption");
  let data;
  const draw = () => data && plot.clientWidth && fill(plot, picture(data, plot.clientWidth, plot.clientHeight));
  new ResizeObserver(draw).observe(plot);
  return {
    element: h("figure", { class: "chart" }, legend, plot),
    show(newData) {
      data = newData;
      fill(
        legend,
        data.series.map(({ name }, index) => h("span", {}, swatch(index), name)),
      );
      draw();
    },
  };
}

function swatch(index) {
  return svg("svg", { width: 22, height: 8 }, svg("path", { class: `series series-${index}`, d: "M1 4H21" }));
}

function picture({ series, marks = [], dots, x, y }, width, height) {
  const points = series.flatMap((each) => each.points);
  const [left, right, bottom, top] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom, MARGIN.top];
  const across = axis(
    x,
    points.map((point) => point[0]),
    left,
    right,
    PIXELS_A_TICK.x,
  );
  const up = axis(
    y,
    points.map((point) => point[1]),
    bottom,
    top,
    PIXELS_A_TICK.y,
  );
  const label = (text, atX, atY, anchor) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  const lines = series.map((each, index) => {
    const pixels = each.points.map((point) => [across.at(point[0]), up.at(point[1])]);
    return svg(
      "g",
      { class: `series series-${index}` },
      svg("polyline", { points: pixels.join(" ") }),
      dots && pixels.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 })),
    );
  });
  return svg(
    "svg",
    { width, height },
    up.ticks.map((tick) => [
      svg("path", { class: "rule", d: `M${left} ${up.at(tick)}H${right}` }),
      label(y.format(tick), left - 8, up.at(tick) + 4, "end"),
    ]),
    across.ticks.map((tick) => label(x.format(tick), across.at(tick), height - 6, "middle")),
    marks.map((mark) => svg("path", { class: "mark", d: `M${across.at(mark.x)} ${top - 4}V${bottom}` })),
    captions(
      marks.map(({ x, text }) => ({ at: across.at(x), text })),
      width,
    ).map(({ text, middle }) => label(text, middle, top - 8, "middle")),
    lines.reverse(),
  );
}

/** Marks whose texts would overlap share one caption. */
function captions(marks, width) {
  const placed = [];
  for (const mark of marks.toSorted((a, b) => a.at - b.at)) {
    let latest = caption([mark], width);
    while (placed.at(-1)?.end > latest.start) latest = caption([...placed.pop().marks, ...latest.marks], width);
    placed.push(latest);
  }
  return placed;
}

function caption(marks, width) {
  const texts = [...new Set(marks.map(({ text }) => text))];
  const text = texts.length > 2 ? `${texts[0]} … ${texts.at(-1)}` : texts.join(", ");
  const half = ((text.length + 1) * LETTER_PX) / 2;
  const middle = Math.max(half, Math.min((marks[0].at + marks.at(-1).at) / 2, width - half));
  return { marks, text, middle, start: middle - half, end: middle + half };
}

function axis({ min = 0, max, step: leastStep = 0, round = roundStep }, values, from, to, pixelsATick) {
  const highest = max ?? Math.max(...values, min);
  const tickCount = Math.min(MAX_TICKS, Math.abs(to - from) / pixelsATick);
  const step = Math.max(leastStep, round((highest - min || 1) / tickCount));
  const end = Math.max(max ?? Math.ceil(highest / step) * step, min + step);
  const ticks = [];
  for (let count = Math.ceil(min / step); count * step <= end + step / 1e6; count++) {
    ticks.push(Number((count * step).toPrecision(10)));
  }
  return { ticks, at: (value) => Math.round((from + ((value - min) / (end - min)) * (to - from)) * 10) / 10 };
}
