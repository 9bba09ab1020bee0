// Where hardware hangs: a solid diamond if it is listed, and a hollow one where scans put it.

import { spelled } from "../lib/transmitters.js";
import { drawLabel } from "./labels.js";
import { drawLine, drawRing } from "./marks.js";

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
    const ring = trouble ? { colour, width: 2.5, dash: [3, 4] } : { colour: pen.colours.accent, width: 1.5 };
    if (receiver) drawRing(pen, at, RING_RADIUS_PX, ring);
    drawDiamond(pen, at, { colour: trouble ? colour : undefined, radiusPx: receiver && RECEIVER_RADIUS_PX });
  }
  const [troubled, sound] = [here.filter((each) => each.trouble), here.filter((each) => !each.trouble)];
  drawNames(
    pen,
    troubled.map(({ at, label, trouble }) => [at, `${label} (${trouble})`]),
    sound.map(({ at, label }) => [at, label]),
  );
}

export function drawInferred(pen, places, floor) {
  const here = places.filter((each) => each.how === "inferred" && each.x != null && each.floor === floor);
  for (const each of here) drawDiamond(pen, each, { colour: pen.colours.ink, hollow: true, radiusPx: 5 });
  drawNames(
    pen,
    here.map((each) => [each, spelled(each.id)]),
  );
}

/** If too many are in view, later `groups` go. */
function drawNames(pen, ...groups) {
  let count = 0;
  const inView = groups
    .map((named) => named.map(([point, text]) => [pen.view.toPixels(point), text]).filter(([at]) => pen.view.shows(at)))
    .filter((named) => (count += named.length) <= MAX_LABELS);
  for (const [[left, top], text] of inView.flat()) drawLabel(pen, text, left, top + RADIUS_PX + 9);
}
