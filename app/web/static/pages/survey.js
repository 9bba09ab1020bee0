// Surveying: a tap on the map pins a device, so that its next scans are stored with that location.

import { ApiError, segment } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, centimetric, counted, place } from "../lib/format.js";
import { drawPosition } from "../map/marks.js";
import { besideMap, SiteMap } from "../map/site-map.js";
import { button, card, folded, hint, linkButton, notice, stack } from "../ui/blocks.js";
import { field, form, input, numberInput, select, sideBySide } from "../ui/forms.js";
import { drawWanted, wantedList } from "./survey-next.js";

const POLL_MS = 1500;
const TICK_MS = 250;
const DURATIONS_S = [10, 30, 60, 120];
const USUAL_DURATION_S = 30;

export async function surveyPage(visit) {
  let [devices, wanted, stay] = [[], [], null];
  const device = select("device", []);
  const duration = select(
    "duration",
    DURATIONS_S.map((each) => [each, `${each} s`]),
    USUAL_DURATION_S,
  );
  const [status, advice, next] = [h("div", { role: "status" }), stack(), stack()];
  const clock = h("progress", { hidden: true, "aria-label": "Time at this place" });
  const reportsOf = (name) => devices.find((each) => each.device === name)?.reports ?? 0;

  const begin = async (location) => {
    const [name, seconds] = [device.value, Number(duration.value)];
    if (!name) throw new ApiError("choose the device that is sending scans first");
    await visit.send("PUT", `pins/${segment(name)}`, { location, duration_s: seconds });
    await lookAgain();
    stay = {
      name,
      location,
      began: Date.now(),
      ends: Date.now() + seconds * 1000,
      before: reportsOf(name),
      over: false,
    };
    showStay();
    map.canvas.redraw();
  };
  const stop = async () => {
    await visit.send("DELETE", `pins/${segment(stay.name)}`);
    stay.ends = Date.now();
  };
  const load = async () => {
    [{ survey_next: wanted }] = await Promise.all([visit.get("health"), map.load()]);
    fill(next, wantedList(wanted, map));
    map.canvas.redraw();
  };
  const showStay = () => {
    clock.hidden = !stay || stay.over;
    if (!stay) return fill(status, hint("Stand still, and tap the map where you are."));
    const scans = reportsOf(stay.name) - stay.before;
    const stored = `${counted(scans, "scan")} stored at ${place(stay.location)}.`;
    if (!stay.over)
      fill(status, notice("info", h("p", {}, h("strong", {}, "Stay there. "), stored), button("Stop", stop)));
    else if (scans) fill(status, notice("good", `${stored} Walk on, and tap again.`));
    else fill(status, notice("warn", "No scan arrived. Check that the device is scanning, with a reporter's key."));
  };
  const tick = async () => {
    if (!stay || stay.over) return;
    const current = stay;
    clock.value = Math.min(1, (Date.now() - stay.began) / (stay.ends - stay.began));
    if (Date.now() < stay.ends) return;
    await Promise.all([lookAgain(), load()]);
    current.over = true;
    showStay();
    navigator.vibrate?.(200);
  };
  const showDevices = (listed) => {
    devices = listed;
    offer(device, listed);
    fill(advice, !listed.length && noDevices(visit));
    showStay();
  };

  const map = new SiteMap(visit, {
    pick({ x, y, floor }) {
      map.canvas.hold();
      begin({ x: centimetric(x), y: centimetric(y), floor });
    },
    extent: () => wanted,
    drawStill(pen) {
      drawWanted(pen, wanted, map.floor);
      if (stay?.location.floor === map.floor) drawPosition(pen, stay.location, "You are here");
    },
  });
  await load();
  const lookAgain = await visit.watch(() => visit.get("devices"), showDevices, POLL_MS);
  visit.repeat(tick, TICK_MS);
  return besideMap(
    "Survey",
    map.element,
    card(
      "Survey with a phone",
      status,
      clock,
      sideBySide(field("Device", device), field("Time at each place", duration)),
      advice,
    ),
    h("section", { class: "card" }, folded("Type the place instead", typedPlace(map, begin))),
    card("Survey next", next),
  );
}

/** Adds the devices that are new, and never changes the choice: a wrong one would put false places in the map. */
function offer(chooser, devices) {
  if (!chooser.options.length) chooser.append(h("option", { value: "" }, "Choose…"));
  const offered = new Set([...chooser.options].map((option) => option.value));
  const fresh = devices
    .filter(({ device }) => !offered.has(device))
    .sort((a, b) => (b.seen ?? "").localeCompare(a.seen ?? ""));
  chooser.append(
    ...fresh.map(({ device, seen }) => h("option", { value: device }, seen ? `${device} (${ago(seen)})` : device)),
  );
}

function noDevices(visit) {
  const advice = "No device has called yet. Give a scanning app a reporter's key and start it, and it appears here.";
  return notice("info", h("p", {}, advice), linkButton("Make a key", visit.link("keys")));
}

function typedPlace(map, begin) {
  const required = true;
  return [
    form(
      { action: "Record here", kind: "", submit: begin },
      sideBySide(
        field("x, m", numberInput("x", { required })),
        field("y, m", numberInput("y", { required })),
        field("Floor", numberInput("floor", { required, step: 1, value: map.floor })),
      ),
    ),
    form(
      { action: "Record in this room", kind: "", submit: begin },
      field("Or a room's name", input("zone", { required })),
    ),
  ];
}
