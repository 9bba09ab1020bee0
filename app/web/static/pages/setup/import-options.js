// The options of an import, as fields.

import { h } from "../../lib/dom.js";
import { linesOf } from "../../lib/format.js";
import { checkbox, field, input, numberInput, select, textArea, valuesOf } from "../../ui/forms.js";

const DATE_ORDERS = [
  ["", "As the file shows"],
  ["dmy", "Day first"],
  ["mdy", "Month first"],
];
const PARTS = [
  ["", "As the file has them"],
  ["train", "The training scans"],
  ["test", "The test scans"],
  ["both", "Both"],
];
const EARLIER = [
  ["", "Ask"],
  ["replace", "Take that import back"],
  ["keep", "Keep both"],
];
const choice = (options) => (name, label, value) => field(label, select(name, options, value));
const text = (placeholder) => (name, label, value) => field(label, input(name, { value, placeholder }));
const number = (step) => (name, label, value) => field(label, numberInput(name, { value, step }));
const box = (name, label, value) => checkbox(label, name, value);

const OPTIONS = {
  at: ["Taken at", text("x, y or x, y, floor")],
  zone: ["Taken in the zone", text("Kitchen")],
  floor: ["Floor", number(1)],
  scale: ["Metres to one unit of x and y", number("any")],
  device: ["Device", text("")],
  column: [
    "Columns, one to a line",
    (name, label, value) => field(label, textArea(name, { rows: 2, placeholder: "x=East\ny=North" }, value)),
  ],
  tag: ["In a log of receivers, only the tag", text("keys=c2:00:00:00:00:01")],
  date_order: ["Dates", choice(DATE_ORDERS)],
  time_zone: ["Time zone", text("Europe/Paris")],
  not_heard: ["Level for not heard", number("any")],
  encoding: ["Encoding", text("cp1252")],
  sheet: ["Sheet", text("")],
  part: ["Of a data set", choice(PARTS)],
  earlier: ["If the scans were imported before", choice(EARLIER)],
  partial: ["Import the readable rows, however few", box],
  unlabelled: ["The scans have no place", box],
  survey: ["Use every waypoint of a walk", box],
  bluetooth: ["The transmitters are Bluetooth", box],
  wifi_tags: ["The log's receivers heard Wi-Fi", box],
  decimal_comma: ["Numbers have a decimal comma", box],
};

export const ALL_OPTIONS = Object.keys(OPTIONS);

/** The service names an option as the command line spells it. */
const flagOf = (name) => `--${name.replace("_", "-")}`;

export const flagged = (label, name) => [label, h("span", { class: "flag" }, flagOf(name))];

export function optionsNamedIn(message) {
  return ALL_OPTIONS.filter((name) => new RegExp(`${flagOf(name)}\\b`).test(message));
}

export function optionFields(names, values = {}) {
  return names.map((name) => {
    const [label, control] = OPTIONS[name];
    return control(name, flagged(label, name), values[name]);
  });
}

export function givenOptions(parent) {
  return Object.fromEntries(Object.entries(valuesOf(parent)).filter(([, value]) => value !== null && value !== false));
}

export const asQuery = (options) => ({ ...options, column: linesOf(options.column) });
