// The Occupancy page: how many are in each zone, who they are, and how it has been.

import { orMissing } from "../../lib/api.js";
import { now } from "../../lib/connection.js";
import { fill, h } from "../../lib/dom.js";
import { byName, counted, number } from "../../lib/format.js";
import { isPointedAt } from "../../lib/pointer.js";
import { readPresence } from "../../lib/presence.js";
import { currentRoute, link } from "../../lib/route.js";
import { clock, dayAndClock, midnight } from "../../lib/times.js";
import { besideMap } from "../../map/site-map.js";
import { button, card, empty, entry, figures, hint, linkButton, stack } from "../../ui/blocks.js";
import { entryList } from "../../ui/listing.js";
import { toast } from "../../ui/toast.js";
import { trailLink } from "../history/link.js";
import { seriesStrip } from "./series.js";
import { OccupancyStage } from "./stage.js";

const POLL_MS = 2000;
const FIXTURES_POLL_MS = 30_000;

export async function occupancyPage(visit) {
  let [chosen, listedZone, counts, order, fixtures] = [currentRoute().subject, null, null, [], new Set()];
  const choose = async (name = null) => {
    chosen = name === chosen ? null : name;
    history.replaceState(null, "", link(visit.site.id, "occupancy", chosen ?? ""));
    showZones();
    await Promise.all([strip.showZone(chosen), stage.reveal(chosen), lookAgain()]);
  };
  const stage = new OccupancyStage(visit, choose);
  const strip = seriesStrip(visit, () => stage.map.zones[0]?.name);
  const [summary, noZones, insideTitle] = [stack(), stack(), h("h2")];

  const occupants = entryList((each) => occupant(visit, each), {
    noun: "device",
    pageSize: 10,
    texts: ({ device }) => [device],
    whenEmpty: () => hint("Nobody just now."),
  });
  const whole = button("Close", () => choose(), { kind: "quiet", label: "Show the whole site" });
  const inside = h("section", { class: "card inside" }, h("header", { class: "row" }, insideTitle, whole), occupants);

  const zoneLine = ({ name, polygon, floor }) => {
    const count = counts.get(name) ?? 0;
    const detail = `${count ? counted(count, "device") : "Nobody"}${polygon ? ` · floor ${floor}` : ""}`;
    const swatch = h("i", { class: "swatch", style: { background: stage.colourOf(name) } });
    return Object.assign(
      entry(name, detail, () => choose(name), swatch),
      { ariaCurrent: name === chosen },
    );
  };
  const zoneList = entryList(zoneLine, { noun: "zone", texts: ({ name }) => [name] });
  const zonesCard = card("Zones, the fullest first", zoneList);
  const showZones = () => {
    const fullestFirst = (a, b) => counts.get(b.name) - counts.get(a.name) || byName(a.name, b.name);
    // A line must not slip from under a click.
    if (!isPointedAt(zoneList) || !order.length) order = stage.map.zones.toSorted(fullestFirst);
    stage.show(counts, chosen);
    zoneList.show(order);
    zonesCard.hidden = !order.length;
    inside.hidden = !chosen || listedZone !== chosen;
    fill(noZones, !order.length && withoutZones(visit));
  };

  const read = async () => {
    const zone = chosen;
    const [occupancy, present] = await Promise.all([
      visit.get("occupancy"),
      zone && orMissing(readPresence(visit, zone)),
    ]);

    return {
      occupancy,
      zone,

      present: present?.map(({ device, since }) => ({ device, since, isFixture: fixtures.has(device) })),
    };
  };
  const show = async ({ occupancy, zone, present = [] }) => {
    const latest = new Map(Object.entries(occupancy.zones));
    if (!counts || JSON.stringify([...latest.keys()]) !== JSON.stringify([...counts.keys()])) {
      await stage.map.load();
      order = [];
    }
    [counts, listedZone] = [latest, zone];
    const floors = Object.entries(occupancy.floors).sort(([a], [b]) => a - b);
    const byFloor = floors.length > 1 ? floors.map(([floor, count]) => [`Floor ${floor}`, number(count)]) : [];
    fill(summary, figures({ "Here now": number(occupancy.site), ...Object.fromEntries(byFloor) }));
    if (chosen && !counts.has(chosen)) {
      toast(`The site has no zone ${chosen} now.`, "warn");
      chosen = null;
      history.replaceState(null, "", link(visit.site.id, "occupancy"));
      strip.showZone(null);
    }
    showZones();
    insideTitle.textContent = `In ${zone} now`;
    occupants.show(present.sort((a, b) => Date.parse(a.since) - Date.parse(b.since)));
  };

  const readFixtures = async () =>
    (await visit.get("tags")).filter((tag) => tag.location || tag.equipment).map((tag) => tag.device);
  await visit.watch(readFixtures, (names) => (fixtures = new Set(names)), FIXTURES_POLL_MS);
  const lookAgain = await visit.watch(read, show, POLL_MS);
  const floor = stage.map.zones.find((zone) => zone.name === chosen && zone.polygon)?.floor;
  await Promise.all([strip.showZone(chosen), floor != null && stage.map.showFloor(floor)]);
  addEventListener("themechange", showZones, { signal: visit.signal });
  return besideMap("Occupancy", [stage.map.element, stage.board, noZones, strip.element], summary, inside, zonesCard);
}

function occupant(visit, { device, since, isFixture }) {
  const detail = `Since ${midnight(since) === midnight(now()) ? clock(since) : dayAndClock(since)}`;
  const text = h("span", {}, h("strong", {}, device), h("small", {}, detail, isFixture && " · fixed, so not counted"));
  return h("div", { class: "occupant" }, h("i", { class: "dot" }), text, trailLink(visit, device));
}

function withoutZones(visit) {
  const advice = "Draw or import the rooms, and each gets a count and a chart of its own.";
  return empty("people", "No zones yet", advice, linkButton("Add zones", visit.link("zones"), "primary"));
}
