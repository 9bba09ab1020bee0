// A site's map: one floor at a time, with its plan, cells and zones. Pages add what else they show.

import { fill, h } from "../lib/dom.js";
import { segments, select } from "../ui/forms.js";
import { toast } from "../ui/toast.js";
import { cellLayer, drawGround, NO_CLASS } from "./cells.js";
import { byCoverage } from "./colourings.js";
import { legend } from "./legend.js";
import { MapCanvas } from "./map-canvas.js";
import { cornersOf, drawOutline, drawZone, ringsOf } from "./marks.js";
import { drawPlan, Picture, planCorners } from "./plan.js";

const EMPTY_FLOOR = [
  { x: 0, y: 0 },
  { x: 40, y: 25 },
];
const MAX_FLOOR_BUTTONS = 4;
const REACH_PX = 18;

// Going from page to page stays on the floor.
const lastFloors = new Map();

/**
 * `pick(place)`, `grab(point)`, `floorChanged()`, `drawUnderPlan(pen)`, `drawStill(pen)` and `drawMoving(pen)` are the
 * page's, as is `extent()`, which gives more places to keep in view. Each is optional. `floorChanged` is called again
 * once that floor's plan has come.
 */
export class SiteMap {
  cells = [];
  zones = [];
  floors = [];
  // By floor, plans that are shown in place of the stored ones.
  drafts = new Map();
  showsZones = true;
  showsCellsOnPlan = true;
  #colouring = null;
  #layer = null;
  #plan = null;
  #picture = null;
  #chooser = h("div", { class: "floors" });
  #legend = h("div", { class: "legend" });

  constructor(visit, page = {}) {
    Object.assign(this, { visit, page, floor: lastFloors.get(visit.site.id) });
    this.canvas = new MapCanvas(visit.signal, {
      drawStill: (pen) => this.#draw(pen),
      drawMoving: (pen) => page.drawMoving?.(pen),
      extent: () => this.#extent(),
      pick: (point) => page.pick?.({ ...point, floor: this.floor }),
      grab: page.grab,
    });
    this.element = this.canvas.element;
    this.element.append(this.#chooser, this.#legend);
    addEventListener("themechange", () => this.colour(this.#colouring), { signal: visit.signal });
  }

  async load() {
    [this.cells, this.zones, this.floors] = await Promise.all([
      this.visit.get("cells", { fingerprints: false }),
      this.visit.get("zones"),
      this.visit.get("floors"),
    ]);
    await this.showFloor(this.floor ?? this.#floorNumbers()[0] ?? 0);
  }

  async showFloor(floor) {
    const changed = floor !== this.floor;
    lastFloors.set(this.visit.site.id, (this.floor = floor));
    if (changed) this.#plan = null;
    if (changed) this.page.floorChanged?.();
    this.#offerFloors();
    this.colour(this.#colouring);
    const stored = this.#storedFloor?.plan;
    const picture = stored && (await this.#pictureOf(floor));
    if (floor !== this.floor) return;
    const arrives = picture && !this.#plan;
    this.#plan = picture ? { ...stored, picture } : null;
    this.canvas.redraw();
    if (arrives) this.page.floorChanged?.();
  }

  /** For a floor that is no more. */
  async leaveFloor() {
    this.floor = undefined;
    this.forgetPicture();
    await this.load();
  }

  get plan() {
    return this.drafts.get(this.floor) ?? this.#plan;
  }

  get outline() {
    return this.#storedFloor?.outline;
  }

  async goTo(place) {
    if (place.x == null) return;
    this.canvas.centre(place);
    await this.showFloor(place.floor);
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** One of those in colourings.js, or null for coverage. */
  colour(colouring) {
    this.#colouring = colouring;
    const shown = colouring ?? byCoverage(this.cells);
    const cells = this.#storedFloor?.plan && !this.showsCellsOnPlan ? [] : this.onFloor(shown.cells);
    this.#layer = cellLayer(cells, this.visit.site.cell_size_m, shown.ramp, shown.classOf);
    fill(this.#legend, cells.length > 0 && legend(shown, this.#layer.classes.includes(NO_CLASS)));
    this.canvas.redraw();
  }

  onFloor(places) {
    return places.filter((place) => place.x != null && place.floor === this.floor);
  }

  /** Of the `places` on this floor, the nearest to `point`, if it is within a finger's reach of that. */
  nearest(places, point) {
    const gapPx = ({ x, y }) => Math.hypot(x - point.x, y - point.y) * this.canvas.view.scale;
    return this.onFloor(places)
      .filter((place) => gapPx(place) <= REACH_PX)
      .sort((a, b) => gapPx(a) - gapPx(b))[0];
  }

  get drawnZones() {
    return this.zones.filter((zone) => zone.polygon && zone.floor === this.floor);
  }

  /** `take` gets the text of this media type that is dropped on the map, and the place. */
  takeDrops(mediaType, take) {
    const surface = this.element.firstChild;
    surface.ondragover = (event) => !event.dataTransfer.types.includes(mediaType);
    surface.ondrop = (event) => {
      event.preventDefault();
      const box = surface.getBoundingClientRect();
      const point = this.canvas.view.toMetres([event.clientX - box.left, event.clientY - box.top]);
      take(event.dataTransfer.getData(mediaType), { ...point, floor: this.floor });
    };
  }

  forgetPicture() {
    this.#picture = null;
  }

  get #storedFloor() {
    return this.floors.find((each) => each.floor === this.floor);
  }

  /** Only one is kept, because each takes tens of megabytes. */
  async #pictureOf(floor) {
    if (this.#picture?.floor !== floor) {
      const file = await this.visit.getFile(`floors/${floor}/plan`);
      this.#picture = { floor, picture: await Picture.of(file).catch((error) => toast(error.message, "bad")) };
    }
    return this.#picture.picture;
  }

  #floorNumbers() {
    const numbers = [...this.floors, ...this.zones.filter((zone) => zone.polygon), this].map((each) => each.floor);
    return [...new Set([...numbers, ...this.drafts.keys()])].filter((each) => each != null).sort((a, b) => a - b);
  }

  #offerFloors() {
    const options = this.#floorNumbers().map((floor) => [floor, `Floor ${floor}`]);
    const offered = JSON.stringify([options, this.floor]);
    if (this.#chooser.dataset.offered === offered) return;
    this.#chooser.dataset.offered = offered;
    const onchange = ({ target }) => this.showFloor(Number(target.value));
    fill(
      this.#chooser,
      options.length > MAX_FLOOR_BUTTONS
        ? select("floor", options, this.floor, { "aria-label": "Floor", onchange })
        : segments("Floor", options, this.floor, (floor) => this.showFloor(floor)),
    );
  }

  #extent() {
    if (this.plan) return planCorners(this.plan);
    const size = this.visit.site.cell_size_m;
    const around = ({ x, y }) => [-size, size].map((offset) => ({ x: x + offset, y: y + offset }));
    const places = this.onFloor([...this.cells, ...(this.page.extent?.() ?? [])]);
    const points = [...places.flatMap(around), ...this.drawnZones.flatMap(cornersOf), ...ringsOf(this.outline).flat()];
    return points.length ? points : EMPTY_FLOOR;
  }

  #draw(pen) {
    drawGround(pen, this.#layer, !this.plan);
    this.page.drawUnderPlan?.(pen);
    if (this.plan) drawPlan(pen, this.plan);
    drawOutline(pen, this.outline);
    if (this.showsZones) for (const zone of this.drawnZones) drawZone(pen, zone);
    this.page.drawStill?.(pen);
  }
}

/** The map with a panel beside it, or on a phone under it. */
export function besideMap(title, stage, ...panel) {
  return h(
    "div",
    { class: "workspace" },
    h("h1", { class: "unseen" }, title),
    h("div", { class: "stage" }, stage),
    h("aside", { class: "panel" }, panel),
  );
}
