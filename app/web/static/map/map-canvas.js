// A surface that pans and zooms. What is still and what moves have a canvas each, so moving things cost little.

import { h } from "../lib/dom.js";
import { roundStep } from "../lib/format.js";
import { iconButton } from "../ui/blocks.js";
import { listenForGestures, ZOOM_STEP } from "./gestures.js";
import { palette } from "./palette.js";
import { Viewport } from "./viewport.js";

const KEYS = "Arrow keys move the map, + and − zoom, 0 shows it all, and Enter picks the place under the cross.";
const MAX_PIXEL_RATIO = 2;
const RULER_PX = 40;

/**
 * `drawStill` and `drawMoving` get a pen: `{ ctx, view, colours, ratio, labels }`. `drawMoving` returns true to be called
 * again for the next frame. `extent` gives the points that a view of everything must hold.
 */
export class MapCanvas {
  view = new Viewport();
  #still = h("canvas");
  #moving = h("canvas");
  #ruler = h("span", { class: "ruler" });
  #stale = true;
  #frame = 0;
  #fitted = true;

  constructor(signal, { drawStill, drawMoving, extent, pick, grab }) {
    Object.assign(this, { drawStill, drawMoving, extent });
    const attributes = { class: "surface", tabindex: 0, role: "application", "aria-label": `Map. ${KEYS}` };
    const surface = h("div", attributes, this.#still, this.#moving, h("small", { class: "keys" }, KEYS));
    const pan = (...by) => this.#move(() => this.view.pan(...by));
    const zoom = (...by) => this.#move(() => this.view.zoom(...by));
    const buttons = h(
      "div",
      { class: "zoom" },
      iconButton("plus", "Zoom in", () => zoom(ZOOM_STEP)),
      iconButton("minus", "Zoom out", () => zoom(1 / ZOOM_STEP)),
      iconButton("fit", "Show the whole floor", () => this.fit()),
    );
    this.element = h("div", { class: "map" }, surface, buttons, this.#ruler);
    listenForGestures(surface, this.view, { pan, zoom, pick, grab, fit: () => this.fit() });
    new ResizeObserver(([{ contentRect }]) => this.#resize(contentRect)).observe(surface);
    addEventListener("themechange", () => this.redraw(), { signal });
  }

  fit() {
    this.#fitted = true;
    this.redraw();
  }

  centre({ x, y }) {
    this.#move(() => Object.assign(this.view, { x, y }));
  }

  /** Keeps the view as it is, though the extent may change. */
  hold() {
    this.#fitted = false;
  }

  redraw() {
    this.#stale = true;
    this.animate();
  }

  animate() {
    this.#frame ||= requestAnimationFrame(() => this.#paint());
  }

  #move(change) {
    change();
    this.hold();
    this.redraw();
  }

  #resize({ width, height }) {
    if (!width || !height) return;
    Object.assign(this.view, { width, height });
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    for (const canvas of [this.#still, this.#moving]) {
      [canvas.width, canvas.height] = [Math.ceil(width * ratio), Math.ceil(height * ratio)];
    }
    this.#stale = true;
    cancelAnimationFrame(this.#frame);
    this.#paint();
  }

  #paint() {
    this.#frame = 0;
    if (!this.element.offsetWidth) return;
    if (this.#stale) {
      if (this.#fitted) this.view.fit(this.extent());
      this.drawStill(this.#pen(this.#still));
      const length = roundStep(RULER_PX / this.view.scale);
      this.#ruler.textContent = `${length} m`;
      this.#ruler.style.width = `${length * this.view.scale}px`;
      this.#stale = false;
    }
    if (this.drawMoving(this.#pen(this.#moving))) this.animate();
  }

  #pen(canvas) {
    const [ctx, ratio] = [canvas.getContext("2d"), canvas.width / this.view.width];
    ctx.reset();
    ctx.scale(ratio, ratio);
    ctx.font = `600 11px ${getComputedStyle(canvas).fontFamily}`;
    ctx.lineJoin = ctx.lineCap = "round";
    return { ctx, view: this.view, colours: palette(), ratio, labels: [] };
  }
}
