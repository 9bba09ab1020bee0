// A site's settings, and deleting it. Each card is saved by itself, and sends only what was edited in it.

import { ApiError } from "../../lib/api.js";
import { showAgain } from "../../lib/route.js";
import { guardUnsaved } from "../../lib/unsaved.js";
import { button, card, hint, row, sheet, warning } from "../../ui/blocks.js";
import { confirmFirst, confirmIfCostly } from "../../ui/dialog.js";
import {
  checkbox,
  field,
  form,
  hasEdits,
  input,
  numberInput,
  showSaved,
  showStored,
  sideBySide,
} from "../../ui/forms.js";
import { showSiteName } from "../../ui/shell.js";
import { toast } from "../../ui/toast.js";

const POLL_MS = 3000;
const required = true;

export async function settingsPage(visit) {
  const parts = [];
  const markUnsaved = () => parts.forEach(({ fields, mark }) => (mark.hidden = !hasEdits(fields)));

  /** `changesOf(edits)` gives the body of the request. */
  const part = (title, changesOf, ...controls) => {
    const submit = async (values, edits) => {
      if (!hasEdits(fields)) return toast(`Nothing under “${title}” has changed.`);
      const changes = await changesOf(edits);
      const save = async () => {
        showSaved(fields, values, flat(await visit.send("PATCH", "", changes)));
        markUnsaved();
        toast(`“${title}” is saved.`);
        await lookAgain();
      };
      const { warnings } = await visit.preview("PATCH", "", changes);
      return confirmIfCostly({ title: "Save these settings?", warnings, action: "Save anyway", submit: save });
    };
    const mark = warning("Not saved yet");
    const fields = form({ action: "Save", submit, others: mark }, controls);
    fields.addEventListener("input", markUnsaved);
    parts.push({ fields, mark });
    return card(title, fields);
  };
  const asEdited = (edits) => edits;
  const setting = (label, name, attributes, help) => field(label, numberInput(name, attributes), help);
  const within = (limit) => ({ min: -limit, max: limit });
  const page = sheet(
    "Settings",
    `The site's id in the API is ${visit.site.id}.`,
    part(
      "Site",
      asEdited,
      sideBySide(
        field("Name", input("name")),
        setting("Cell size, m", "cell_size_m", { required }, "A new size retrains from nothing."),
      ),
    ),
    part(
      "Origin on the Earth",
      async (edits) => ({ origin: editedOrigin((await visit.get("")).origin, edits) }),
      hint("Where x = 0, y = 0 lies. With it, answers have a latitude and longitude, and reports may give them."),
      sideBySide(
        setting("Latitude", "lat", within(90)),
        setting("Longitude", "lon", within(180)),
        setting("Rotation, °", "rotation_deg", within(360), "The bearing of the plan's top."),
      ),
    ),
    part(
      "Calibration",
      asEdited,
      checkbox("Calibrate by itself when the building changes or the map grows", "auto_calibrate"),
      sideBySide(
        setting("And otherwise every, s", "calibration_interval_s", { required, min: 1 }),
        setting("Models to keep", "keep_models", { required, min: 1, step: 1 }),
      ),
    ),
    part(
      "Keeping reports",
      asEdited,
      hint(
        "Older reports are deleted for good, but for each cell's latest. Leave a field blank to keep them for ever.",
      ),
      sideBySide(
        setting("Days, without a place", "keep_unlabelled_days"),
        setting("Days, with a place", "keep_labelled_days"),
      ),
    ),
    part(
      "Following devices",
      asEdited,
      sideBySide(
        setting("Days of history", "keep_history_days", { required, min: 0 }, "Where each device was. 0 keeps none."),
        setting(
          "Days of occupancy",
          "keep_occupancy_days",
          { required, min: 0 },
          "How many were in each zone. 0 keeps none.",
        ),
        setting("Away after, s", "away_after_s", {}, "Of silence. Blank goes by each device's own pace."),
      ),
    ),
    card(
      "Delete this site",
      hint("Its reports, walks, plans, models and keys go with it."),
      row(button("Delete site…", () => remove(visit), { kind: "danger" })),
    ),
  );
  const show = (site) => {
    showStored(page, flat(site));
    showSiteName(site);
    markUnsaved();
  };
  const lookAgain = await visit.watch(() => visit.get(""), show, POLL_MS);
  guardUnsaved(visit, () => hasEdits(page));
  return page;
}

const flat = (site) => ({ ...site, lat: null, lon: null, rotation_deg: null, ...site.origin });

function editedOrigin(stored, edits) {
  const { lat, lon, rotation_deg } = { ...stored, ...edits };
  if ((lat == null) !== (lon == null)) throw new ApiError("give both a latitude and a longitude, or neither");
  if (lat != null) return { lat, lon, rotation_deg: rotation_deg ?? 0 };
  if (edits.rotation_deg != null) throw new ApiError("a rotation needs an origin: give its latitude and longitude too");
  return null;
}

async function remove(visit) {
  const { id } = visit.site;
  const { warnings } = await visit.preview("DELETE", "");
  const submit = async ({ typed }) => {
    if (typed !== id) throw new ApiError("that is not this site's id");
    await visit.send("DELETE", "");
    showAgain();
  };
  const consequence = [...warnings, "To be able to rebuild it, first use “Download everything” under Data."].join(" ");
  confirmFirst(
    { title: `Delete ${id}?`, consequence, action: "Delete site", submit },
    field(`Type ${id} to confirm`, input("typed", { required })),
  );
}
