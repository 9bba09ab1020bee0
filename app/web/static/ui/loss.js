// Asking before reports are deleted, with how much will go.

import { ApiError } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { notice } from "./blocks.js";
import { confirmFirst } from "./dialog.js";
import { checkbox } from "./forms.js";
import { toast } from "./toast.js";

// Of the reports that have a place. The service's first warning then says what that means.
const GRAVE_SHARE = 0.5;
const DONE = { Delete: "Deleted", Erase: "Erased" };

const amount = ({ reports, walks }) => counted(reports, "report") + (walks ? ` and ${counted(walks, "walk")}` : "");

/**
 * Shows the dry run of a DELETE of `path` with `query`, and carries it out if the operator agrees.
 * `besides` says what else goes, `done(erasure)` words the outcome, and `keeping` labels a box that spares the reports.
 */
export async function confirmLoss(
  visit,
  { title, action = "Delete", path, query, besides, keeping, done, afterwards },
) {
  const [loss, site] = await Promise.all([visit.preview("DELETE", path, undefined, query), visit.get("")]);
  const isGrave = loss.survey_share >= GRAVE_SHARE;
  const submit = async ({ understood, keep_reports }) => {
    if (isGrave && !understood && !keep_reports) throw new ApiError("tick the box if the map is really to go");
    const erasure = await visit.send("DELETE", path, undefined, { ...query, keep_reports });
    toast(done?.(erasure) ?? `${DONE[action]} ${amount(erasure)}.`);
    await afterwards();
  };
  const counts =
    loss.reports || loss.walks
      ? `${amount(loss)} will be deleted for good. The site has ${counted(site.reports, "report")} in all.`
      : "No report will be deleted.";
  confirmFirst(
    { title, consequence: [counts, besides].join(" "), action, submit },
    loss.warnings?.map((warning, index) => notice(isGrave && index === 0 ? "bad" : "warn", warning)),
    keeping && loss.reports > 0 && checkbox(keeping, "keep_reports"),
    isGrave && checkbox("I understand that this destroys the map", "understood"),
  );
}
