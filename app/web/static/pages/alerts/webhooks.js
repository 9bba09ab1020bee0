// What a webhook can be told of, and changing, switching and deleting one.

import { ApiError } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { confirmFirst, confirmIfCostly } from "../../ui/dialog.js";
import { toast } from "../../ui/toast.js";

export const TYPES = {
  enter: "A device enters a zone",
  leave: "A device leaves a zone",
  away: "A device falls silent",
  back: "A device is back, or new",
  crowded: "A zone is crowded",
  drift: "The map has drifted",
  silent_receiver: "A receiver falls silent",
  failed_calibration: "A calibration fails",
};

export const labelOf = (hook) => hook.name ?? `Webhook ${hook.id}`;

async function current(visit, { id }) {
  const hook = (await visit.get("webhooks")).find((each) => each.id === id);
  if (!hook) throw new ApiError("this webhook has been deleted meanwhile");
  return hook;
}

/** The service replaces all settings, so `changed(settings)` starts from those that it has now. */
export async function change(visit, hook, changed) {
  const { id, created, waiting, ...settings } = await current(visit, hook);
  await visit.send("PUT", `webhooks/${id}`, changed(settings));
}

const lossOf = ({ waiting }) =>
  waiting ? [`It has ${counted(waiting, "alert")} waiting, which will never be sent.`] : [];

export async function switchTo(visit, hook, enabled, afterwards) {
  const submit = async () => {
    await change(visit, hook, (settings) => ({ ...settings, enabled }));
    toast(`${labelOf(hook)} is ${enabled ? "on" : "off"}.`);
    await afterwards();
  };
  const warnings = enabled ? [] : lossOf(await current(visit, hook));
  await confirmIfCostly({ title: `Switch ${labelOf(hook)} off?`, warnings, action: "Switch off", submit });
}

export async function askToDelete(visit, hook, afterwards) {
  const submit = async () => {
    await visit.send("DELETE", `webhooks/${hook.id}`);
    toast(`Deleted ${labelOf(hook)}.`);
    await afterwards();
  };
  const consequence = ["Its secret and its list of deliveries go with it.", ...lossOf(await current(visit, hook))].join(
    " ",
  );
  confirmFirst({ title: `Delete ${labelOf(hook)}?`, consequence, action: "Delete", submit });
}
