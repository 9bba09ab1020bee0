// The chart of one zone or of the whole site, with the figures of the same time.

import { ApiError } from "../../lib/api.js";
import { now } from "../../lib/connection.js";
import { fill, h } from "../../lib/dom.js";
import { counted, moment, NOTHING, number, roundStep } from "../../lib/format.js";
import {
  DAY_MS,
  dayAndMonth,
  HOUR_MS,
  hourAndMinute,
  lasting,
  midnight,
  MINUTE_MS,
  spanQuery,
} from "../../lib/times.js";
import { figures, hint, iconButton, linkButton, notice, stack } from "../../ui/blocks.js";
import { lineChart } from "../../ui/chart.js";
import { segments } from "../../ui/forms.js";

const POLL_MS = 10_000;
const PERIODS = {
  "3 hours": { length: 3 * HOUR_MS, step: 5 * MINUTE_MS },
  Day: { length: DAY_MS, step: 15 * MINUTE_MS },
  Week: { length: 7 * DAY_MS, step: HOUR_MS },
  Month: { length: 30 * DAY_MS, step: DAY_MS },
};
// The service keeps steps of less than an hour for 35 days.
const SHORT_STEPS_MS = 34 * DAY_MS;
const TICK_HOURS = [0.5, 1, 2, 3, 6, 12, 24];

// Each gives its lines from the service's counts.
const MEASURES = {
  Devices: (counts) => ({ "Mean in": counts.mean, "Peak in": counts.peak }),
  Visits: (counts) => ({ "Visits that began in": counts.visits }),
  "Dwell time": (counts) => ({ "Mean minutes of the visits that ended in": counts.dwell_s.map((s) => s && s / 60) }),
};

/** `anyZone()` names one of the site's zones, if it has any. */
export function seriesStrip(visit, anyZone) {
  const isNew = now() - Date.parse(visit.site.created) < PERIODS["3 hours"].length;
  let [zone, period, back, measure, shown, loads] = [null, isNew ? "3 hours" : "Day", 0, "Devices", null, 0];
  const [title, dates, totals] = [h("h2"), h("small"), stack()];
  const chart = lineChart("Occupancy over time. The figures beside it sum it up.");

  const draw = () => {
    chart.element.style.visibility = shown ? "" : "hidden";
    chart.element.classList.toggle("scattered", measure === "Dwell time");
    if (shown) chart.show(plotted(shown, measure));
  };
  const blank = (message) => {
    shown = null;
    fill(totals, message);
    draw();
  };
  const load = async () => {
    const own = ++loads;
    const span = spanOf(PERIODS[period], back, visit.site.keep_occupancy_days);
    dates.textContent = span.since < span.until ? `${moment(span.since)} – ${back ? moment(span.until) : "now"}` : "";
    [earlier.ariaDisabled, later.ariaDisabled] = [span.isOldest, back === 0];
    if (!visit.site.keep_occupancy_days) {
      return blank(
        notice("info", "This site keeps no counts of the past.", linkButton("Open settings", visit.link("settings"))),
      );
    }
    if (span.since >= span.until)
      return blank(hint(`Counts are kept for ${counted(visit.site.keep_occupancy_days, "day")}.`));
    const read = async (step) => {
      // Without a zone, the answer would hold every zone's series beside the site's.
      const query = { ...spanQuery(span), step_s: step / 1000, zone: zone ?? anyZone() };
      const series = await visit.get("occupancy/series", query);
      return zone ? Object.values(series.zones)[0] : series.site;
    };
    try {
      const [counts, whole] = await Promise.all([read(span.step), read(span.until - span.since)]);
      if (own !== loads) return;
      shown = { ...span, counts };
      fill(totals, summary(whole));
      draw();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // In an outage the page says how old the chart is.
      if (own === loads && (!shown || error.isRefusal)) blank(notice("bad", error.message));
    }
  };
  const loadAnew = () => {
    blank(hint("Loading…"));
    return load();
  };
  const turn = (by) => (event) => {
    if (event.currentTarget.ariaDisabled === "true") return;
    back += by;
    return loadAnew();
  };
  const [earlier, later] = [iconButton("back", "Earlier", turn(1)), iconButton("on", "Later", turn(-1))];
  const named = (choices) => Object.keys(choices).map((name) => [name, name]);
  const periods = segments("Period", named(PERIODS), period, (chosen) => {
    [period, back] = [chosen, 0];
    return loadAnew();
  });
  const measures = segments("Measure", named(MEASURES), measure, (chosen) => {
    measure = chosen;
    draw();
  });
  visit.repeat(() => document.hidden || load(), POLL_MS);
  return {
    element: h(
      "section",
      { class: "series-strip" },
      h("header", {}, title, dates),
      h("div", { class: "row" }, measures, h("div", { class: "row" }, periods, earlier, later)),
      totals,
      chart.element,
    ),

    /** Null is the whole site. */
    showZone(name) {
      zone = name;
      title.textContent = name ?? "The whole site";
      return loadAnew();
    },
  };
}

/** It begins and ends at whole hours, as the service's sums do. What is no longer kept is left out. */
function spanOf({ length, step }, back, keptDays) {
  const nextHour = (time) => Math.ceil(time / HOUR_MS) * HOUR_MS;
  const until = nextHour(step === DAY_MS ? midnight(now(), 1) : now()) - back * length;
  const [keptSince, unit] = [now() - keptDays * DAY_MS, Math.max(step, HOUR_MS)];
  const since = until - Math.min(length, Math.max(back ? 0 : 1, Math.floor((until - keptSince) / unit)) * unit);
  return { since, until, step: now() - since > SHORT_STEPS_MS ? unit : step, isOldest: since - unit < keptSince };
}

function summary({ mean: [mean], peak: [peak], visits: [visits], dwell_s: [dwell] }) {
  return figures({
    Mean: mean > 0 && mean < 0.05 ? "< 0.1" : mean.toFixed(1),
    Peak: number(peak),
    Visits: number(visits),
    "Mean dwell": dwell == null ? NOTHING : lasting(1000 * dwell),
  });
}

/** x is in hours after the first day's midnight. Each value stands at its step's start. */
function plotted({ since, until, step, counts }, measure) {
  const origin = midnight(since);
  const hoursOf = (time) => (time - origin) / HOUR_MS;
  const begun = Math.ceil((now() - since) / step);
  const series = Object.entries(MEASURES[measure](counts)).map(([name, values]) => ({
    name: `${name} ${step === DAY_MS ? "a day" : lasting(step)}`,
    points: values
      .slice(0, begun)
      .map((value, index) => [hoursOf(since + index * step), value])
      .filter(([, value]) => value != null),
  }));
  const isLong = until - since > DAY_MS;
  const x = {
    min: hoursOf(since),
    max: hoursOf(until),
    step: isLong ? 24 : 0,
    round: (hours) => TICK_HOURS.find((each) => each >= hours) ?? 24 * roundStep(hours / 24),
    // Noon has the right date even after the clocks have changed.
    format: (hours) =>
      isLong ? dayAndMonth(origin + (hours + 12) * HOUR_MS) : hourAndMinute(origin + hours * HOUR_MS),
  };
  const isDwell = measure === "Dwell time";
  return { series, x, y: { format: number, step: isDwell ? 0 : 1 }, dots: isDwell || series[0].points.length === 1 };
}
