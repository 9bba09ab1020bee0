// Every version of a site's model.

import { h } from "../../lib/dom.js";
import { metres, moment, number } from "../../lib/format.js";
import { badge, button, hint, row } from "../../ui/blocks.js";
import { lineChart } from "../../ui/chart.js";
import { table } from "../../ui/table.js";

// The candidate under which a calibration records how the first survey alone would have done.
const NEVER_UPDATED = "knn, never updated";

export function errorOverTime(models) {
  const line = (name, errorOf) => ({
    name,
    points: models.map((model) => [model.version, errorOf(model)]).filter(([, error]) => error != null),
  });
  const series = [
    line("Each calibration", (model) => model.held_out?.mean_m),
    line("First survey, never updated", (model) => model.candidates[NEVER_UPDATED]),
  ].filter(({ points }) => points.length);
  if (!series.some(({ points }) => points.length > 1)) {
    return hint("After a second calibration with located reports, this compares the error with never updating.");
  }
  const chart = lineChart("Mean held-out error of each version. The table of versions has the figures.");
  const x = { min: models.at(-1).version, max: models[0].version, step: 1, format: (version) => `v${version}` };
  chart.show({ series, dots: true, x, y: { format: (value) => `${value} m` } });
  return [
    chart.element,
    hint("Mean error on held-out reports. Never updating is nearest neighbours on the first survey alone."),
  ];
}

/** It is given the models with `show`, each of which says whether it `isChosen`, or `isOlder` than the active one. */
export function versionTable(inspect, activate) {
  const action = (text, version, act) =>
    button(text, () => act(version), { kind: "quiet", label: `${text}: v${version}` });
  const columns = {
    Version: (model) => [h("strong", {}, `v${model.version}`), standing(model)],
    Made: (model) => moment(model.created),
    Method: (model) => model.method.replaceAll("+", " + "),
    Reports: (model) => number(model.reports),
    "Mean error": (model) => metres(model.held_out?.mean_m, 2),
    "Never updated": (model) => metres(model.candidates[NEVER_UPDATED], 2),
    "": ({ version, active, isChosen, isOlder }) =>
      row(
        !isChosen && action("Inspect", version, inspect),
        !active && action(isOlder ? "Roll back" : "Activate", version, activate),
      ),
  };
  return table([], columns, { noun: "version", texts: ({ version, method }) => [`v${version}`, method] });
}

export function standing(model) {
  return model.active ? badge("Active", "good") : !model.published && badge("Not published");
}
