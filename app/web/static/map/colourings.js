// The ways to colour cells. Each gives `{ title, cells, ramp, labels, classOf }`, with five classes from low to high.

import { roundStep } from "../lib/format.js";
import { NO_CLASS, squareKey } from "./cells.js";

const DAY_MS = 86_400_000;
const AGE_LIMITS_DAYS = [1, 7, 30, 180];
const STRENGTH_LIMITS_DBM = [-80, -70, -60, -50];
// The likeliest cells that together hold this much of the probability.
const CLOUD_SHARES = [0.99, 0.95, 0.9, 0.68, 0.5];

export const NO_CELLS = { cells: [], ramp: "plenty" };

export const byCoverage = (cells) => byCount(cells, (cell) => cell.reports, "Reports in a cell");

/** For counts of one or more. */
export function byCount(cells, countOf, title) {
  const unit = Math.max(1, roundStep(quantile(cells.map(countOf), 0.9) / 20));
  const limits = [2, 5, 10, 20].map((each) => each * unit);
  const labels = [1, ...limits].map((each, index) => (index || unit > 1 ? `${each}+` : "1"));
  return { ...classed(cells, limits, countOf), labels, title, ramp: "plenty" };
}

export function byAge(cells) {
  const newest = cells.reduce((time, cell) => Math.max(time, Date.parse(cell.updated)), -Infinity);
  const ageDays = (cell) => (newest - Date.parse(cell.updated)) / DAY_MS;
  return { ...classed(cells, AGE_LIMITS_DAYS, ageDays), title: "Days older than the newest report", ramp: "trouble" };
}

export function byError(cells, placeErrors, sizeM) {
  const errors = new Map(placeErrors.map((each) => [squareKey(each, sizeM), each.error_m]));
  const step = roundStep(quantile([...errors.values()], 0.9) / 5);
  const limits = [1, 2, 3, 4].map((each) => Number((each * step).toPrecision(2)));
  const errorOf = (cell) => errors.get(squareKey(cell, sizeM));
  return { ...classed(cells, limits, errorOf), title: "Held-out error, m", ramp: "trouble", absent: "untested" };
}

/** Each cell's fingerprint holds only the transmitter that was asked for. */
export function byStrength(cells) {
  const dbmOf = ({ fingerprint }) => Object.values({ ...fingerprint?.ble, ...fingerprint?.wifi })[0];
  return { ...classed(cells, STRENGTH_LIMITS_DBM, dbmOf), title: "Strength, dBm", ramp: "plenty", absent: "unheard" };
}

/**
 * `likely` are an answer's cells, the likeliest first. Equally likely cells take the class of the last of them: a model
 * spreads a little doubt evenly over the whole floor, and a cut through that would pick cells by their numbers.
 */
export function byProbability(likely) {
  let held = 0;
  const ranks = new Map();
  for (const { probability } of likely) {
    ranks.set(
      probability,
      CLOUD_SHARES.findLastIndex((share) => held < share),
    );
    held += probability;
  }
  const cells = likely.map((cell) => ({ ...cell, rank: ranks.get(cell.probability) }));
  return {
    title: "Cells that hold this much probability",
    cells: cells.filter((cell) => cell.rank !== NO_CLASS),
    ramp: "plenty",
    labels: CLOUD_SHARES.map((share) => `${Math.round(share * 100)}%`),
    classOf: (cell) => cell.rank,
  };
}

function classed(cells, limits, measure) {
  const classOf = (cell) => {
    const value = measure(cell);
    return value == null ? NO_CLASS : limits.filter((limit) => value >= limit).length;
  };
  return { cells, classOf, measure, labels: [`< ${limits[0]}`, ...limits.map((limit) => `${limit}+`)] };
}

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.floor(values.length * share)] || 1;
}
