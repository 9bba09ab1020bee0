// The map page: the cells, and everyone on them.

import { fill, h } from "../../lib/dom.js";
import { readEquipment } from "../../lib/equipment.js";
import { counted, number } from "../../lib/format.js";
import { readReceivers } from "../../lib/receivers.js";
import { LiveDevices } from "../../map/live-devices.js";
import { drawWalk } from "../../map/marks.js";
import { besideMap, SiteMap } from "../../map/site-map.js";
import { drawEquipment, drawInferred } from "../../map/transmitters.js";
import { card, figures, hint, linkButton, notice, stack } from "../../ui/blocks.js";
import { checkbox } from "../../ui/forms.js";
import { drawWanted, wantedList } from "../survey-next.js";
import { cellColours } from "./cell-colours.js";
import { demoStrip } from "./demo.js";
import { firstSteps } from "./first-steps.js";
import { following } from "./following.js";
import { liveList, zoneBoard } from "./presence.js";
import { scanTrial } from "./scan-trial.js";

const SITE_POLL_MS = 3000;
const LIST_REFRESH_MS = 1000;
// Every report changes the count, and reading a large site's cells takes a moment.
const CELLS_REFRESH_MS = 15_000;
const NAMED_RECEIVERS = 3;

export async function mapPage(visit) {
  const shown = { devices: true, walks: false, wanted: false, equipment: true, inferred: false };
  let [health, walks, equipment, receivers] = [null, [], { pieces: [], places: [] }, []];
  const map = new SiteMap(visit, {
    pick(place) {
      const position = shown.devices && map.nearest(live.positions, place);
      return position ? follower.choose(position.device) : colours.inspect(place);
    },
    extent: () => equipment.pieces.map((piece) => piece.at),
    drawStill(pen) {
      if (shown.inferred) drawInferred(pen, equipment.places, map.floor);
      if (shown.equipment) drawEquipment(pen, equipment.pieces, map.floor, receivers);
      if (shown.walks) for (const walk of walks) drawWalk(pen, walk.track, map.floor);
      if (shown.wanted) drawWanted(pen, health.survey_next, map.floor);
    },
    drawMoving(pen) {
      trial.draw(pen);
      return shown.devices && live.draw(pen, map.floor);
    },
  });
  const live = new LiveDevices(visit, (device) => {
    if (device === live.chosen) follower.keepInView();
    map.canvas.animate();
  });
  const follower = following(visit, map, live, () => showPresence());
  const present = liveList(live, follower.choose);
  const lost = notice("warn", "The connection is lost. Trying again…");
  const colours = cellColours(visit, map);
  const trial = scanTrial(visit, map, live, colours, () =>
    [...health.transmitters, ...equipment.places].map(({ id }) => id),
  );
  const [summary, wanted, board, steps] = [stack(), stack(), h("div", { class: "board" }), stack()];

  const showLayers = () => {
    fill(
      wanted,
      shown.walks && !walks.length && hint("No walks yet. Import a phone's log, or send a walk to the API."),
      shown.inferred &&
        hint(
          equipment.places.some((each) => each.how === "inferred")
            ? "A hollow diamond is where a transmitter that is not listed probably hangs."
            : "None can be placed yet. That takes located reports from around it.",
        ),
      shown.wanted && wantedList(health.survey_next, map),
    );
    map.canvas.redraw();
  };
  const layer = (label, name) =>
    checkbox(label, name, shown[name], async ({ target }) => {
      if (name === "walks" && target.checked) walks = await visit.get("tracks");
      shown[name] = target.checked;
      showLayers();
    });
  const zones = checkbox("Zones", "zones", true, ({ target }) => {
    map.showsZones = target.checked;
    showLayers();
  });
  const layers = [
    layer("Live devices", "devices"),
    zones,
    layer("Equipment", "equipment"),
    layer("Unlisted radios", "inferred"),
    layer("Walks", "walks"),
    layer("Survey next", "wanted"),
  ];
  const drawing = [colours.element, card("Show", h("div", { class: "fields" }, layers), wanted)];

  const showPresence = () => {
    lost.hidden = live.connected;
    present.show(live.positions);
    follower.show();
    fill(board, zoneBoard(map.cells, equipment.places, live, receivers));
    map.canvas.animate();
  };
  let loaded = {};
  const readSite = async () => {
    const [site, heard] = await Promise.all([visit.get(""), readReceivers(visit)]);
    return { site, heard, round: Math.floor(Date.now() / CELLS_REFRESH_MS) };
  };
  const showSite = async ({ site, heard, round }) => {
    const isDue = site.reports < loaded.reports || round !== loaded.round || !map.cells.length;
    if (
      (isDue && site.reports !== loaded.reports) ||
      site.model !== loaded.model ||
      JSON.stringify(heard) !== JSON.stringify(receivers)
    ) {
      [health, equipment] = await Promise.all([visit.get("health"), readEquipment(visit), map.load()]);
      await colours.update(health);
      [loaded, receivers] = [{ ...site, round }, heard];
    }
    const places = [...map.cells, ...equipment.places];
    const drawable =
      places.some((each) => each.x != null) ||
      map.floors.some(({ plan, outline }) => plan || outline) ||
      map.zones.some((zone) => zone.polygon);
    for (const element of [map.element, ...drawing]) element.hidden = !drawable;
    colours.element.hidden ||= !map.cells.length;
    fill(steps, !map.cells.length && firstSteps(visit, map.floors, health, live.positions.length > 0));
    if (!steps.contains(document.activeElement)) (drawable ? summary : board).after(steps);
    fill(summary, overview(visit, site, map.cells, health), receiverNotice(visit, receivers));
    showLayers();
    showPresence();
  };

  const page = besideMap(
    "Map",
    [follower.element, map.element, board, visit.simulated && (await demoStrip(visit))],
    summary,
    drawing,
    trial.element,
    card("Live now", lost, present),
  );
  await live.start();
  await visit.watch(readSite, showSite, SITE_POLL_MS);
  await follower.choose(live.chosen);
  visit.repeat(showPresence, LIST_REFRESH_MS);
  return page;
}

function overview(visit, site, cells, health) {
  const page = health.misplaced.length && !health.drifting ? "equipment" : "calibration";
  return [
    figures({
      Reports: number(site.reports),
      Cells: number(cells.length),
      Model: site.model ? `v${site.model}` : "none",
    }),
    health.needs_care && notice("warn", h("p", {}, health.advice), linkButton(`Open ${page}`, visit.link(page))),
  ];
}

function receiverNotice(visit, receivers) {
  const warned = receivers.filter((each) => each.trouble || !each.place);
  if (!warned.length) return null;
  const named = warned.slice(0, NAMED_RECEIVERS).map((each) => `${each.label} (${each.trouble ?? "not placed yet"})`);
  const more = warned.length > named.length ? `, and ${number(warned.length - named.length)} more` : "";
  const text = `Check ${counted(warned.length, "receiver")}: ${named.join(", ")}${more}.`;
  return notice("warn", h("p", {}, text), linkButton("Open receivers", visit.link("receivers")));
}
