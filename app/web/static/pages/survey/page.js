// Surveying: choosing where a device stands, and recording its scans there. A touch on the map only chooses.

import { fill, h } from "../../lib/dom.js";
import { ago, centimetric, place } from "../../lib/format.js";
import { drawDot, drawPosition } from "../../map/marks.js";
import { planCorners } from "../../map/plan.js";
import { besideMap, SiteMap } from "../../map/site-map.js";
import { card, folded, hint, linkButton, notice, row, stack } from "../../ui/blocks.js";
import { field, offer, select, sideBySide } from "../../ui/forms.js";
import { confirmLoss } from "../../ui/loss.js";
import { toast } from "../../ui/toast.js";
import { drawWanted, wantedList } from "../survey-next.js";
import { roomButtons, typedPlace } from "./places.js";
import { isUnderWay, Recording } from "./recording.js";
import { surveyStatus } from "./status.js";
import { othersStay, stayList } from "./stay-list.js";

const POLL_MS = 1500;
const TICK_MS = 250;
const DURATIONS_S = [10, 30, 60, 120];
const USUAL_DURATION_S = 30;
// The Data page has the older ones.
const LISTED_STAYS = 200;

export async function surveyPage(visit) {
  let [wanted, stays, chosen, lastPhase] = [[], [], null, null];
  const tags = new Set((await visit.get("tags")).map((tag) => tag.device));
  const recording = new Recording(visit, () => recordingChanged());
  const durations = DURATIONS_S.map((each) => [each, `${each} s`]);
  const device = select("device", [], null, { required: true, onchange: () => recording.stop() });
  const duration = select("duration", durations, recording.state?.durationS ?? USUAL_DURATION_S);
  const [others, advice, next] = [stack(), stack(), stack()];

  const choose = (location) => {
    if (recording.isBusy) return;
    chosen = location;
    show();
  };
  const record = async (location) => {
    if (!device.reportValidity()) return;
    await recording.begin(device.value, location, Number(duration.value));
    if (device.value !== recording.state.device) await recording.stop();
  };
  const discard = ({ id, location }) =>
    confirmLoss(visit, {
      title: `Discard the stay at ${place(location)}?`,
      path: `stays/${id}`,
      done: () => "The stay is discarded.",
      afterwards: () => Promise.all([recording.forget(id), lookAgain(), load()]),
    });
  const stop = ({ id }) => visit.send("PATCH", `stays/${id}`, { stood_s: 0, stop: true }).then(lookAgain);

  const map = new SiteMap(visit, {
    pick({ x, y, floor }) {
      map.canvas.hold();
      if (!map.plan || liesOn(map.plan, { x, y })) return choose({ x: centimetric(x), y: centimetric(y), floor });
      choose(null);
      toast("That is off the plan.", "warn");
    },
    extent: () => wanted,
    drawStill(pen) {
      drawWanted(pen, wanted, map.floor);
      for (const spot of map.onFloor(stays.filter(({ scans }) => scans).map(({ location }) => location))) {
        drawDot(pen, spot, pen.colours.accent, 4);
      }
      const here = recording.isBusy ? recording.state.location : chosen;
      if (here && map.onFloor([here]).length) drawPosition(pen, here, recording.isBusy ? "Recording" : "You are here?");
    },
  });
  const rooms = roomButtons(choose);
  const roomNames = () => map.zones.filter(({ polygon }) => !polygon).map(({ name }) => name);
  const status = surveyStatus(recording, { record: () => record(chosen), discard, isTag: (name) => tags.has(name) });
  const list = stayList((location) => map.goTo(location), discard);

  const load = async () => {
    [{ survey_next: wanted }] = await Promise.all([visit.get("health"), map.load()]);
    fill(next, wantedList(wanted, { goTo: (spot) => (spot.x == null ? choose({ zone: spot.zone }) : map.goTo(spot)) }));
  };
  await load();
  // Coordinates would mean nothing there.
  const hasOnlyRooms = roomNames().length > 0 && roomNames().length === map.zones.length && !map.floors.length;
  const invitation = hasOnlyRooms ? "Choose the room that you are in." : "Tap the map where you stand.";

  const show = () => {
    status.show(chosen, invitation);
    rooms.show(roomNames(), recording.isBusy ? recording.state.location : chosen);
    roomCard.hidden = !roomNames().length;
    map.canvas.redraw();
  };
  const recordingChanged = () => {
    const phase = recording.state?.phase;
    if (phase === lastPhase) return status.show(chosen, invitation);
    if (phase === "running") chosen = null;
    if (lastPhase === "running") navigator.vibrate?.(phase === "ended" ? 200 : [80, 80, 80, 80, 80]);
    if (phase === "starting") status.scrollIntoView({ block: "nearest" });
    if (phase === "ended") load().then(show, () => {}); // the outage banner tells of a failure
    lastPhase = phase;
    show();
  };
  const readStays = async () => {
    const latest = await visit.get("stays", { limit: LISTED_STAYS });
    return latest.map((stay) => ({ ...stay, isUnderWay: isUnderWay(stay), elapsed_s: null }));
  };
  const showStays = (latest) => {
    list.show((stays = latest));
    recording.follow(stays);
    const elsewhere = stays.filter((stay) => stay.isUnderWay && stay.id !== recording.state?.stay?.id);
    fill(
      others,
      elsewhere.map((stay) => othersStay(stay, () => stop(stay))),
    );
    map.canvas.redraw();
  };
  const readDevices = async () => {
    const listed = (await visit.get("devices")).sort((a, b) => (b.seen ?? "").localeCompare(a.seen ?? ""));
    return listed.map(({ device, seen }) => {
      const notes = [tags.has(device) && "tag", seen && ago(seen)].filter(Boolean).join(", ");
      return [device, notes ? `${device} (${notes})` : device];
    });
  };
  const showDevices = (options) => {
    offer(device, options); // it chooses none: a wrong one would put false places in the map
    fill(advice, !options.length && noDevices(visit));
  };

  const roomCard = card("Rooms", !hasOnlyRooms && hint("These have no place on the map."), rooms);
  lastPhase = recording.state?.phase;
  const [lookAgain] = await Promise.all([
    visit.watch(readStays, showStays, POLL_MS),
    visit.watch(readDevices, showDevices, POLL_MS),
  ]);
  device.value = recording.state?.device ?? "";
  if (recording.isBusy && recording.state.location.x != null) await map.showFloor(recording.state.location.floor);
  recording.keepConfirming();
  show();
  visit.repeat(() => status.show(chosen, invitation), TICK_MS);
  return besideMap(
    "Survey",
    hasOnlyRooms ? roomCard : map.element,
    h(
      "section",
      { class: "card recording", "aria-label": "Recording" },
      status,
      sideBySide(field("Device", device), field("Time at each place", duration)),
      others,
      advice,
    ),
    !hasOnlyRooms && roomCard,
    h("section", { class: "card" }, folded("Type the place instead", typedPlace(map.floor, record))),
    card("Stays", list),
    card("Survey next", next),
  );
}

function liesOn(plan, { x, y }) {
  const [low, high] = planCorners(plan);
  return low.x <= x && x <= high.x && low.y <= y && y <= high.y;
}

function noDevices(visit) {
  const advice =
    "No device has called yet. Give a scanning app a reporter's key and start it, and it appears here. An iPhone cannot scan, but receivers can hear it as a tag.";
  const ways = row(linkButton("Make a key", visit.link("keys")), linkButton("Enrol a tag", visit.link("tags")));
  return notice("info", h("p", {}, advice), ways);
}
