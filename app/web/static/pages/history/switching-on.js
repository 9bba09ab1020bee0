// What the History page shows while the site keeps none.

import { h } from "../../lib/dom.js";
import { showAgain } from "../../lib/route.js";
import { card, hint, sheet } from "../../ui/blocks.js";
import { field, form, numberInput } from "../../ui/forms.js";

const USUAL_DAYS = 30;

export function switchingOn(visit) {
  const submit = async ({ keep_history_days }) => {
    // Fewer days than another admin has just set would delete their history.
    if (!(await visit.get("")).keep_history_days) await visit.send("PATCH", "", { keep_history_days });
    showAgain();
  };
  const days = numberInput("keep_history_days", { required: true, min: 1, value: USUAL_DAYS });
  return sheet(
    "History",
    "Where each device has been, and who was in a zone at a given time.",
    card(
      "History is off",
      h("p", {}, "This site keeps no trails. Once it is on, every named device and tag leaves one from then on."),
      hint(
        "A trail tells where a person has been, so let people know. Only admins can read it, and erasing a device deletes it.",
      ),
      form(
        { action: "Switch history on", submit },
        h(
          "div",
          { class: "filters" },
          field("Days to keep", days, "Older history is deleted. Settings can change this, or switch it off."),
        ),
      ),
    ),
  );
}
