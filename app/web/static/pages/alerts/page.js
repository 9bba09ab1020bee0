// The Alerts page: a site's webhooks, and the latest deliveries to one of them.

import { fill, h } from "../../lib/dom.js";
import { counted, number } from "../../lib/format.js";
import { guardUnsaved } from "../../lib/unsaved.js";
import { badge, button, empty, row, sheet, stack } from "../../ui/blocks.js";
import { confirmDiscard } from "../../ui/dialog.js";
import { hasEdits } from "../../ui/forms.js";
import { table } from "../../ui/table.js";
import { deliveryTable, holdUp, readDeliveries, sendTest } from "./deliveries.js";
import { webhookEditor } from "./editor.js";
import { askToDelete, labelOf, switchTo } from "./webhooks.js";

const POLL_MS = 2000;
const NAMES_SHOWN = 3;

export async function alertsPage(visit) {
  let chosenId = null;
  const [editing, trouble, deliveries, deliveriesTitle] = [stack(), stack(), deliveryTable(), h("h2")];
  const deliveriesCard = h("section", { class: "card" }, deliveriesTitle, trouble, deliveries);
  const afterwards = () => lookAgain();
  const choose = (hook) => {
    chosenId = hook.id;
    return lookAgain();
  };

  const unlessEdited = (act) => (hasEdits(editing) ? confirmDiscard(act) : act());
  const close = () => {
    editing.replaceChildren();
    add.focus();
  };
  const edit = (hook) =>
    unlessEdited(async () => {
      const [zones, devices] = await Promise.all([visit.get("zones"), visit.get("devices")]);
      const known = { zones: zones.map((each) => each.name), devices: devices.map((each) => each.device) };
      const onSaved = (saved) => {
        if (editor.isConnected) close();
        return choose(saved);
      };
      const editor = webhookEditor(visit, hook, known, { onSaved, onCancel: close });
      editing.replaceChildren(editor);
      editor.querySelector("input").focus();
    });
  const add = button("Add a webhook", () => edit(), { kind: "primary" });

  const actions = (hook) => {
    const action = (text, act, kind = "") =>
      button(text, act, { kind: `quiet ${kind}`, label: `${text}: ${labelOf(hook)}` });
    return row(
      action("Deliveries", () => choose(hook).then(() => deliveriesCard.scrollIntoView({ block: "nearest" }))),
      action("Test", () => Promise.all([choose(hook), sendTest(visit, hook, afterwards)])),
      action("Edit", () => edit(hook)),
      action(hook.enabled ? "Switch off" : "Switch on", () => switchTo(visit, hook, !hook.enabled, afterwards)),
      action("Delete", () => askToDelete(visit, hook, afterwards), "danger"),
    );
  };
  const list = table(
    [],
    { Webhook: described, Alerts: subscription, "": actions },
    {
      noun: "webhook",
      texts: (hook) => [labelOf(hook), hook.url, ...hook.types, ...hook.zones, ...hook.devices],
      whenEmpty: () =>
        empty(
          "bell",
          "No webhooks yet",
          "Add one to tell another program when a tag leaves a ward, or a room is full.",
        ),
    },
  );

  const read = async () => {
    const hooks = await visit.get("webhooks");
    const chosen = hooks.find((each) => each.id === chosenId) ?? hooks[0];
    return { hooks, chosen, sent: chosen && (await readDeliveries(visit, chosen.id)) };
  };
  const show = ({ hooks, chosen, sent }) => {
    list.show(hooks);
    deliveriesCard.hidden = !sent;
    deliveriesTitle.textContent = sent && `Latest deliveries to ${labelOf(chosen)}`;
    deliveries.show(sent ?? []);
    fill(trouble, sent && holdUp(sent));
  };
  const lookAgain = await visit.watch(read, show, POLL_MS);
  guardUnsaved(visit, () => hasEdits(editing));
  return sheet(
    "Alerts",
    "A webhook is a URL to which the service posts signed alerts. What cannot be delivered is tried again.",
    editing,
    h("section", { class: "card webhooks" }, h("header", { class: "row" }, h("h2", {}, "Webhooks"), add), list),
    deliveriesCard,
  );
}

function described(hook) {
  return [
    h("strong", {}, labelOf(hook)),
    !hook.enabled && badge("Off"),
    hook.waiting > 0 && badge(`${number(hook.waiting)} waiting`, "warn"),
    h("small", { class: "mono" }, hook.url),
  ];
}

function subscription({ types, over, zones, devices }) {
  const limit = (names, noun) =>
    names.length > 0 &&
    h("small", {}, `Only ${names.length > NAMES_SHOWN ? counted(names.length, noun) : names.join(", ")}`);
  return [
    types.map((type) => badge(type === "crowded" ? `crowded, over ${number(over)}` : type, "info")),
    limit(zones, "zone"),
    limit(devices, "device"),
  ];
}
