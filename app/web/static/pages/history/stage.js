// Where a track is shown: the map, and a tile for each visited zone that is only a name.

import { fill, h } from "../../lib/dom.js";
import { byName, counted } from "../../lib/format.js";
import { NO_CELLS } from "../../map/colourings.js";
import { SiteMap } from "../../map/site-map.js";
import { markZone, zoneAt } from "../../map/zone-shapes.js";
import { badge } from "../../ui/blocks.js";
import { zoneTile } from "../../ui/zone-tile.js";
import { Track } from "./track.js";
import { drawTrail, drawTraveller } from "./trail.js";

export class TrackStage {
  board = h("div", { class: "board tiles" });
  #track = new Track();
  #device = null;
  #moment = {};
  #rooms = [];
  #isChangingFloor = false;

  constructor(visit, chooseZone) {
    this.chooseZone = chooseZone;
    this.map = new SiteMap(visit, {
      pick: (point) => chooseZone(zoneAt(this.map.drawnZones, point)?.name),
      extent: () => this.#track.corners,
      drawStill: (pen) => drawTrail(pen, this.#track, this.map.floor),
      drawMoving: (pen) => this.#drawMoment(pen),
    });
    this.map.colour(NO_CELLS);
  }

  showTrack(device, track) {
    [this.#device, this.#track, this.#moment] = [device, track, {}];
    const { zones, floors, cells, element, canvas } = this.map;
    const drawn = new Set(zones.filter((zone) => zone.polygon).map((zone) => zone.name));
    const visited = Map.groupBy(track.visits, (stay) => stay.zone);
    element.hidden = !(
      drawn.size ||
      floors.some(({ plan }) => plan) ||
      [...cells, ...track.corners].some(({ x }) => x != null)
    );
    const names = new Set([...(element.hidden ? zones.map((zone) => zone.name) : []), ...visited.keys()]);
    this.#rooms = [...names]
      .filter((name) => !drawn.has(name))
      .sort((a, b) => visited.has(b) - visited.has(a) || byName(a, b))
      .map((name) => [name, visited.get(name)?.length]);
    this.#showRooms();
    canvas.redraw();
  }

  /** `zone` is the one that the operator has chosen. */
  showMoment(time, position, zone) {
    const before = this.#moment;
    this.#moment = { time, position, zone, room: position?.away ? null : position?.zone };
    if (before.zone !== zone || before.room !== this.#moment.room) this.#showRooms();
    this.map.canvas.animate();
    // While time stands still, the operator may look at another floor.
    if (before.time !== time) return this.#follow();
  }

  #showRooms() {
    const { zone, room } = this.#moment;
    const tile = ([name, visits]) => {
      const how = {
        chosen: name === zone,
        colour: name === room ? "var(--device)" : null,
        onclick: () => this.chooseZone(name),
      };
      return zoneTile(
        name,
        how,
        name === room ? badge(this.#device, "chosen") : visits && h("small", {}, counted(visits, "visit")),
      );
    };
    fill(this.board, this.#rooms.map(tile));
    const current = this.board.querySelector(".tile:has(.badge)");
    if (current && !this.board.contains(document.activeElement))
      this.board.scrollTop = current.offsetTop - current.offsetHeight;
  }

  /** One floor at a time, since each has a plan to load. */
  async #follow() {
    if (this.#isChangingFloor) return;
    const { map } = this;
    const placed = () => (this.#moment.position?.x == null ? null : this.#moment.position);
    this.#isChangingFloor = true;
    try {
      if (
        placed()?.floor === map.floor &&
        map.element.offsetWidth &&
        !map.canvas.view.shows(map.canvas.view.toPixels(placed()))
      ) {
        map.canvas.centre(placed());
      }
      while (placed() && placed().floor !== map.floor) await map.showFloor(placed().floor);
    } finally {
      this.#isChangingFloor = false;
    }
  }

  #drawMoment(pen) {
    const { time, position, zone } = this.#moment;
    for (const each of this.map.drawnZones) if (each.name === zone) markZone(pen, each);
    if (position?.x != null && position.floor === this.map.floor)
      drawTraveller(pen, this.#track, position, time, this.#device);
  }
}
