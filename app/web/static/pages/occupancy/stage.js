// Zones in the colour of their count: on the map, or as tiles if they are only names.

import { fill, h } from "../../lib/dom.js";
import { byName, number } from "../../lib/format.js";
import { byCount, NO_CELLS } from "../../map/colourings.js";
import { drawLabel } from "../../map/labels.js";
import { legend } from "../../map/legend.js";
import { drawNumbered, drawZone } from "../../map/marks.js";
import { palette } from "../../map/palette.js";
import { SiteMap } from "../../map/site-map.js";
import { areaOf, fillZone, largestFirst, markZone, middleOf, zoneAt } from "../../map/zone-shapes.js";
import { zoneTile } from "../../ui/zone-tile.js";

// In a smaller zone, a box round the count would hide the colour.
const ROOMY_PX = 50;

export class OccupancyStage {
  board = h("div", { class: "board tiles" });
  #legend = h("div", { class: "legend" });
  #counts = new Map();
  #chosen = null;
  #colouring = null;

  constructor(visit, choose) {
    this.choose = choose;
    this.map = new SiteMap(visit, {
      pick: (point) => choose(zoneAt(this.map.drawnZones, point)?.name),
      drawUnderPlan: (pen) =>
        largestFirst(this.map.drawnZones).forEach((zone) => fillZone(pen, zone, this.colourOf(zone.name))),
      drawStill: (pen) => this.#drawMarks(pen),
    });
    this.map.showsZones = false;
    this.map.colour(NO_CELLS);
    this.map.element.append(this.#legend);
  }

  /** `counts` are by the zone's name. */
  show(counts, chosen) {
    [this.#counts, this.#chosen] = [counts, chosen];
    const colouring = byCount([...counts.values()].filter(Boolean), (count) => count, "Devices in a zone");
    this.#colouring = { ...colouring, absent: "0" };
    const named = this.map.zones.filter((zone) => !zone.polygon).map((zone) => zone.name);
    const tile = (name) => {
      const how = {
        chosen: name === chosen,
        colour: counts.get(name) ? this.colourOf(name) : null,
        onclick: () => this.choose(name),
      };
      return zoneTile(
        name,
        how,
        h("span", { class: counts.get(name) ? "count" : "count hint" }, number(counts.get(name) ?? 0)),
      );
    };
    this.map.element.hidden = named.length === this.map.zones.length;
    fill(this.board, named.sort(byName).map(tile));
    fill(this.#legend, legend(this.#colouring, true));
    this.map.canvas.redraw();
  }

  colourOf(name) {
    const [count, colours] = [this.#counts.get(name), palette()];
    return count ? colours.ramps[this.#colouring.ramp][this.#colouring.classOf(count)] : colours.absent;
  }

  /** Goes to the zone's floor, and moves the map only if the zone is out of view. */
  async reveal(name) {
    const { map } = this;
    const zone = map.zones.find((each) => each.name === name && each.polygon);
    if (zone?.floor === map.floor && !map.canvas.view.shows(map.canvas.view.toPixels(middleOf(zone))))
      map.canvas.centre(middleOf(zone));
    else if (zone) await map.showFloor(zone.floor);
  }

  #drawMarks(pen) {
    const countOf = (zone) => this.#counts.get(zone.name) ?? 0;
    const zones = this.map.drawnZones;
    const isRoomy = (zone) => Math.sqrt(areaOf(zone)) * pen.view.scale >= ROOMY_PX;
    const occupied = zones.filter(countOf).sort((a, b) => countOf(b) - countOf(a));
    // Where texts would overlap, the first stays: so high counts go first, and names last.
    for (const zone of occupied) drawLabel(pen, String(countOf(zone)), ...pen.view.toPixels(middleOf(zone)));
    for (const zone of zones) drawZone(pen, zone);
    for (const zone of zones) if (zone.name === this.#chosen) markZone(pen, zone);
    for (const zone of occupied.filter(isRoomy)) drawNumbered(pen, middleOf(zone), countOf(zone));
  }
}
