// A track on the map: all of it faintly, and boldly the way by which the device came to where it is.

import { drawLabel } from "../../map/labels.js";
import { drawLine, drawPosition } from "../../map/marks.js";
import { joins } from "./track.js";

// A shorter step cannot be seen.
const LEAST_STEP_PX = 2;
// A browser strokes many short paths much faster than a long one. Where they cross, the ink adds up.
const STEPS_A_PATH = 64;
// Up to this many points on a floor the line is at its darkest. Beyond, it pales, so that the usual ways stand out.
const SPARSE_POINTS = 1500;
const OPACITY = { most: 0.75, least: 0.08, away: 0.45 };
const TAIL = { ms: 60_000, points: 60 };

export function drawTrail({ ctx, view, colours, ratio }, { points }, floor) {
  const count = points.reduce((sum, point) => sum + (point.floor === floor), 0);
  ctx.save();
  // A line of one pixel is the only one that is quick to draw.
  Object.assign(ctx, { strokeStyle: colours.accent, lineWidth: count > SPARSE_POINTS ? 1 / ratio : 1.5 });
  ctx.globalAlpha = Math.max(OPACITY.least, OPACITY.most * Math.min(1, Math.sqrt(SPARSE_POINTS / count)));
  let [last, steps] = [null, 0];
  ctx.beginPath();
  points.forEach((point, index) => {
    if (point.floor !== floor || point.x == null) return;
    const pixel = view.toPixels(point);
    if (index && joins(points[index - 1], point)) {
      if (Math.abs(pixel[0] - last[0]) + Math.abs(pixel[1] - last[1]) < LEAST_STEP_PX) return;
      ctx.lineTo(pixel[0], pixel[1]);
    } else {
      // A speck, or a device that stood still would leave no trace.
      ctx.rect(pixel[0] - 1, pixel[1] - 1, 2, 2);
      ctx.moveTo(pixel[0], pixel[1]);
    }
    last = pixel;
    if (++steps % STEPS_A_PATH) return;
    ctx.stroke();
    ctx.beginPath();
    ctx.moveTo(pixel[0], pixel[1]);
  });
  ctx.stroke();
  ctx.restore();
}

/** `position` is what the track gave for `time`. */
export function drawTraveller(pen, { points }, position, time, name) {
  const tail = [position, points[position.index]];
  for (let at = position.index; at > 0 && tail.length < TAIL.points; at--) {
    if (!joins(points[at - 1], points[at]) || points[at].time < time - TAIL.ms) break;
    tail.push(points[at - 1]);
  }
  if (!position.away) drawLine(pen, tail, { colour: pen.colours.device, width: 3 });
  pen.ctx.globalAlpha = position.away ? OPACITY.away : 1;
  drawPosition(pen, position);
  pen.ctx.globalAlpha = 1;
  const [left, top] = pen.view.toPixels(position);
  drawLabel(pen, position.away ? `${name} (away)` : name, left, top - 17, { backed: true });
}
