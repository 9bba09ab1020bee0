// The demo's button, and the true error that only a simulation can know.

import { json } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { metres, percent, sentence } from "../../lib/format.js";
import { link } from "../../lib/route.js";
import { button, hint, notice } from "../../ui/blocks.js";
import { lineChart } from "../../ui/chart.js";

const POLL_MS = 1000;
const MIN_SHOWN_S = 60;
const MAX_SHOWN_S = 300;
const SMOOTHED_STEPS = 4;

export async function demoStrip(visit) {
  const ask = (path, query) => json("GET", `admin/${path}`, { query, signal: visit.signal });
  const { site, tag_site } = await ask("demo");
  if (site !== visit.site.id) {
    return h(
      "section",
      { class: "demo" },
      visit.site.id === tag_site &&
        hint(
          "Simulated receivers hear these simulated tags. Nobody surveyed: the map rests on the receivers' places. One more tag lies in each room, which you can ",
          h("a", { href: visit.link("tags") }, "listen for and enrol"),
          ".",
        ),
      hint("The demo's button is on ", h("a", { href: link(site, "map") }, "the simulated office"), "."),
    );
  }
  const chart = lineChart("The true error over time, with and without calibration");
  const status = h("p", { class: "story", role: "status" });
  const read = () =>
    Promise.all([ask("demo"), visit.get("jobs", { kind: "calibration", limit: 1 }), visit.get("health")]);
  const show = ([demo, [job], health]) => {
    chart.show(errorLines(demo));
    const [headline, detail] = story(demo, job, health);
    if (status.textContent !== headline + detail) fill(status, h("strong", {}, headline), detail);
  };
  const lookAgain = await visit.watch(read, show, POLL_MS);
  const replace = () => json("POST", "admin/demo/replacements").then(lookAgain);
  return h(
    "section",
    { class: "demo", "aria-label": "Demo" },
    h(
      "div",
      { class: "stack" },
      status,
      button("Replace half of the access points", replace, { kind: "primary" }),
      h("a", { href: link(tag_site, "map") }, "Or see simulated tags"),
    ),
    chart.element,
  );
}

/** On a site of the demo that has no tags, the way to the one that has. */
export async function wayToDemoTags(visit, page) {
  const { tag_site } = await json("GET", "admin/demo", { signal: visit.signal });
  const anchor = h("a", { href: link(tag_site, page) }, "a site of their own");
  return (
    tag_site !== visit.site.id && notice("info", h("p", {}, "The simulated tags and receivers have ", anchor, "."))
  );
}

/** A headline and a sentence. */
export function story({ errors, replaced_at_s }, job, health) {
  if (!errors.length) return ["Training the first model…", "The simulated people set off when it is ready."];
  const replacedAt = replaced_at_s.at(-1);
  const [modelThen, modelNow] = [errors.findLast((each) => each.elapsed_s <= replacedAt), errors.at(-1)].map(
    (each) => each?.model,
  );
  if (job?.status === "running" || job?.status === "queued") {
    const how = job.asked_by === "schedule" ? "Recalibrating by itself" : "Calibrating";
    return [`${how}: ${percent(job.progress)}`, `${sentence(job.reason)}. ${sentence(job.detail)}`];
  }
  if (health.drifting) return ["The service has noticed", `${sentence(health.drift.reasons[0])}.`];
  if (replacedAt == null)
    return ["Now break it", "Everything here is simulated. Swap one wing's hardware, and tell the service nothing."];
  if (modelThen === modelNow) return ["The access points are replaced", "The service has not been told."];
  return [
    `Model v${modelNow} has taken over`,
    "It learned from the simulated phones' and robots' scans, with no new survey.",
  ];
}

function errorLines({ errors, replaced_at_s }) {
  const now = errors.at(-1)?.elapsed_s ?? 0;
  const recent = errors.filter((each) => each.elapsed_s >= now - MAX_SHOWN_S);
  const start = recent[0]?.elapsed_s ?? 0;
  const line = (name, field) => {
    const points = recent.map((each, index) => {
      const steps = recent.slice(Math.max(0, index + 1 - SMOOTHED_STEPS), index + 1);
      return [each.elapsed_s, steps.reduce((sum, step) => sum + step[field], 0) / steps.length];
    });
    return { name: `${name} ${metres(points.at(-1)?.[1])}`, points };
  };
  const newModels = recent.filter((each, index) => index && each.model !== recent[index - 1].model);
  return {
    series: [line("True error", "error_m"), line("Never updated", "never_updated_m")],
    marks: [
      ...replaced_at_s.filter((x) => x >= start && x <= now).map((x) => ({ x, text: "replaced" })),
      ...newModels.map((each) => ({ x: each.elapsed_s, text: `v${each.model}` })),
    ],
    x: { min: start, max: Math.max(now, start + MIN_SHOWN_S), format: (seconds) => `${seconds} s` },
    y: { format: (value) => `${value} m` },
  };
}
