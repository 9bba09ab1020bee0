// Where hardware hangs: a solid diamond if it is listed, and a hollow one where scans put it.

import { drawLabel, drawLine } from "./marks.js";

const RADIUS_PX = 8;
// More names than this would hide the plan.
const MAX_LABELS = 60;

export function drawDiamond({ ctx, view, colours }, point, { colour = colours.accent, hollow, radiusPx = RADIUS_PX }) {
  const [left, top] = view.toPixels(point);
  ctx.beginPath();
  for (const [right, down] of [
    [0, -1],
    [1, 0],
    [0, 1],
    [-1, 0],
  ])
    ctx.lineTo(left + right * radiusPx, top + down * radiusPx);
  ctx.closePath();
  const [fillStyle, strokeStyle] = hollow ? [colours.ground, colour] : [colour, colours.ground];
  Object.assign(ctx, { fillStyle, strokeStyle, lineWidth: 1.5 });
  ctx.fill();
  ctx.stroke();
}

/** `pieces` are those of lib/equipment.js. A misplaced one is tied to where scans put it, on whichever floor. */
export function drawEquipment(pen, pieces, floor) {
  const colour = pen.colours.warn;
  for (const { at, misplaced } of pieces) {
    if (misplaced?.x == null || misplaced.floor !== floor) continue;
    if (at.floor === floor) drawLine(pen, [at, misplaced], { colour, width: 1.5, dash: [2, 5] });
    drawDiamond(pen, misplaced, { colour, hollow: true });
  }
  const here = pieces.filter(({ at }) => at.floor === floor);
  for (const { at, misplaced } of here) drawDiamond(pen, at, misplaced ? { colour } : {});
  drawNames(
    pen,
    here.map(({ at, label, misplaced }) => [at, misplaced ? `${label} (misplaced)` : label]),
  );
}

export function drawInferred(pen, places, floor) {
  const here = places.filter((each) => each.how === "inferred" && each.x != null && each.floor === floor);
  for (const each of here) drawDiamond(pen, each, { colour: pen.colours.ink, hollow: true, radiusPx: 5 });
  drawNames(
    pen,
    here.map((each) => [each, each.id.replace(/^~/, "")]),
  );
}

/** Only those that are in view, and of two that would overlap the first. */
function drawNames(pen, named) {
  const { ctx, view } = pen;
  const inView = named
    .map(([point, text]) => [...view.toPixels(point), text])
    .filter(([left, top]) => left > 0 && left < view.width && top > 0 && top < view.height);
  const drawn = [];
  for (const [wanted, top, text] of inView.length <= MAX_LABELS ? inView : []) {
    const half = ctx.measureText(text).width / 2 + 2;
    const left = Math.max(half, Math.min(wanted, view.width - half));
    if (drawn.some((other) => Math.abs(other.top - top) < 13 && Math.abs(other.left - left) < other.half + half))
      continue;
    drawn.push({ left, top, half });
    drawLabel(pen, text, left, top + RADIUS_PX + 9);
  }
}
