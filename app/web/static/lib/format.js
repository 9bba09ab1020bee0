// Numbers, times and places as people read them.

import { now } from "./connection.js";

export const NOTHING = "–";

// A receiver can be called silent after this long.
const JUST_NOW_S = 30;
const UNITS = [
  ["year", 31_557_600],
  ["month", 2_629_800],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
  ["second", 1],
];

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const metres = (value, digits = 1) => (value == null ? NOTHING : `${value.toFixed(digits)} m`);
export const percent = (share) => (share == null ? NOTHING : `${Math.round(share * 100)}%`);
export const centimetric = (value) => Math.round(value * 100) / 100;
export const perSecond = (rate) => (rate == null ? NOTHING : `${rate.toFixed(rate < 10 ? 1 : 0)}/s`);
export const byName = new Intl.Collator("en", { numeric: true }).compare;
export const byDevice = (a, b) => byName(a.device, b.device);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Those that hold anything, trimmed. */
export function linesOf(text) {
  return (text ?? "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? UNITS.at(-1);
  return counted(Math.round(seconds / size), unit);
}

/** As of now. On a page, use `age` of ui/age.js, which goes on ageing. */
export function ago(time) {
  if (!time) return NOTHING;
  const seconds = (now() - new Date(time)) / 1000;
  return seconds < JUST_NOW_S ? "just now" : `${duration(seconds)} ago`;
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export const coordinates = ({ x, y }) => `${x.toFixed(1)}, ${y.toFixed(1)}`;

export function place(where) {
  if (where.x == null && where.lat != null) return where.zone ?? `${where.lat.toFixed(5)}°, ${where.lon.toFixed(5)}°`;
  if (where.x == null) return where.zone ?? (where.floor == null ? NOTHING : `Floor ${where.floor}`);
  return `${where.zone ?? coordinates(where)} · floor ${where.floor ?? 0}`;
}

/** The smallest of 1, 2 and 5 times a power of ten that is at least `value`. */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return Number(([1, 2, 5, 10].find((each) => each * power >= value) * power).toPrecision(1));
}
