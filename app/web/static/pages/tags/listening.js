// Listening at one receiver for a minute, and enrolling what is loudest there.

import { orMissing } from "../../lib/api.js";
import { now } from "../../lib/connection.js";
import { fill, h } from "../../lib/dom.js";
import { counted, number, place } from "../../lib/format.js";
import { readReceivers } from "../../lib/receivers.js";
import { badge, button, code, hint, linkButton, notice, row, stack, warning } from "../../ui/blocks.js";
import { field, form, input, offer, select, sideBySide } from "../../ui/forms.js";
import { wholeTable } from "../../ui/table.js";
import { enrol } from "./changes.js";
import { editTag } from "./editor.js";

const POLL_MS = 1000;
const RECEIVERS_POLL_MS = 3000;
const DURATION_MS = 60_000;
const ROTATES =
  "This address looks like a phone's or a watch's, which changes about every 15 minutes. If it is one, enter its IRK and clear the address.";

/** `otherWay` is a button for those who know what to enrol. */
export async function listeningCard(visit, otherWay, afterwards) {
  let [session, isOver, heard, looks] = [null, false, [], 0];
  const chooser = select("receiver", [], null, { required: true });
  const name = input("device", { maxlength: 128 });
  const [status, list] = [h("div", { role: "status" }), stack()];
  const clock = h("progress", { "aria-label": "Time left" });

  /** An answer that a later request has overtaken is dropped. */
  const take = async (request) => {
    const look = ++looks;
    const latest = await request;
    if (look !== looks) return;
    const [isSame, wasOn] = [latest?.until === session?.until, Boolean(session)];
    heard = latest ? inOrder(latest.heard, isSame ? heard : []) : [];
    [session, isOver] = [latest, !latest && (wasOn || isOver)];
    if (!isSame) fill(status, state());
    show();
  };
  const lookAgain = () => take(orMissing(visit.get("listening")));
  const stop = () => visit.send("DELETE", "listening").then(lookAgain);
  const state = () => {
    if (session) return notice("info", h("p", {}, `Listening at ${session.receiver}.`), button("Stop", stop));
    return isOver && notice("info", "Listening has ended, and what was heard is forgotten.");
  };

  const enrolled = async () => {
    name.value = "";
    await Promise.all([afterwards(), lookAgain()]);
  };
  const choose = async ({ address, rotates }) => {
    const [device, addresses] = [name.value.trim(), [address]];
    if (rotates) return editTag(visit, { device, addresses }, { isNew: true, advice: ROTATES, afterwards: enrolled });
    if (!device) name.focus();
    await enrol(visit, device, { addresses });
    await enrolled();
  };
  const columns = {
    Address: ({ address, rotates, tag }) => [
      code(address),
      rotates && !tag && warning("It may change. A phone or a watch needs its IRK."),
    ],
    Strength: ({ rssi, rank }) =>
      rank == null
        ? "Fainter now"
        : h("span", { class: rank ? "" : "loudest" }, `${Math.round(rssi)} dBm`, rank === 0 && " · loudest"),
    Sightings: ({ sightings }) => number(sightings),
    "": (each) =>
      each.tag
        ? row(badge(`Enrolled as ${each.tag}`, "good"))
        : row(button("Enrol", () => choose(each), { kind: "quiet", label: `Enrol ${each.address}` })),
  };
  const show = () => {
    clock.hidden = !session;
    clock.value = session ? (Date.parse(session.until) - now()) / DURATION_MS : 0;
    fill(
      list,
      session && (heard.length ? wholeTable(heard, columns) : hint("Nothing is heard yet.")),
      session?.hidden > 0 &&
        hint(
          `Not listed: ${counted(session.hidden, "sighting")} named by an IRK that no tag has. Add that tag by its IRK.`,
        ),
    );
  };

  const submit = ({ receiver }) => visit.send("POST", "listening", { receiver }).then(take);
  name.onkeydown = (event) => !(event.key === "Enter" && session); // Enter would start the minute anew
  const controls = form(
    { action: "Listen for a minute", submit },
    hint("Hold the tag next to a receiver. It is likely to be the loudest there. Nobody else's address is kept."),
    sideBySide(field("Receiver", chooser), field("Name for the tag", name)),
  );
  const lacking = notice(
    "info",
    h("p", {}, "No receiver has reported yet, so there is nothing to listen with."),
    linkButton("Connect a receiver", visit.link("receivers")),
  );
  const showReceivers = (receivers) => {
    const text = (each) => [each.label, each.place && place(each.place), each.trouble].filter(Boolean).join(" · ");
    offer(
      chooser,
      receivers.map((each) => [each.id, text(each)]),
    );
    [controls.hidden, lacking.hidden] = [!receivers.length, receivers.length > 0];
  };
  await Promise.all([visit.watch(() => readReceivers(visit), showReceivers, RECEIVERS_POLL_MS), lookAgain()]);
  if (session) chooser.value = session.receiver;
  visit.repeat(() => session && lookAgain(), POLL_MS);
  const header = h("header", { class: "row" }, h("h2", {}, "Enrol a tag"), otherWay);
  return h("section", { class: "card" }, header, lacking, controls, status, clock, list);
}

/** A line never moves once it is `shown`, or a finger on its way down could enrol a stranger who took its place. */
function inOrder(loudestFirst, shown) {
  const lines = [
    ...shown.map((each) => ({ ...each, rank: null })),
    ...loudestFirst.map((each, rank) => ({ ...each, rank })),
  ];
  return [...new Map(lines.map((each) => [each.address, each])).values()];
}
