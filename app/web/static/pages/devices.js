// The devices of a site, and erasing one.

import { segment } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { byDevice, metres, NOTHING, number, place } from "../lib/format.js";
import { age } from "../ui/age.js";
import { badge, button, code, empty, hint, linkButton, row, sheet } from "../ui/blocks.js";
import { dialog } from "../ui/dialog.js";
import { confirmLoss } from "../ui/loss.js";
import { table, wholeTable } from "../ui/table.js";
import { trailLink } from "./history/link.js";
import { mapLink } from "./map/following.js";

const POLL_MS = 5000;

export async function devicesPage(visit) {
  const erase = ({ device }) =>
    confirmLoss(visit, {
      title: `Erase ${device}?`,
      action: "Erase",
      path: `devices/${segment(device)}`,
      besides: "The device's last position goes too, and if it is a tag, its enrolment.",
      afterwards: lookAgain,
    });
  const columns = {
    Device: (each) => [
      h("strong", {}, each.device),
      each.away && badge("Away"),
      each.pin && badge("Surveying", "info"),
      each.ignored && ignored(each),
    ],
    "Last place": ({ position }) => (position ? place(position) : NOTHING),
    Located: ({ seen }) => age(seen),
    Reports: ({ reports }) => number(reports),
    Walks: ({ walks }) => number(walks),
    "": (each) =>
      row(
        each.position && [mapLink(visit, each.device), trailLink(visit, each.device)],
        Object.keys(each.position?.scan ?? {}).length > 0 &&
          button("Last scan", () => showScan(each), { kind: "quiet", label: `Last scan of ${each.device}` }),
        button("Erase", () => erase(each), { kind: "quiet danger", label: `Erase ${each.device}` }),
      ),
  };
  const list = table([], columns, {
    noun: "device",
    texts: ({ device, position }) => [device, position?.zone],
    whenEmpty: () => noDevices(visit),
  });
  const show = (devices) => list.show(devices.toSorted(byDevice));
  const lookAgain = await visit.watch(() => visit.get("devices"), show, POLL_MS);
  return sheet(
    "Devices",
    "Everything that has reported here, or was located lately, and every tag.",
    h("section", { class: "card register" }, list),
  );
}

const ignored = (device) => [badge("Ignored", "warn"), h("small", {}, device.ignored)];

function noDevices(visit) {
  const advice = ["A device appears once it reports or locates with its name in ", code("device"), "."];
  return empty("phone", "No devices yet", advice, linkButton("Connect a phone", visit.link("keys"), "primary"));
}

function showScan({ device, position: { scan } }) {
  const readings = [...(scan.wifi ?? []), ...(scan.ble ?? [])].sort((a, b) => b.rssi - a.rssi);
  const columns = {
    Transmitter: (each) => code(each.bssid ?? each.id),
    Network: (each) => each.ssid ?? (each.id ? "Bluetooth" : NOTHING),
    Strength: (each) => `${each.rssi} dBm`,
  };
  dialog(`Last scan of ${device}`, (close) => [
    readings.length > 0 && wholeTable(readings, columns),
    scan.ranges &&
      wholeTable(scan.ranges, { Anchor: (each) => code(each.id), Range: (each) => metres(each.distance_m, 2) }),
    row(button("Close", close)),
  ]);
}
