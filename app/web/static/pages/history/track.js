// Where one device was during a span of time. Looking up a time costs little, however long the track is.

import { segment } from "../../lib/api.js";

export const historyPath = (device) => `devices/${segment(device)}/history`;

/** Whether a line leads from one point to the next. */
export const joins = (from, to) => !to.resumes && from.floor === to.floor && from.x != null && to.x != null;

export class Track {
  static async read(visit, device, span) {
    const [points, visits] = await Promise.all([
      visit.get(historyPath(device), span),
      visit.get("visits", { ...span, device }),
    ]);
    for (const point of points) point.time = Date.parse(point.time);
    return new Track(points, visits.map(timed));
  }

  constructor(points = [], visits = []) {
    Object.assign(this, { points, visits });
    // Two corners for each floor, between which the track stays.
    const boxes = new Map();
    // Each `[from, until]` for which the device was not away.
    this.presences = [];
    for (const { time, x, y, floor, resumes } of points) {
      if (resumes || !this.presences.length) this.presences.push([time, time]);
      this.presences.at(-1)[1] = time;
      if (x == null) continue;
      if (!boxes.has(floor))
        boxes.set(
          floor,
          [0, 1].map(() => ({ x, y, floor })),
        );
      const [low, high] = boxes.get(floor);
      [low.x, low.y, high.x, high.y] = [
        Math.min(low.x, x),
        Math.min(low.y, y),
        Math.max(high.x, x),
        Math.max(high.y, y),
      ];
    }
    this.corners = [...boxes.values()].flat();
  }

  /** Null before the first point. While the device is `away`, it is the last point before, whose `index` it has. */
  at(time) {
    const index = countUpTo(this.points, "time", time) - 1;
    const [point, next] = [this.points[index], this.points[index + 1]];
    if (!point) return null;
    if (time > point.time && (!next || next.resumes)) return { ...point, index, away: true, back: next?.time };
    const share = next && joins(point, next) ? (time - point.time) / (next.time - point.time) : 0;
    const between = share && { x: point.x + share * (next.x - point.x), y: point.y + share * (next.y - point.y) };
    const stay = this.visits[countUpTo(this.visits, "from", time) - 1];
    const isThere = stay && time <= (stay.until ?? Infinity);
    return { ...point, ...between, index, zone: isThere ? stay.zone : point.zone, stay: isThere ? stay : null };
  }

  /** The time of the first point that belongs to a visit, which may lie a moment after its start. */
  arrivalOf({ from, until }) {
    const first = this.points[countUpTo(this.points, "time", from - 1)];
    return first && first.time <= (until ?? Infinity) ? first.time : from;
  }
}

export const timed = (stay) => ({ ...stay, from: Date.parse(stay.from), until: stay.until && Date.parse(stay.until) });

/** How many of the sorted `items` have a `field` of at most `limit`. */
function countUpTo(items, field, limit) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle][field] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
