// Moving about the map by mouse, touch and keyboard.

export const ZOOM_STEP = 1.5;
const TAP_SLACK_PX = 8;
const WHEEL_PX_TO_DOUBLE = 300;
const WHEEL_PX_A_LINE = 30;
const KEY_STEP_PX = 40;
const FINE_KEY_STEP_PX = 4;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** `grab(place)` may give `{ move, drop, cancel }` for what lies there, which is then dragged in place of the map. */
export function listenForGestures(surface, view, { pan, zoom, pick, fit, grab }) {
  const pointers = new Map();
  let [travelled, held] = [0, null];
  const letGo = () => {
    held?.cancel();
    held = null;
  };
  const pixelOf = (event) => {
    const box = surface.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    travelled = pointers.size > 1 ? Infinity : 0;
    letGo();
    if (pointers.size === 1) held = grab?.(view.toMetres(pixelOf(event)));
  });
  surface.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!before) return;
    const other = [...pointers.values()].find((pixel) => pixel !== before);
    pointers.set(event.pointerId, now);
    travelled += gap(before, now);
    if (travelled <= TAP_SLACK_PX) return;
    if (held) return held.move(view.toMetres(now));
    pan((now[0] - before[0]) / pointers.size, (now[1] - before[1]) / pointers.size);
    if (other) zoom(gap(now, other) / gap(before, other) || 1, [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
  });
  surface.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    const [left, top] = pixelOf(event);
    if (travelled <= TAP_SLACK_PX) pick(view.toMetres([left, top]));
    else if (view.shows([left, top])) held?.drop(view.toMetres([left, top]));
    else letGo();
    held = null;
  });
  surface.addEventListener("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    letGo();
  });

  const onWheel = (event) => {
    event.preventDefault();
    zoom(2 ** ((-event.deltaY * (event.deltaMode ? WHEEL_PX_A_LINE : 1)) / WHEEL_PX_TO_DOUBLE), pixelOf(event));
  };
  surface.addEventListener("wheel", onWheel, { passive: false });

  surface.addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.shiftKey ? FINE_KEY_STEP_PX : KEY_STEP_PX;
    if (key in ARROWS) pan(ARROWS[key][0] * step, ARROWS[key][1] * step);
    else if (key === "+" || key === "=") zoom(ZOOM_STEP);
    else if (key === "-") zoom(1 / ZOOM_STEP);
    else if (key === "0") fit();
    else if (key === "Enter" || key === " ") pick({ x: view.x, y: view.y });
    else return;
    event.preventDefault();
  });
}
