// The dialog for one tag. It holds what the operator types, and no refresh of the page reaches it.

import { ApiError, json } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { place } from "../../lib/format.js";
import { button, folded, hint, notice } from "../../ui/blocks.js";
import { dialog } from "../../ui/dialog.js";
import { checkbox, field, form, hasEdits, input, numberInput, select, sideBySide, textArea } from "../../ui/forms.js";
import { change, enrol } from "./changes.js";

const UUID_PATTERN = String.raw`\s*[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\s*`;
const BEACON_NUMBER = { min: 0, max: 65_535, step: 1 };

/** With `isNew`, `tag` is only what is known so far. `advice` stands above the fields. */
export async function editTag(visit, tag, { isNew = false, advice, afterwards }) {
  const [allKeys, receivers] = await Promise.all([
    json("GET", "admin/keys", { signal: visit.signal }),
    visit.get("receivers"),
  ]);
  const keys = allKeys.filter((key) => key.site === visit.site.id && key.role !== "admin");
  const parts = [
    addressPart(tag),
    keyPart(tag),
    learningPart(tag),
    placePart(tag, receivers),
    awayPart(tag),
    readersPart(tag, keys),
  ];
  const name = input("device", { required: true, maxlength: 128, value: tag.device });

  dialog(isNew ? "Add a tag" : `Edit ${tag.device}`, (close) => {
    const submit = async (values) => {
      const edited = parts.filter((part) => isNew || hasEdits(part.element));
      const settings = Object.assign({}, ...edited.map((part) => part.read(values)));
      await (isNew ? enrol(visit, values.device, settings) : change(visit, tag.device, settings));
      close();
      await afterwards();
    };
    return form(
      { action: isNew ? "Enrol" : "Save", submit, others: button("Cancel", close) },
      advice && notice("warn", advice),
      isNew && field("Name", name),
      parts.map((part) => part.element),
    );
  });
}

// Each part has an `element`, and `read(values)`, which gives its share of the settings.

const group = (...fields) => h("div", { class: "stack" }, fields);
const foldedUnless = (open, ...content) => Object.assign(folded(...content), { open: Boolean(open) });

function addressPart({ addresses = [] }) {
  const element = group(
    field(
      "Addresses",
      textArea("addresses", { rows: 2 }, addresses.join("\n")),
      "MAC addresses or ids, one to a line.",
    ),
    folded(
      "Add an iBeacon",
      field("UUID", input("uuid", { pattern: UUID_PATTERN, title: "32 hex digits" })),
      h(
        "div",
        { class: "fields short" },
        field("Major", numberInput("major", BEACON_NUMBER)),
        field("Minor", numberInput("minor", BEACON_NUMBER)),
      ),
    ),
  );
  const read = ({ addresses: text, ...values }) => {
    const lines = (text ?? "").split("\n").flatMap((line) => (addresses.includes(line) ? line : line.split(/[,;]/)));
    return { addresses: [...lines.map((line) => line.trim()), beaconName(values)].filter(Boolean) };
  };
  return { element, read };
}

function beaconName({ uuid, major, minor }) {
  const missing = [uuid, major, minor].filter((each) => each == null).length;
  if (missing === 3) return null;
  if (missing) throw new ApiError("an iBeacon needs its UUID, major and minor");
  const dashed = uuid.replaceAll("-", "").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  return `ibeacon:${dashed.toLowerCase()}-${major}-${minor}`;
}

function keyPart({ has_irk }) {
  const help = has_irk
    ? "It has one, which is never shown. Leave this empty to keep it."
    : "For a phone or a watch, whose address keeps changing. Hex or base64. It is never shown again.";
  // "off" would not keep a browser from filling in the admin key.
  const secret = input("irk", { type: "password", autocomplete: "new-password" });
  return {
    element: group(
      field("Identity resolving key (IRK)", secret, help),
      has_irk && checkbox("Forget its key", "forget_irk", false),
    ),
    read: ({ irk, forget_irk }) => ({ irk, forget_irk }),
  };
}

function learningPart({ learn }) {
  const help = h("small", {}, "Some of its scans are stored, and show where it has been.");
  return {
    element: group(checkbox(h("span", {}, "Let the map learn from it", help), "learn", learn)),
    read: (values) => ({ learn: values.learn }),
  };
}

function placePart({ location, equipment }, receivers) {
  const ids = new Set([equipment, ...receivers.filter((each) => each.place).map((each) => each.id)].filter(Boolean));
  const element = foldedUnless(
    location || equipment,
    "A fixed place",
    hint("A tag that never moves keeps the map fresh. Clear this before you move it."),
    location?.lat != null && hint(`It lies at ${place(location)}, unless you change these.`),
    h(
      "div",
      { class: "fields short" },
      field("x, m", numberInput("x", { value: location?.x })),
      field("y, m", numberInput("y", { value: location?.y })),
      field("Floor", numberInput("floor", { step: 1, value: location?.floor })),
    ),
    sideBySide(
      field("Or only its room", input("zone", { maxlength: 128, value: location?.zone })),
      field(
        "Or the receiver that it is",
        select("equipment", [["", "None"], ...[...ids].map((id) => [id, id])], equipment),
      ),
    ),
    location?.lat != null && checkbox("It no longer lies there", "moved", false),
  );
  const read = ({ x, y, floor, zone, equipment }) => {
    if ((x == null) !== (y == null)) throw new ApiError("a fixed place needs both x and y");
    return { location: x == null && !zone ? null : { x, y, floor, zone }, equipment };
  };
  return { element, read };
}

function awayPart({ away_after_s }) {
  const seconds = numberInput("away_after_s", { value: away_after_s });
  return {
    element: foldedUnless(
      away_after_s,
      "When it counts as away",
      field("After this much silence, s", seconds, "Blank leaves it to the site's settings."),
    ),
    read: (values) => ({ away_after_s: values.away_after_s }),
  };
}

function readersPart({ readers = [] }, keys) {
  const element = foldedUnless(
    readers.length,
    "Who may read its position",
    hint(keys.length ? "Admins, and the keys that you tick." : "Only admins. This site has no other key yet."),
    keys.map((key) => checkbox(key.name ?? key.id, `reader ${key.id}`, readers.includes(key.id))),
  );
  const ids = keys.map((key) => key.id);
  const unlisted = readers.filter((id) => !ids.includes(id));
  return { element, read: (values) => ({ readers: [...unlisted, ...ids.filter((id) => values[`reader ${id}`])] }) };
}
