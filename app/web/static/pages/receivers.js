// The fixed receivers of a site: where each hangs, and whether it works.

import { fill, h } from "../lib/dom.js";
import { byName, number, perSecond, place, sentence } from "../lib/format.js";
import { labelOf, troubleOf } from "../lib/receivers.js";
import { age } from "../ui/age.js";
import { badge, button, card, code, empty, hint, linkButton, row, sheet, stack, warning } from "../ui/blocks.js";
import { dialog } from "../ui/dialog.js";
import { field, form, input, suggestions } from "../ui/forms.js";
import { table } from "../ui/table.js";
import { toast } from "../ui/toast.js";
import { wayToDemoTags } from "./map/demo.js";

const POLL_MS = 2000;
// The site's health takes longer to work out.
const HEALTH_POLL_MS = 10_000;

export async function receiversPage(visit) {
  const chooseRoom = async (receiver) => {
    const [zones, listed] = await Promise.all([visit.get("zones"), visit.get("equipment")]);
    const rooms = suggestions("rooms", [...zones.map(({ name }) => name), ...listed.map(({ zone }) => zone)]);
    dialog(`Where is ${receiver.id}?`, (close) => {
      const submit = async ({ zone }) => {
        await visit.send("PATCH", "equipment", { put: [{ id: receiver.id, zone }] });
        close();
        toast(`${receiver.id} is placed in ${zone}.`);
        await lookAgain();
      };
      return form(
        { action: "Save", submit, others: button("Cancel", close) },
        field("Room", input("zone", { required: true, maxlength: 128, list: rooms.id })),
        rooms,
        hint("Rooms are enough to tell which room a tag is in. For metres, place it on the map."),
      );
    });
  };
  const columns = {
    Receiver: described,
    Place: (each) => (each.place ? place(each.place) : badge("Not placed yet", "warn")),
    "Last heard": (each) => age(each.last_heard),
    Sightings: (each) => perSecond(each.rate),
    "": (each) =>
      row(
        !each.place &&
          button("Choose a room", () => chooseRoom(each), { kind: "quiet", label: `Choose a room for ${each.id}` }),
        linkButton(each.place ? "Move" : "Place on the map", visit.link("equipment"), "quiet"),
      ),
  };
  const list = table([], columns, {
    noun: "receiver",
    texts: (each) => [each.id, each.name, each.place?.zone],
    whenEmpty: () => noReceivers(visit),
  });
  const malformed = stack();
  const [lookAgain] = await Promise.all([
    visit.watch(
      () => visit.get("receivers"),
      (receivers) => list.show(receivers.toSorted((a, b) => byName(labelOf(a), labelOf(b)))),
      POLL_MS,
    ),
    visit.watch(
      async () => Object.entries((await visit.get("health")).malformed ?? {}),
      (counts) => fill(malformed, counts.length > 0 && malformedCard(counts)),
      HEALTH_POLL_MS,
    ),
  ]);
  const lead = ["The fixed hardware that hears ", h("a", { href: visit.link("tags") }, "tags"), "."];
  const elsewhere = visit.simulated && (await wayToDemoTags(visit, "receivers"));
  return sheet("Receivers", lead, elsewhere, h("section", { class: "card register" }, list), malformed);
}

function described(receiver) {
  const trouble = troubleOf(receiver);
  return [
    h("strong", {}, labelOf(receiver)),
    trouble ? badge(sentence(trouble), "warn") : badge("Online", "good"),
    receiver.name && h("small", {}, receiver.id),
    trouble && warning(receiver.warning),
  ];
}

function malformedCard(counts) {
  return card(
    "Malformed messages",
    hint("These could not be read and were dropped. If a count keeps growing, check the senders of that format."),
    table(counts, { Format: ([source]) => source, Dropped: ([, count]) => number(count) }),
  );
}

function noReceivers(visit) {
  const advice = [
    "An ESP32, a Raspberry Pi or a gateway appears here once it sends what it hears: through MQTT, or with a reporter's key to ",
    code(`/v1/sites/${visit.site.id}/sightings`),
    ".",
  ];
  return empty("antenna", "No receiver has reported", advice, linkButton("Make a key", visit.link("keys"), "primary"));
}
