// The devices that are being located now, gliding from one answer to the next.

import { now } from "../lib/connection.js";
import { followEvents } from "../lib/events.js";
import { byDevice } from "../lib/format.js";
import { drawLabel, keepClear } from "./labels.js";
import { drawPosition, drawRing } from "./marks.js";

const GLIDE_MS = 700;
const FADED_AFTER_MS = 60_000;
const FADED_OPACITY = 0.45;
// A stream can miss events without ending.
const RECONCILE_MS = 30_000;
// With more in view, names would hide the map.
const MAX_LABELS = 25;
const CHOSEN_RING_PX = 11;
const LABEL_GAP_PX = { usual: 17, chosen: 23 };

export class LiveDevices {
  connected = true;
  chosen = null;
  #devices = new Map();
  // When each device's last event came, which no list that was asked for earlier may undo.
  #heardOf = new Map();

  /** `onChange(device)` hears of each event. */
  constructor(visit, onChange) {
    Object.assign(this, { visit, onChange });
  }

  async start() {
    await this.#reconcile();
    const onConnected = (connected) => (this.connected = connected) && this.#reconcile();
    followEvents(this.visit, (event) => this.#take(event), onConnected);
    this.visit.repeat(() => document.hidden || this.#reconcile(), RECONCILE_MS);
  }

  /** By name, and each with when it was `seen`. */
  get positions() {
    return this.#present.map(({ to, seen }) => ({ ...to, seen })).sort(byDevice);
  }

  /** The last one, even if the device has left the map since. */
  positionOf(device) {
    const state = this.#devices.get(device);
    return state && { ...state.to, seen: state.seen, away: state.away };
  }

  /** True while any is still on its way. */
  draw(pen, floor) {
    const time = now();
    const isChosen = ({ to }) => to.device === this.chosen;
    const chosen = [this.#devices.get(this.chosen)].filter(Boolean);
    const here = [...this.#present.filter((each) => !isChosen(each)), ...chosen]
      .filter(({ to }) => to.x != null && to.floor === floor)
      .map((each) => ({ ...each, place: shownAt(each, time) }));
    for (const { place, seen, away } of here) {
      pen.ctx.globalAlpha = away || time - seen > FADED_AFTER_MS ? FADED_OPACITY : 1;
      drawPosition(pen, place);
    }
    pen.ctx.globalAlpha = 1;

    const inView = here.filter(({ place }) => pen.view.shows(pen.view.toPixels(place)));
    for (const each of inView.filter(isChosen)) {
      drawRing(pen, each.place, CHOSEN_RING_PX, { colour: pen.colours.ink, width: 2.5 });
      drawName(pen, each, LABEL_GAP_PX.chosen);
    }
    const others = inView.length <= MAX_LABELS ? inView.filter((each) => !isChosen(each)) : [];
    for (const { place } of inView) keepClear(pen, pen.view.toPixels(place));
    for (const each of others) drawName(pen, each, LABEL_GAP_PX.usual);
    return here.some(({ from, seen }) => from && time - seen < GLIDE_MS);
  }

  get #present() {
    return [...this.#devices.values()].filter(({ away }) => !away);
  }

  #take({ kind, position }) {
    const { device } = position;
    this.#heardOf.set(device, performance.now());
    if (kind === "erased") this.#devices.delete(device);
    else if (kind === "position") this.#place(position, now());
    else if (kind === "away" && this.#devices.has(device)) this.#devices.get(device).away = true;
    this.onChange(device);
  }

  async #reconcile() {
    const asked = performance.now();
    const listed = new Map((await this.visit.get("devices")).map((each) => [each.device, each]));
    for (const [device, time] of this.#heardOf) if (time < asked) this.#heardOf.delete(device);
    for (const device of new Set([...this.#devices.keys(), ...listed.keys()])) {
      if (this.#heardOf.has(device)) continue;
      const { position, seen, away } = listed.get(device) ?? {};
      if (position) this.#devices.set(device, { to: position, seen: Date.parse(seen), away });
      else this.#devices.delete(device);
    }
    this.onChange(this.chosen);
  }

  #place(to, seen) {
    const before = this.#devices.get(to.device);
    const wasNear = before && !before.away && before.to.x != null && before.to.floor === to.floor;
    const glides = wasNear && !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.#devices.set(to.device, { to, seen, from: glides ? shownAt(before, seen) : null });
  }
}

/** Above its dot, or else below. */
function drawName(pen, { to, place }, gapPx) {
  const [left, top] = pen.view.toPixels(place);
  return [-gapPx, gapPx].some((down) => drawLabel(pen, to.device, left, top + down, { backed: true }));
}

function shownAt({ from, to, seen }, time) {
  if (!from) return to;
  const share = 1 - (1 - Math.max(0, Math.min(1, (time - seen) / GLIDE_MS))) ** 2;
  return Object.fromEntries(
    ["x", "y", "accuracy_m"].map((name) => [name, from[name] + share * (to[name] - from[name])]),
  );
}
