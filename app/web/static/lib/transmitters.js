// Transmitters' ids, as the service spells them.

// A model's id of a Bluetooth transmitter starts with it.
export const BEACON_MARK = "~";
export const MAC_ADDRESS = /[0-9a-f]{2}(?:[:.-]?[0-9a-f]{2}){5}/;

const ONLY_MAC_ADDRESS = new RegExp(`^${MAC_ADDRESS.source}$`, "i");

/** Without a beacon's mark, and a MAC address in lower case with colons. */
export function spelled(typed) {
  const id = typed.trim().replace(new RegExp(`^${BEACON_MARK}`), "");
  return ONLY_MAC_ADDRESS.test(id)
    ? id
        .toLowerCase()
        .match(/[0-9a-f]{2}/g)
        .join(":")
    : id;
}
