// What one calibration tried and found.

import { h } from "../../lib/dom.js";
import { counted, metres, moment, NOTHING, number, percent, sentence } from "../../lib/format.js";
import { badge, card, code, figures, hint, notice, row, stack } from "../../ui/blocks.js";
import { lineChart } from "../../ui/chart.js";
import { table, wholeTable } from "../../ui/table.js";
import { standing } from "./history.js";

const COMPARED_CANDIDATES = 2;
// The candidate under which a calibration records the model that was active when it began.
const PREDECESSOR = "active model";
const STATES = {
  new: ["New", "info"],
  gone: ["Gone", "bad"],
  moved: ["Moved", "warn"],
  travelling: ["Travelling", "warn"],
  alive: ["Unchanged", "good"],
};

export function modelDetails(visit, model) {
  const { record } = model;
  return [
    h(
      "header",
      { class: "row" },
      h("h2", { class: "large" }, `Model v${model.version}`),
      standing(model),
      hint(moment(model.created)),
    ),
    record.notes.map((note) => notice("info", note)),
    h(
      "div",
      { class: "columns" },
      stack(card("Error distribution", distribution(record)), card("Ignored devices", ignored(visit, record))),
      card("Candidates", candidates(model)),
    ),
    card("Transmitters", transmitters(record.transmitters)),
  ];
}

function distribution({ held_out: score, candidates: tried, method }) {
  if (!score && method === "equipment") return hint("It takes located reports to measure an error.");
  if (!score) return hint("There were too few visits to hold any out. Report from more places, or on another day.");
  const rates = { "Right floor": score.floor_rate, "Right zone": score.zone_rate };
  const summary = figures({
    ...(score.median_m != null && { Median: metres(score.median_m, 2), "90% within": metres(score.p90_m, 2) }),
    ...Object.fromEntries(
      Object.entries(rates)
        .filter(([, rate]) => rate != null)
        .map(([name, rate]) => [name, percent(rate)]),
    ),
  });
  const basis = hint(`On ${counted(score.count, "held-out report")}.`);
  if (!score.quantiles_m.length) return [summary, basis];

  // The very worst answer would squeeze all the others to the left.
  const curve = (name, { quantiles_m: all }) => ({
    name,
    points: all.map((error, at) => [error, at / (all.length - 1)]).slice(0, -1),
  });
  // The former model is scored on other reports, which it may have learned from.
  const others = tried
    .filter((each) => each.score?.quantiles_m.length && each.weight < 1 && each.name !== PREDECESSOR)
    .sort((a, b) => a.score.mean_m - b.score.mean_m);
  const compared = others.length > COMPARED_CANDIDATES ? [others[0], others.at(-1)] : others;
  const chart = lineChart("The share of held-out reports that lie within each distance");
  chart.show({
    series: [curve("This model", score), ...compared.map((each) => curve(each.name, each.score))],
    x: { format: (value) => `${value} m` },
    y: { max: 1, format: percent },
  });
  return [summary, chart.element, basis];
}

const nameOf = ({ name }) => (name === PREDECESSOR ? "The model that was active before" : name);

function candidates({ version, published, record }) {
  if (!record.candidates.length) return hint("This calibration compared nothing.");
  const alone = record.candidates.find((each) => each.weight === 1);
  const made = alone ?? { name: record.method.replaceAll("+", " + "), score: record.held_out };
  const errorOf = (each) => each.score?.mean_m ?? Infinity;
  const others = record.candidates.filter((each) => each !== made).sort((a, b) => errorOf(a) - errorOf(b) || 0);
  const tried = [made, ...others];
  const verdict = (each) => {
    if (each === made) return published ? badge(`Winner: v${version}`, "good") : badge(`v${version}, not published`);
    return !published && each.name === PREDECESSOR && badge("Winner: it stayed", "good");
  };
  const worst = Math.max(...tried.map(errorOf).filter(Number.isFinite));
  const result = ({ score }) => {
    if (score?.mean_m == null) return score?.zone_rate == null ? NOTHING : `${percent(score.zone_rate)} right`;
    return h(
      "span",
      { class: "measure" },
      metres(score.mean_m, 2),
      h("i", { style: { width: `${(score.mean_m / worst) * 4}rem` } }),
    );
  };
  return wholeTable(tried, {
    Candidate: (each) => [
      h("strong", {}, nameOf(each)),
      verdict(each),
      each.note && h("small", {}, sentence(each.note)),
    ],
    "Mean error": result,
    Share: (each) => (each.weight ? badge(percent(each.weight), "info") : NOTHING),
    Time: (each) => (each.seconds ? `${each.seconds.toFixed(1)} s` : NOTHING),
  });
}

function transmitters(all) {
  const inState = (state) => all.filter((each) => each.state === state);
  const counts = Object.entries(STATES)
    .filter(([state]) => inState(state).length)
    .map(([state, [name, tone]]) => badge(`${number(inState(state).length)} ${name.toLowerCase()}`, tone));
  const twins = new Set(all.map((each) => each.twin));
  const changed = Object.keys(STATES)
    .filter((state) => state !== "alive")
    .flatMap(inState)
    .filter((each) => each.twin || !twins.has(each.id));
  const columns = {
    Transmitter: (each) => code(each.id),
    State: (each) => badge(...STATES[each.state]),
    "Took over from": (each) => (each.twin ? code(each.twin) : NOTHING),
  };
  return [
    row(counts),
    changed.length
      ? table(changed, columns, { noun: "transmitter", pageSize: 10 })
      : hint("None has come, gone or moved."),
  ];
}

function ignored(visit, { ignored_devices: devices, ignored_reports: reports }) {
  const columns = { Device: (each) => h("strong", {}, each.device), Why: (each) => sentence(each.reason) };
  return [
    devices.length
      ? [
          table(devices, columns, { noun: "device", pageSize: 10 }),
          h("a", { href: visit.link("devices") }, "Erase a device"),
        ]
      : hint("None. A device is ignored when the places that it reports disagree with everyone else's."),
    reports > 0 && hint(`The place of ${counted(reports, "report")} was left out as wrong or too vague.`),
  ];
}
