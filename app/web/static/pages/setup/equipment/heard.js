// The radios and receivers that have been heard and that the list lacks, so that nobody types an address.

import { counted, metres } from "../../../lib/format.js";
import { isPointedAt } from "../../../lib/pointer.js";
import { readReceivers } from "../../../lib/receivers.js";
import { card, entry, hint, linkButton, row } from "../../../ui/blocks.js";
import { segments } from "../../../ui/forms.js";
import { entryList } from "../../../ui/listing.js";

const POLL_MS = 4000;
const PERIODS = [
  [null, "Recent scans"],
  [30, "The last 30 s"],
];
const NOTHING_HEARD =
  "No scan has come in. Start a phone or a laptop scanning, and hold it near the hardware. A receiver appears once it reports.";
export const DRAGGED_RADIO = "application/x-hereabouts-radio";

export async function heardRadios(visit, choose) {
  let [radios, withinS] = [[], null];

  const line = (radio) => {
    const { addresses, names = [], rssi, distance_m } = radio;
    const more = addresses.length > 1 ? ` and ${addresses.length - 1} more` : "";
    const strength = radio.isReceiver ? "Receiver" : rssi == null ? metres(distance_m) : `${Math.round(rssi)} dBm`;
    const element = entry(addresses[0] + more, [strength, ...names].join(" · "), () => choose(radio));
    element.draggable = true;
    element.addEventListener("dragstart", (event) => event.dataTransfer.setData(DRAGGED_RADIO, addresses[0]));
    return element;
  };
  const whenEmpty = () =>
    radios.length
      ? hint(`All of the ${counted(radios.length, "radio")} heard are listed.`)
      : [hint(NOTHING_HEARD), row(linkButton("Connect a phone", visit.link("keys")))];
  const texts = ({ addresses, names = [] }) => [...addresses, ...names];
  const list = entryList(line, { noun: "network or address", pageSize: 6, texts, whenEmpty });
  const read = async () => {
    // Each scan changes the order, and a line must not move from under the pointer.
    if (isPointedAt(list.lastChild)) return radios;
    const [heard, receivers] = await Promise.all([
      visit.get("transmitters/heard", { within_s: withinS }),
      readReceivers(visit),
    ]);
    // A tag's scans name the receivers too.
    const ids = new Set(receivers.map(({ id }) => id));
    return [
      ...receivers.map(({ id, place }) => ({ addresses: [id], isReceiver: true, listed: Boolean(place) })),
      ...heard.filter(({ addresses }) => !ids.has(addresses[0])),
    ];
  };
  const take = (heard) => {
    radios = heard;
    list.show(radios.filter((radio) => !radio.listed));
  };
  const lookAgain = await visit.watch(read, take, POLL_MS);
  const period = segments("Heard in", PERIODS, withinS, (chosen) => {
    withinS = chosen;
    lookAgain();
  });
  return { element: card("Heard, and not listed", period, list), lookAgain };
}
