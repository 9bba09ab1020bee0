// The History page: one device's trail through a span of time, and who else was there.

import { ApiError } from "../../lib/api.js";
import { now } from "../../lib/connection.js";
import { fill, h } from "../../lib/dom.js";
import { byName, counted, metres, place } from "../../lib/format.js";
import { readPresence } from "../../lib/presence.js";
import { currentRoute, link, showAgain } from "../../lib/route.js";
import { clock, DAY_MS, dayAndClock, forField, spanQuery } from "../../lib/times.js";
import { besideMap } from "../../map/site-map.js";
import { button, card, code, hint, notice, row, stack } from "../../ui/blocks.js";
import { download } from "../../ui/download.js";
import { field, offer, select } from "../../ui/forms.js";
import { spanChooser } from "./span.js";
import { TrackStage } from "./stage.js";
import { switchingOn } from "./switching-on.js";
import { Timeline } from "./timeline.js";
import { historyPath, Track } from "./track.js";
import { eitherList, visitList, whoWasThere } from "./visits.js";

const POLL_MS = 5000;

export async function historyPage(visit) {
  const isOn = () => visit.site.keep_history_days > 0;
  const wasOn = isOn();
  visit.repeat(() => isOn() === wasOn || showAgain(), POLL_MS);
  return wasOn ? trailPage(visit) : switchingOn(visit);
}

async function trailPage(visit) {
  let [device, track, stay, loads, lastSeen] = [currentRoute().subject, new Track(), null, 0, new Map()];
  const stage = new TrackStage(visit, (name = "") => {
    company.chooser.value = name === company.chooser.value ? "" : name;
    if (name) lists.showCompany(true);
    showMoment();
  });
  await stage.map.load();

  const [status, state, files] = [h("span", { class: "whereabouts" }), stack(), row()];
  const timeline = new Timeline(visit.signal, status, () => showMoment());
  const span = spanChooser(() => load());
  const visits = visitList(
    (chosen) => timeline.goTo(track.arrivalOf(chosen)),
    (each) => each === stay,
  );

  const choose = (name, time) => {
    device = name || null;
    offerDevices();
    history.replaceState(null, "", link(visit.site.id, "history", name));
    return load({ time });
  };
  const chooser = select("device", [], null, {
    onchange: () => {
      lists.showCompany(!chooser.value);
      return choose(chooser.value);
    },
  });
  const company = whoWasThere(
    visit,
    stage.map.zones,
    (name) => choose(name, timeline.time),
    () => showMoment(),
  );

  const lists = eitherList(visits, company.element);
  lists.showCompany(!device);

  const showMoment = () => {
    const { time } = timeline;
    const position = track.at(time);
    const chosenZone = company.chooser.value;
    fill(status, device && h("strong", {}, device), track.points.length > 0 && h("small", {}, whereabouts(position)));
    if (stay !== position?.stay) {
      stay = position?.stay;
      visits.show(track.visits);
    }
    stage.showMoment(time, position, chosenZone);
    company.ask(chosenZone || (position?.away ? null : position?.zone), time);
  };
  const showTrack = (latest) => {
    track = latest;
    stage.showTrack(device, track);
    visits.show(track.visits);
    fill(files);
  };

  const showSpan = (isKnown) => (timeline.element.hidden = lists.element.hidden = !isKnown);
  const showReading = (latest, { since, until }, readAt, time) => {
    const keptSince = readAt - visit.site.keep_history_days * DAY_MS;
    const newest = Math.max(readAt, latest.points.at(-1)?.time ?? 0);
    const known = { since: Math.max(since, keptSince), until: Math.min(until, newest) };
    showTrack(latest);
    showSpan(known.since <= known.until);
    if (known.since <= known.until) timeline.cover(known, track.presences, time);
    const update = () => load({ time: timeline.isAtEnd ? null : timeline.time, isUpdate: true });
    const asOf = [hint(`As it stood at ${clock(readAt)}.`), button("Update", update, { kind: "quiet" })];
    fill(
      state,
      !track.points.length && nothingFound(device, lastSeen),
      since < keptSince && hint(`Nothing from before ${dayAndClock(keptSince)} is kept.`),
      until > readAt && h("div", { class: "row as-of" }, asOf),
    );
    if (track.points.length) fill(files, downloads(visit, device, { since, until }));
  };
  const showFailure = ({ message }) => {
    const again = button("Try again", () => load());
    showTrack(new Track());
    showSpan(false);
    fill(state, notice("bad", message, again));
  };

  /** Only an update keeps the old trail in view. Otherwise it would pass for another device's or day's. */
  const load = async ({ time, isUpdate } = {}) => {
    const number = ++loads;
    if (!isUpdate) {
      timeline.pause();
      showTrack(new Track());
      fill(status);
      fill(state, hint("Loading…"));
    }
    try {
      const [wanted, readAt] = [span.read(), now()];
      const latest = device ? await Track.read(visit, device, spanQuery(wanted)) : new Track();
      if (number === loads) showReading(latest, wanted, readAt, time);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (number === loads) showFailure(error);
    }
  };

  const offerDevices = () => {
    const names = new Set([...lastSeen.keys(), device].filter(Boolean));
    offer(
      chooser,
      [...names].sort(byName).map((name) => [name, name]),
    );
    chooser.value = device ?? "";
  };
  const showDevices = (present) => {
    const wasKnown = lastSeen.has(device);
    lastSeen = new Map(present.map((each) => [each.device, Date.parse(each.seen)]));
    offerDevices();
    // It has been erased, and so must its trail be.
    if (wasKnown && !lastSeen.has(device)) return load();
  };
  await visit.watch(() => readPresence(visit), showDevices, POLL_MS);
  span.showDay(lastSeen.get(device) ?? now());
  await load();
  return besideMap(
    "History",
    [stage.map.element, stage.board, timeline.element],
    card("Trail", field("Device", chooser), span.element, state, files),
    lists.element,
  );
}

function whereabouts(position) {
  if (!position) return "No position yet at this time.";
  const where = place(position);
  if (!position.away) return position.accuracy_m == null ? where : `${where} · ±${metres(position.accuracy_m)}`;
  return position.back
    ? `Away from ${clock(position.time)} until ${dayAndClock(position.back)}. Last at ${where}`
    : `No position after ${dayAndClock(position.time)}. Last at ${where}`;
}

function nothingFound(device, lastSeen) {
  if (device) {
    const seen = lastSeen.has(device) && ` It was last located on ${dayAndClock(lastSeen.get(device))}.`;
    return notice("info", h("p", {}, `${device} has no history in this time.`, seen));
  }
  if (lastSeen.size)
    return hint(`Choose a device to see where it went. The site knows ${counted(lastSeen.size, "device")}.`);
  return hint(
    "No trails yet. A device leaves one when it locates with its name in ",
    code("device"),
    ", and a tag when it is heard.",
  );
}

function downloads(visit, device, span) {
  const day = forField(span.since).slice(0, 10);
  const file = (text, ending, path, query) => {
    const save = async () =>
      download(`${device} ${day} ${ending}`, await visit.getFile(path, { ...spanQuery(span), ...query }));
    return button(text, save, { label: `Download ${text}` });
  };
  return [
    file("CSV", "trail.csv", historyPath(device), { format: "csv" }),
    file("GeoJSON", "trail.geojson", historyPath(device), { format: "geojson" }),
    file("Visits CSV", "visits.csv", "visits", { format: "csv", device }),
  ];
}
