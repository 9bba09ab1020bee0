// Making and revoking keys.

import { json } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { moment, sentence } from "../../lib/format.js";
import { badge, button, card, code, empty, sheet } from "../../ui/blocks.js";
import { confirmFirst } from "../../ui/dialog.js";
import { field, form, input, select, sideBySide } from "../../ui/forms.js";
import { table } from "../../ui/table.js";
import { showNewKey } from "./new-key.js";

const POLL_MS = 5000;
const ROLES = [
  ["reporter", "Reporter: locates, and adds to the map"],
  ["requester", "Requester: only locates"],
  ["admin", "Admin: everything, on every site"],
];

export async function keysPage(visit) {
  const own = await json("GET", "key", { signal: visit.signal });
  const read = async () => {
    const all = await json("GET", "admin/keys", { signal: visit.signal });
    return all.filter((key) => key.site === visit.site.id || key.role === "admin");
  };
  const revoke = async (key) => {
    const { warnings } = await json("DELETE", `admin/keys/${key.id}`, { query: { dry_run: true } });
    const signsOut = key.id === own.id ? "You are signed in with this key, and will be signed out." : "";
    confirmFirst({
      title: `Revoke ${key.name ?? key.id}?`,
      consequence: [signsOut, ...warnings].join(" "),
      action: "Revoke",
      submit: () => json("DELETE", `admin/keys/${key.id}`).then(load),
    });
  };
  const columns = {
    Name: (key) => [h("strong", {}, key.name ?? "Unnamed"), key.id === own.id && badge("Yours", "info")],
    Role: (key) => sentence(key.role),
    Id: (key) => code(key.id),
    Made: (key) => moment(key.created),
    "": (key) => button("Revoke", () => revoke(key), { kind: "quiet danger", label: `Revoke ${key.name ?? key.id}` }),
  };
  const submit = async ({ name, role }) => {
    showNewKey(
      await json("POST", "admin/keys", { body: { name, role, site: role === "admin" ? null : visit.site.id } }),
    );
    maker.reset();
    await load();
  };
  const maker = form(
    { action: "Make key", submit },
    sideBySide(
      field("Name", input("name", { placeholder: "Survey phone", maxlength: 128 })),
      field("Role", select("role", ROLES)),
    ),
  );
  const whenEmpty = () =>
    empty("key", "No keys yet", "Make one for each phone, so that a lost phone can be shut out alone.");
  const list = table([], columns, { noun: "key", whenEmpty });
  const load = await visit.watch(read, list.show, POLL_MS);
  return sheet(
    "Keys",
    "Each phone or program gets its own key, with a QR code to save typing it.",
    card("New key", maker),
    card("Keys in use", list),
  );
}
