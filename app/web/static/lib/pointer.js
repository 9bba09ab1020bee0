// What a mouse or a finger is busy with. CSS cannot tell: under a finger `:active` comes late, and `:hover` never ends.

// A tap's click comes a moment after the finger has left.
const CLICK_MS = 300;
// A finger that has scrolled a list is likely to come back for one of its lines.
const TOUCH_MS = 3000;

let [target, pressedUntil, touchedUntil] = [null, 0, 0];

/** Whether a click on a control inside `element` is under way. It would be lost if that were replaced. */
export function isPressed(element) {
  return performance.now() < pressedUntil && element.contains(target.closest("button, a"));
}

export function isPointedAt(element) {
  const hovered = matchMedia("(hover)").matches && element.matches(":hover");
  return hovered || (performance.now() < touchedUntil && element.contains(target));
}

function press(event) {
  if (event.button === 0) [target, pressedUntil, touchedUntil] = [event.target, Infinity, Infinity];
}

function lift({ pointerType }) {
  if (!target) return;
  pressedUntil = performance.now() + CLICK_MS;
  touchedUntil = pointerType === "touch" ? performance.now() + TOUCH_MS : 0;
}

addEventListener("pointerdown", press, true);
addEventListener("pointerup", lift, true);
addEventListener("pointercancel", lift, true);
addEventListener("click", () => (pressedUntil = 0), true);
