// Reading a scan that was pasted: JSON, or one reading to a line.

import { ApiError } from "../../lib/api.js";
import { linesOf } from "../../lib/format.js";
import { BEACON_MARK, MAC_ADDRESS, spelled } from "../../lib/transmitters.js";

const READING = /^(.+?)[\s,;=]+(-?\d+(?:\.\d+)?)\s*(dBm|m)?$/i;
// Those of the tables under "Last scan".
const HEADINGS = /^(Transmitter\s+Network\s+Strength|Anchor\s+Range)$/;
const ADDRESS_FIRST = new RegExp(`^(${BEACON_MARK}?${MAC_ADDRESS.source})[\\s,;]+(.*)$`, "i");

/** `known` holds the model's transmitters, by which a beacon's address is told from an access point's. */
export function pastedScan(text, known) {
  if (/^[{[]/.test(text)) return fromJson(text);
  const scan = { wifi: [], ble: [], ranges: [] };
  for (const line of linesOf(text).filter((each) => !HEADINGS.test(each))) {
    const [kind, reading] = fromLine(line, known);
    scan[kind].push(reading);
  }
  return scan;
}

function fromJson(text) {
  let given;
  try {
    given = JSON.parse(text);
  } catch (error) {
    throw new ApiError(`this is not valid JSON: ${error.message}`);
  }
  // Without its `device`, a trial moves nobody on the map.
  const { wifi, ble, csi, ranges, scans } = Array.isArray(given) ? { scans: given } : given;
  return { wifi, ble, csi, ranges, scans };
}

function fromLine(line, known) {
  const [, start, value, unit] = line.match(READING) ?? [];
  if (!start) throw new ApiError(`"${line.slice(0, 80)}" is no reading: write an address, and then -61 dBm or 4.2 m`);
  // A network's name may stand between the address and the number.
  const [address, network] = start.match(ADDRESS_FIRST)?.slice(1) ?? start.split("\t");
  const id = spelled(address);
  if (unit?.toLowerCase() === "m") return ["ranges", { id, distance_m: Number(value) }];
  const seemsBeacon = known.has(BEACON_MARK + id) || network === "Bluetooth" || id.startsWith("ibeacon:");
  const isBeacon = address.startsWith(BEACON_MARK) || (seemsBeacon && !known.has(id));
  return isBeacon ? ["ble", { id, rssi: Number(value) }] : ["wifi", { bssid: id, rssi: Number(value) }];
}
