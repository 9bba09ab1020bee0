// Which part of a floor is in view. Metres run east and north, and pixels right and down.

const MIN_PIXELS_A_METRE = 0.002;
const MAX_PIXELS_A_METRE = 2000;
// Room for the controls that lie on the map.
const PADDING_PX = { x: 32, y: 112 };
const MIN_EXTENT_M = 4;

export class Viewport {
  x = 0;
  y = 0;
  scale = 20;
  width = 1;
  height = 1;

  toPixels({ x, y }) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale];
  }

  toMetres([left, top]) {
    return { x: this.x + (left - this.width / 2) / this.scale, y: this.y - (top - this.height / 2) / this.scale };
  }

  shows([left, top], marginPx = 0) {
    return Math.min(left, top, this.width - left, this.height - top) >= marginPx;
  }

  pan(right, down) {
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  /** The place under `pixel` stays there. */
  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    const held = this.toMetres(pixel);
    this.scale = Math.min(MAX_PIXELS_A_METRE, Math.max(MIN_PIXELS_A_METRE, this.scale * factor));
    const [left, top] = this.toPixels(held);
    this.pan(pixel[0] - left, pixel[1] - top);
  }

  fit(points) {
    const [west, east] = range(points.map((point) => point.x));
    const [south, north] = range(points.map((point) => point.y));
    [this.x, this.y] = [(west + east) / 2, (south + north) / 2];
    const across = (this.width - PADDING_PX.x) / Math.max(east - west, MIN_EXTENT_M);
    const up = (this.height - PADDING_PX.y) / Math.max(north - south, MIN_EXTENT_M);
    this.zoom(Math.min(across, up) / this.scale);
  }
}

function range(values) {
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}
