// Enrolling, changing and erasing a tag.

import { ApiError, orMissing, segment } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { confirmLoss } from "../../ui/loss.js";
import { toast } from "../../ui/toast.js";

const pathOf = (device) => `tags/${segment(device)}`;

export async function enrol(visit, device, settings) {
  if (!device) throw new ApiError("give the tag a name first");
  // The service would replace it.
  if (await orMissing(visit.get(pathOf(device)))) throw new ApiError("a tag has that name already: choose another");
  await visit.send("PUT", pathOf(device), settings);
  toast(`Enrolled ${device}.`);
}

/** The service replaces all settings, so those that are not among the `changes` are sent as it has them now. */
export async function change(visit, device, changes) {
  const current = await orMissing(visit.get(pathOf(device)));
  if (!current) throw new ApiError("this tag has been erased meanwhile");
  const { addresses, learn, location, equipment, readers, away_after_s } = current;
  await visit.send("PUT", pathOf(device), { addresses, learn, location, equipment, readers, away_after_s, ...changes });
  toast(`Saved ${device}.`);
}

export function askToErase(visit, { device, has_irk }, afterwards) {
  return confirmLoss(visit, {
    title: `Erase ${device}?`,
    action: "Erase",
    path: pathOf(device),
    besides: `The tag's addresses${has_irk ? ", its key" : ""} and its last position are deleted for good, and receivers' sightings of it are ignored from now on.`,
    keeping: "Keep its reports and the models, as after a survey",
    done: ({ reports }) => `Erased ${device}, and ${reports ? counted(reports, "report") : "no report"}.`,
    afterwards,
  });
}
