// The insides of zones.

import { cornersOf, drawLine } from "./marks.js";

/** Small zones come last, so that they are drawn over the large ones that hold them. */
export const largestFirst = (zones) => zones.toSorted((a, b) => areaOf(b) - areaOf(a));

/** The smallest that holds the point. */
export function zoneAt(zones, { x, y }) {
  return largestFirst(zones).findLast((zone) => chordsOf(zone, y).some(([west, east]) => west <= x && x <= east));
}

/** A point well inside, even if the zone is bent round its centre. */
export function middleOf(zone) {
  const ys = zone.polygon.map(([, y]) => y);
  const y = (Math.min(...ys) + Math.max(...ys)) / 2;
  const [longest = [zone.polygon[0][0], zone.polygon[0][0]]] = chordsOf(zone, y).sort(
    (a, b) => b[1] - b[0] - (a[1] - a[0]),
  );
  return { x: (longest[0] + longest[1]) / 2, y };
}

export function fillZone(pen, zone, colour) {
  drawLine(pen, cornersOf(zone), { colour, width: 0.5, closed: true, tint: 1 });
}

export function markZone(pen, zone) {
  drawLine(pen, cornersOf(zone), { colour: pen.colours.device, width: 3, closed: true });
}

const edgesOf = ({ polygon }) => polygon.map((corner, index) => [corner, polygon.at(index - 1)]);
export const areaOf = (zone) =>
  Math.abs(edgesOf(zone).reduce((sum, [[x0, y0], [x1, y1]]) => sum + x0 * y1 - x1 * y0, 0)) / 2;

/** The stretches of the line at `y` that lie inside, each as its two ends' x. */
function chordsOf(zone, y) {
  const xs = edgesOf(zone)
    .filter(([[, y0], [, y1]]) => y0 > y !== y1 > y)
    .map(([[x0, y0], [x1, y1]]) => x0 + ((x1 - x0) * (y - y0)) / (y1 - y0))
    .sort((a, b) => a - b);
  return xs.flatMap((x, index) => (index % 2 ? [[xs[index - 1], x]] : []));
}
