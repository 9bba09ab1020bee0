// What is drawn over the cells. Each kind has its own shape, and does not rest on colour.

import { drawLabel } from "./labels.js";

const LABEL_INSET_PX = 10;
const MIN_NAMED_ZONE_PX = 60;

export const cornersOf = (zone) => zone.polygon.map(([x, y]) => ({ x, y }));

export function drawLine({ ctx, view }, points, { colour, width = 2, dash = [], closed, tint = 0 }) {
  ctx.save();
  ctx.beginPath();
  for (const point of points) ctx.lineTo(...view.toPixels(point));
  if (closed) ctx.closePath();
  Object.assign(ctx, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
  ctx.setLineDash(dash);
  ctx.stroke();
  ctx.globalAlpha = tint;
  if (tint) ctx.fill();
  ctx.restore();
}

export function drawDot({ ctx, view, colours }, point, colour, radiusPx = 6) {
  ctx.beginPath();
  ctx.arc(...view.toPixels(point), radiusPx, 0, 2 * Math.PI);
  Object.assign(ctx, { fillStyle: colour, strokeStyle: colours.ground, lineWidth: 2 });
  ctx.fill();
  ctx.stroke();
}

export function drawRing({ ctx, view }, point, radiusPx, { colour, width, dash = [] }) {
  ctx.save();
  ctx.beginPath();
  ctx.arc(...view.toPixels(point), radiusPx, 0, 2 * Math.PI);
  Object.assign(ctx, { strokeStyle: colour, lineWidth: width });
  ctx.setLineDash(dash);
  ctx.stroke();
  ctx.restore();
}

/** A floor's `outline` is a list of polygons, each of which is a list of rings. */
export const ringsOf = (outline) => (outline ?? []).flat().map((polygon) => cornersOf({ polygon }));

export function drawOutline(pen, outline) {
  for (const ring of ringsOf(outline)) drawLine(pen, ring, { colour: pen.colours.ink, closed: true });
}

export function drawZone(pen, zone) {
  const { ctx, view, colours, ratio } = pen;
  const corners = cornersOf(zone);
  drawLine(pen, corners, { colour: `${colours.ink}55`, width: 1, dash: [4, 4], closed: true });
  const pixels = corners.map((corner) => view.toPixels(corner));
  const [lefts, tops] = [0, 1].map((axis) => pixels.map((pixel) => pixel[axis]));
  const [left, right, top, bottom] = [lefts, tops].flatMap((values) => [Math.min(...values), Math.max(...values)]);
  const maxWidthPx = right - left - 1.5 * LABEL_INSET_PX;
  if (maxWidthPx < Math.min(ctx.measureText(zone.name).width, MIN_NAMED_ZONE_PX)) return;
  // In a corner, the name is out of the way of the people in the room.
  const inCorner = [left + LABEL_INSET_PX, top + 1.4 * LABEL_INSET_PX];
  const fitsCorner = ctx.isPointInPath(...inCorner.map((value) => value * ratio));
  if (fitsCorner) drawLabel(pen, zone.name, ...inCorner, { align: "left", maxWidthPx });
  else drawLabel(pen, zone.name, (left + right) / 2, (top + bottom) / 2, { maxWidthPx });
}

/** A place, inside the circle that holds the truth 68% of the time. */
export function drawPosition(pen, position, label, colour = pen.colours.device) {
  const { ctx, view } = pen;
  const [left, top] = view.toPixels(position);
  ctx.beginPath();
  ctx.arc(left, top, (position.accuracy_m ?? 0) * view.scale, 0, 2 * Math.PI);
  Object.assign(ctx, { fillStyle: `${colour}22`, strokeStyle: `${colour}b0`, lineWidth: 1.25 });
  ctx.fill();
  ctx.stroke();
  drawDot(pen, position, colour);
  if (label) drawLabel(pen, label, left, top - 17, { backed: true });
}

export function drawNumbered({ ctx, view, colours }, point, number) {
  const [left, top] = view.toPixels(point);
  const width = Math.max(18, ctx.measureText(number).width + 6);
  ctx.beginPath();
  ctx.roundRect(left - width / 2, top - 9, width, 18, 4);
  Object.assign(ctx, { fillStyle: colours.ink, strokeStyle: colours.ground, lineWidth: 1.5 });
  ctx.fill();
  ctx.stroke();
  Object.assign(ctx, { fillStyle: colours.ground, textAlign: "center", textBaseline: "middle" });
  ctx.fillText(number, left, top + 0.5);
}

export function drawWalk(pen, track, floor) {
  let stretch = [];
  for (const point of [...track, null]) {
    if (point?.floor === floor) stretch.push(point);
    else if (stretch.length) {
      drawLine(pen, stretch, { colour: pen.colours.accent, width: 3, dash: [0, 6] });
      drawDot(pen, stretch[0], pen.colours.accent, 5);
      stretch = [];
    }
  }
}
