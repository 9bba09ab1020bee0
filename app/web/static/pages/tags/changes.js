// Enrolling, changing and erasing a tag.

import { ApiError, orMissing, segment } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { confirmFirst } from "../../ui/dialog.js";
import { checkbox } from "../../ui/forms.js";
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
  const { addresses, learn, location, equipment, readers } = current;
  await visit.send("PUT", pathOf(device), { addresses, learn, location, equipment, readers, ...changes });
  toast(`Saved ${device}.`);
}

export async function askToErase(visit, { device, has_irk }, afterwards) {
  const { reports, warnings = [] } = await visit.preview("DELETE", pathOf(device));
  const consequence = [
    `Its addresses${has_irk ? ", its key" : ""} and its last position are deleted for good, and receivers' sightings of it are ignored from now on.`,
    reports
      ? `Its ${counted(reports, "report")} in the map ${reports === 1 ? "goes" : "go"} too.`
      : "It has no reports.",
    ...warnings,
  ];
  const submit = async ({ keep_reports }) => {
    const erased = await visit.send("DELETE", pathOf(device), undefined, { keep_reports });
    toast(
      keep_reports
        ? `Erased ${device}. Its reports stay.`
        : `Erased ${device} and ${counted(erased.reports, "report")}.`,
    );
    await afterwards();
  };
  confirmFirst(
    { title: `Erase ${device}?`, consequence: consequence.join(" "), action: "Erase", submit },
    ...(reports ? [checkbox("Keep its reports and the models, as after a survey", "keep_reports", false)] : []),
  );
}
