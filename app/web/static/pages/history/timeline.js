// The slider that goes through time, by hand or by itself. Its band shows when the device was present.

import { fill, h, svg } from "../../lib/dom.js";
import { dayAndClock, forField } from "../../lib/times.js";
import { iconButton } from "../../ui/blocks.js";
import { input, select } from "../../ui/forms.js";
import { icon } from "../../ui/icons.js";

const SPEEDS = [1, 10, 60, 600, 3600];
// The first speed that is offered plays everything within this.
const PLAYS_WITHIN_MS = 180_000;
// A hidden tab gets no frames, and must not leap on its return.
const LONGEST_FRAME_MS = 1000;
const BAND_UNITS = 1000;

export class Timeline {
  time = 0;
  #from = 0;
  #until = 0;
  #frame = 0;
  #isSpeedChosen = false;

  /** `onMove()` hears of each new `time`. `status` stands beside the controls. */
  constructor(signal, status, onMove) {
    this.onMove = onMove;
    const byHand = (time) => {
      this.pause();
      this.#move(time);
    };
    this.slider = h("input", {
      type: "range",
      step: "any",
      "aria-label": "Time",
      oninput: () => byHand(this.#from + this.slider.valueAsNumber),
    });
    this.typed = input(null, {
      type: "datetime-local",
      step: 1,
      "aria-label": "Exact time",
      onfocus: () => this.pause(),
      oninput: () => this.typed.value && this.typed.validity.valid && byHand(Date.parse(this.typed.value)),
      onblur: () => (this.typed.value = forField(this.time)),
    });
    const speeds = SPEEDS.map((speed) => [speed, `${speed}×`]);
    this.speed = select("speed", speeds, 1, { "aria-label": "Speed", onchange: () => (this.#isSpeedChosen = true) });
    this.toggle = iconButton("play", "Play", () => (this.#frame ? this.pause() : this.#play()));
    this.band = svg("path");
    this.ends = h("div", { class: "ends" });
    const shape = { viewBox: `0 0 ${BAND_UNITS} 1`, preserveAspectRatio: "none", "aria-hidden": "true" };
    const slider = h("div", { class: "slider" }, svg("svg", shape, this.band), this.slider);
    this.element = h(
      "section",
      { class: "timeline" },
      h("div", { class: "row" }, status, h("div", { class: "field" }, this.typed), this.speed),
      h("div", { class: "row" }, this.toggle, h("div", { class: "course" }, slider, this.ends)),
    );
    signal.addEventListener("abort", () => this.pause());
  }

  /** The slider reaches over the `presences`, or without any over the whole span. Any time of the span can be typed. */
  cover({ since, until }, presences, time) {
    [this.#from, this.#until] = presences.length ? [presences[0][0], presences.at(-1)[1]] : [since, until];
    const length = this.#until - this.#from;
    const unit = (at) => (BAND_UNITS * (at - this.#from)) / (length || 1);
    const bars = presences.map(
      ([from, to]) => `M${unit(from)} 0H${Math.max(unit(to), unit(from) + 1)}V1H${unit(from)}z`,
    );
    this.band.setAttribute("d", bars.join(""));
    this.slider.max = length;
    Object.assign(this.typed, { min: forField(since), max: forField(until) });
    if (!this.#isSpeedChosen)
      this.speed.value = SPEEDS.find((each) => length / each <= PLAYS_WITHIN_MS) ?? SPEEDS.at(-1);
    fill(this.ends, h("small", {}, dayAndClock(this.#from)), h("small", {}, dayAndClock(this.#until)));
    this.goTo(time ?? this.#until);
  }

  get isAtEnd() {
    return this.time >= this.#until;
  }

  goTo(time) {
    this.pause();
    this.#move(time);
  }

  pause() {
    if (!this.#frame) return;
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.#offer("play", "Play");
  }

  #play() {
    if (this.isAtEnd) this.#move(this.#from);
    this.#offer("pause", "Pause");
    let before = performance.now();
    const advance = () => {
      const passed = Math.min(performance.now() - before, LONGEST_FRAME_MS);
      before = performance.now();
      this.#frame = requestAnimationFrame(advance);
      this.#move(Math.min(this.#until, this.time + passed * this.speed.value));
      if (this.isAtEnd) this.pause();
    };
    this.#frame = requestAnimationFrame(advance);
  }

  #offer(iconName, label) {
    Object.assign(this.toggle, { title: label, ariaLabel: label }).replaceChildren(icon(iconName));
  }

  #move(time) {
    this.time = time;
    Object.assign(this.slider, { value: time - this.#from, ariaValueText: dayAndClock(time) });
    if (document.activeElement !== this.typed) this.typed.value = forField(time);
    this.onMove();
  }
}
