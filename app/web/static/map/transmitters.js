// Where hardware hangs: a solid diamond if it is listed, and a hollow one where scans put it.

import { drawLabel, drawLine } from "./marks.js";

const RADIUS_PX = 8;
const RECEIVER_RADIUS_PX = 6;
const RING_RADIUS_PX = 9;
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

/**
 * `pieces` are those of lib/equipment.js. A misplaced one is tied to where scans put it, on whichever floor.
 * One that is among the `receivers` of lib/receivers.js has a ring, which is broken if it has a warning.
 */
export function drawEquipment(pen, pieces, floor, receivers = []) {
  const colour = pen.colours.warn;
  for (const { at, misplaced } of pieces) {
    if (misplaced?.x == null || misplaced.floor !== floor) continue;
    if (at.floor === floor) drawLine(pen, [at, misplaced], { colour, width: 1.5, dash: [2, 5] });
    drawDiamond(pen, misplaced, { colour, hollow: true });
  }
  const byId = new Map(receivers.map((each) => [each.id, each]));
  const here = pieces
    .filter(({ at }) => at.floor === floor)
    .map(({ at, ids, label, misplaced }) => {
      const receiver = ids.map((id) => byId.get(id)).find(Boolean);
      return { at, label, receiver, trouble: receiver?.trouble ?? (misplaced && "misplaced") };
    });
  for (const { at, receiver, trouble } of here) {
    if (receiver) drawRing(pen, at, trouble ? colour : pen.colours.accent, trouble ? [3, 4] : []);
    drawDiamond(pen, at, { colour: trouble ? colour : undefined, radiusPx: receiver && RECEIVER_RADIUS_PX });
  }
  const [troubled, sound] = [here.filter((each) => each.trouble), here.filter((each) => !each.trouble)];
  drawNames(
    pen,
    troubled.map(({ at, label, trouble }) => [at, `${label} (${trouble})`]),
    sound.map(({ at, label }) => [at, label]),
  );
}

function drawRing({ ctx, view }, point, colour, dash) {
  ctx.save();
  ctx.beginPath();
  ctx.arc(...view.toPixels(point), RING_RADIUS_PX, 0, 2 * Math.PI);
  Object.assign(ctx, { strokeStyle: colour, lineWidth: dash.length ? 2.5 : 1.5 });
  ctx.setLineDash(dash);
  ctx.stroke();
  ctx.restore();
}

export function drawInferred(pen, places, floor) {
  const here = places.filter((each) => each.how === "inferred" && each.x != null && each.floor === floor);
  for (const each of here) drawDiamond(pen, each, { colour: pen.colours.ink, hollow: true, radiusPx: 5 });
  drawNames(
    pen,
    here.map((each) => [each, each.id.replace(/^~/, "")]),
  );
}

/** Only those that are in view, and of two that would overlap the first. If there are too many, later `groups` go. */
function drawNames(pen, ...groups) {
  const { ctx, view } = pen;
  let count = 0;
  const inView = groups
    .map((named) =>
      named
        .map(([point, text]) => [...view.toPixels(point), text])
        .filter(([left, top]) => left > 0 && left < view.width && top > 0 && top < view.height),
    )
    .filter((named) => (count += named.length) <= MAX_LABELS);
  const drawn = [];
  for (const [wanted, top, text] of inView.flat()) {
    const half = ctx.measureText(text).width / 2 + 2;
    const left = Math.max(half, Math.min(wanted, view.width - half));
    if (drawn.some((other) => Math.abs(other.top - top) < 13 && Math.abs(other.left - left) < other.half + half))
      continue;
    drawn.push({ left, top, half });
    drawLabel(pen, text, left, top + RADIUS_PX + 9);
  }
}
