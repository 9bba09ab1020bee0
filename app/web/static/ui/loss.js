// Asking before reports are deleted, with how much will go.

import { counted, number } from "../lib/format.js";
import { notice } from "./blocks.js";
import { confirmFirst } from "./dialog.js";
import { toast } from "./toast.js";

const DONE = { Delete: "Deleted", Erase: "Erased" };

const amount = ({ reports, walks }) => counted(reports, "report") + (walks ? ` and ${counted(walks, "walk")}` : "");

/**
 * Shows the dry run of a DELETE of `path` with `query`, and carries it out if the operator agrees.
 * `besides` says what else goes. The values of any `fields` join the query.
 */
export async function confirmLoss(
  visit,
  { title, action = "Delete", path, query, besides, fields = () => [], afterwards },
) {
  const [loss, site] = await Promise.all([visit.preview("DELETE", path, undefined, query), visit.get("")]);
  const share = loss.reports > 0 ? `, of the site's ${number(site.reports)}` : "";
  const submit = async (values) => {
    toast(`${DONE[action]} ${amount(await visit.send("DELETE", path, undefined, { ...query, ...values }))}.`);
    await afterwards();
  };
  confirmFirst(
    { title, consequence: `${amount(loss)} will be deleted for good${share}. ${besides ?? ""}`, action, submit },
    loss.warnings?.map((warning) => notice("warn", warning)),
    fields(loss),
  );
}
