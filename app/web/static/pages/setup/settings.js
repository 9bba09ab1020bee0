// A site's settings, and deleting it.

import { ApiError } from "../../lib/api.js";
import { showAgain } from "../../lib/route.js";
import { button, card, hint, row, sheet } from "../../ui/blocks.js";
import { confirmFirst, confirmIfCostly } from "../../ui/dialog.js";
import { checkbox, field, form, input, numberInput, sideBySide } from "../../ui/forms.js";
import { toast } from "../../ui/toast.js";

export function settingsPage(visit) {
  const { site } = visit;
  const save = async (changes, afterwards) => {
    const { warnings } = await visit.preview("PATCH", "", changes);
    const submit = async () => {
      await visit.send("PATCH", "", changes);
      toast("The settings are saved.");
      afterwards?.();
    };
    await confirmIfCostly({ title: "Save these settings?", warnings, action: "Save anyway", submit });
  };
  const part = (title, submit, ...fields) => card(title, form({ action: "Save", submit }, fields));
  const setting = (label, name, attributes, help) =>
    field(label, numberInput(name, { value: site[name], ...attributes }), help);
  const ofOrigin = (label, name, limit, help) =>
    field(label, numberInput(name, { value: site.origin?.[name], min: -limit, max: limit }), help);
  const saveOrigin = ({ lat, lon, rotation_deg }) => {
    if ((lat == null) !== (lon == null)) throw new ApiError("give both a latitude and a longitude, or neither");
    return save({ origin: lat == null ? null : { lat, lon, rotation_deg: rotation_deg ?? 0 } });
  };
  const required = true;
  return sheet(
    "Settings",
    `The site's id in the API is ${site.id}.`,
    part(
      "Site",
      (changes) => save(changes, showAgain),
      sideBySide(
        field("Name", input("name", { value: site.name })),
        setting("Cell size, m", "cell_size_m", { required }, "A new size retrains from nothing."),
      ),
    ),
    part(
      "Origin on the Earth",
      saveOrigin,
      hint("Where x = 0, y = 0 lies. With it, answers have a latitude and longitude, and reports may give them."),
      sideBySide(
        ofOrigin("Latitude", "lat", 90),
        ofOrigin("Longitude", "lon", 180),
        ofOrigin("Rotation, °", "rotation_deg", 360, "The bearing of the plan's top."),
      ),
    ),
    part(
      "Calibration",
      save,
      checkbox("Calibrate by itself when the building changes or the map grows", "auto_calibrate", site.auto_calibrate),
      sideBySide(
        setting("And otherwise every, s", "calibration_interval_s", { required, min: 1 }),
        setting("Models to keep", "keep_models", { required, min: 1, step: 1 }),
      ),
    ),
    part(
      "Keeping reports",
      save,
      hint("Older reports are deleted for good. Leave a field blank to keep them for ever."),
      sideBySide(
        setting("Days, without a place", "keep_unlabelled_days"),
        setting("Days, with a place", "keep_labelled_days"),
      ),
    ),
    card(
      "Delete this site",
      hint("Its reports, walks, plans, models and keys go with it."),
      row(button("Delete site…", () => remove(visit), { kind: "danger" })),
    ),
  );
}

function remove(visit) {
  const { id } = visit.site;
  const submit = async ({ typed }) => {
    if (typed !== id) throw new ApiError("that is not this site's id");
    await visit.send("DELETE", "");
    showAgain();
  };
  const consequence = "This cannot be undone. Export its data first if you may want it again.";
  confirmFirst(
    { title: `Delete ${id}?`, consequence, action: "Delete site", submit },
    field(`Type ${id} to confirm`, input("typed", { required: true })),
  );
}
