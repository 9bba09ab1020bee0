// Whether the model still fits, and the button that makes a new one.

import { json } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { metres, number, percent, sentence } from "../../lib/format.js";
import { age } from "../../ui/age.js";
import { button, card, figures, hint, notice, row } from "../../ui/blocks.js";
import { field, form, select } from "../../ui/forms.js";

const METHODS = [
  ["auto", "Automatic: try them all, and keep the best"],
  ["mkmmd", "MK-MMD network"],
  ["htlcd", "HTL-CD"],
  ["jda", "JDA"],
  ["knn", "Nearest neighbours"],
];

export function fitness(health, active) {
  const reasons = health.drift.reasons.map((reason) => h("li", {}, sentence(reason)));
  const tone = health.needs_care ? "warn" : active ? "good" : "info";
  const { mean_m, zone_rate } = active?.held_out ?? {};
  return [
    figures({
      Model: active ? `v${active.version}` : "none",
      ...(mean_m == null && zone_rate != null
        ? { "Right zone": percent(zone_rate) }
        : { "Mean error": metres(mean_m, 2) }),
      "Reports since": number(health.new_reports),
    }),
    notice(tone, h("p", {}, health.advice), reasons.length > 0 && h("ul", {}, reasons)),
  ];
}

export async function calibrationControl(visit, pollMs, onFinished) {
  const progress = h("div", { class: "stack", role: "status" });
  let finished;
  const show = async ([job]) => {
    if (finished !== undefined && job?.finished) await onFinished();
    finished = job?.finished ?? null;
    fill(progress, job && jobState(job, cancel));
  };
  const cancel = (job) => json("POST", `admin/jobs/${job.id}/cancel`).then(lookAgain);
  const lookAgain = await visit.watch(() => visit.get("jobs", { kind: "calibration", limit: 1 }), show, pollMs);
  const submit = (body) => visit.send("POST", "calibrations", body, { unless_busy: true }).then(lookAgain);
  const help = "Automatic publishes only what is no worse. A named method is always published.";
  return card(
    "Calibrate",
    form({ action: "Calibrate now", submit }, field("Method", select("method", METHODS), help)),
    progress,
  );
}

function jobState(job, cancel) {
  if (job.status === "failed") return notice("bad", `The last calibration failed: ${job.detail}`);
  if (job.status === "cancelled") return hint("The last calibration was cancelled ", age(job.finished), ".");
  if (job.status === "succeeded")
    return hint(h("strong", {}, "Finished ", age(job.finished), ". "), sentence(job.detail));
  return [
    h("progress", { value: job.status === "running" ? job.progress : null, "aria-label": "Calibration" }),
    hint(h("strong", {}, `${sentence(job.reason)}. `), sentence(job.detail || "waiting for a worker")),
    row(button("Cancel", () => cancel(job), { kind: "quiet" })),
  ];
}
