// What to do with a site that has no survey yet.

import { h } from "../../lib/dom.js";
import { badge, hint } from "../../ui/blocks.js";
import { icon } from "../../ui/icons.js";

export function firstSteps(visit, floors, health, anyLocated) {
  const step = (page, iconName, title, detail, done) => {
    const text = h("span", {}, h("strong", {}, title, " ", done && badge("Done", "good")), h("small", {}, detail));
    return h("a", { class: "entry", href: visit.link(page) }, icon(iconName), text);
  };
  const hasPlan = floors.some(({ plan, outline }) => plan || outline);
  const [title, lead] = health.model
    ? ["The site answers", "Its map rests on the equipment alone. A few scans at known places make it better."]
    : ["Nothing is mapped yet", "Say where the hardware hangs, and the site gives positions with no survey."];
  return h(
    "section",
    { class: "first-steps card" },
    h("h2", {}, title),
    hint(lead),
    step("plans", "map", "1. Add a floor plan", "Optional. A home can do with the names of its rooms.", hasPlan),
    step(
      "equipment",
      "antenna",
      "2. Place the hardware",
      "Import a list, or drag each onto the plan.",
      health.equipment > 0,
    ),
    step("keys", "key", "3. Get a position", "Connect a phone by QR code, and it appears on the map.", anyLocated),
    step("survey", "pin", "4. Scan at ten spots", "The Survey page shows where they would help most.", false),
    step(
      "tags",
      "tag",
      "Follow tags, watches and iPhones",
      "If fixed receivers, such as ESP32s, listen for them.",
      false,
    ),
    step("data", "upload", "Import measurements", "If you have a survey, a phone's log or a CSI capture.", false),
  );
}
