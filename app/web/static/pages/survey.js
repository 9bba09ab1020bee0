// Surveying: a tap on the map pins a device, so that its next scans are stored with that location.

import { ApiError, segment } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { ago, centimetric, counted, place } from "../lib/format.js";
import { drawPosition } from "../map/marks.js";
import { besideMap, SiteMap } from "../map/site-map.js";
import { button, card, folded, hint, linkButton, notice, row, stack } from "../ui/blocks.js";
import { field, form, input, numberInput, offer, select, sideBySide } from "../ui/forms.js";
import { drawWanted, wantedList } from "./survey-next.js";

const POLL_MS = 1500;
const TICK_MS = 250;
const DURATIONS_S = [10, 30, 60, 120];
const USUAL_DURATION_S = 30;
const PHONE_ADVICE = "Check that the device is scanning, with a reporter's key.";
const TAG_ADVICE = "Check on the Tags page that receivers hear it, or stay for longer.";

export async function surveyPage(visit) {
  let [wanted, stay] = [[], null];
  const tags = new Set((await visit.get("tags")).map((tag) => tag.device));
  const device = select("device", []);
  const duration = select(
    "duration",
    DURATIONS_S.map((each) => [each, `${each} s`]),
    USUAL_DURATION_S,
  );
  const [status, advice, next] = [h("div", { role: "status" }), stack(), stack()];
  const clock = h("progress", { hidden: true, "aria-label": "Time at this place" });

  const begin = async (location) => {
    const [name, seconds] = [device.value, Number(duration.value)];
    if (!name) throw new ApiError("choose the device that is sending scans first");
    const { batch } = await visit.send("PUT", `pins/${segment(name)}`, { location, duration_s: seconds });
    stay = { name, location, batch, began: Date.now(), ends: Date.now() + seconds * 1000, scans: 0, over: false };
    showStay();
    map.canvas.redraw();
  };
  const unpin = (name) => visit.send("DELETE", `pins/${segment(name)}`);
  const stop = async () => {
    await unpin(stay.name);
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
    const { scans } = stay;
    const stored = `${counted(scans, "scan")} stored at ${place(stay.location)}.`;
    if (!stay.over)
      fill(status, notice("info", h("p", {}, h("strong", {}, "Stay there. "), stored), button("Stop", stop)));
    else if (scans) fill(status, notice("good", `${stored} Walk on, and tap again.`));
    else fill(status, notice("warn", `No scan arrived. ${tags.has(stay.name) ? TAG_ADVICE : PHONE_ADVICE}`));
  };
  const tick = async () => {
    if (!stay || stay.over) return;
    const current = stay;
    clock.value = Math.min(1, (Date.now() - stay.began) / (stay.ends - stay.began));
    if (Date.now() < stay.ends) return;
    await Promise.all([countAgain(), load()]);
    current.over = true;
    showStay();
    navigator.vibrate?.(200);
  };
  // A device's other reports, such as those that a tag stores by itself, are not of this stay.
  const readCount = async () => {
    const counting = stay;
    const batches = counting ? await visit.get("batches") : [];
    return { batch: counting?.batch, scans: batches.find(({ id }) => id === counting.batch)?.reports ?? 0 };
  };
  const showCount = ({ batch, scans }) => {
    if (stay && stay.batch === batch) stay.scans = scans;
    showStay();
  };
  const readDevices = async () => {
    const listed = (await visit.get("devices")).sort((a, b) => (b.seen ?? "").localeCompare(a.seen ?? ""));
    const options = listed.map(({ device, seen }) => {
      const notes = [tags.has(device) && "tag", seen && ago(seen)].filter(Boolean).join(", ");
      return [device, notes ? `${device} (${notes})` : device];
    });
    const elsewhere = listed.filter(({ device, pin }) => pin && device !== stay?.name);
    return { options, pinned: elsewhere.map(({ device, pin }) => [device, pin.location]) };
  };
  // A stay goes on when its page is reloaded or closed.
  const stillPinned = ([name, location]) =>
    notice(
      "warn",
      h("p", {}, `The scans of ${name} are being stored at ${place(location)}.`),
      button("Stop", () => unpin(name).then(lookAgain), { label: `Stop ${name}` }),
    );
  const showDevices = ({ options, pinned }) => {
    offer(device, options); // it chooses none: a wrong one would put false places in the map
    fill(advice, !options.length && noDevices(visit), pinned.map(stillPinned));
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
  const lookAgain = await visit.watch(readDevices, showDevices, POLL_MS);
  const countAgain = await visit.watch(readCount, showCount, POLL_MS);
  visit.repeat(tick, TICK_MS);
  return besideMap(
    "Survey",
    map.element,
    card(
      "Survey with a phone or a tag",
      status,
      clock,
      sideBySide(field("Device", device), field("Time at each place", duration)),
      advice,
    ),
    h("section", { class: "card" }, folded("Type the place instead", typedPlace(map, begin))),
    card("Survey next", next),
  );
}

function noDevices(visit) {
  const advice =
    "No device has called yet. Give a scanning app a reporter's key and start it, and it appears here. An iPhone cannot scan, but receivers can hear it as a tag.";
  const ways = row(linkButton("Make a key", visit.link("keys")), linkButton("Enrol a tag", visit.link("tags")));
  return notice("info", h("p", {}, advice), ways);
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
