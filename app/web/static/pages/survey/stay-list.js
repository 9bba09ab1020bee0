// The latest stays, as the service has them.

import { h } from "../../lib/dom.js";
import { counted, duration, place } from "../../lib/format.js";
import { age } from "../../ui/age.js";
import { button, entry, hint, notice, row, warning } from "../../ui/blocks.js";
import { entryList } from "../../ui/listing.js";

export function remarks({ doubted, clock_lag_s: lagS }) {
  const clock = `${duration(Math.abs(lagS))} ${lagS > 0 ? "slow" : "fast"}`;
  return [
    doubted > 0 && `${counted(doubted, "scan")} left out that may be from another place.`,
    lagS !== 0 && `The device's clock is ${clock}, which is allowed for.`,
  ].filter(Boolean);
}

export function stayList(goTo, discard) {
  const line = (stay) => {
    const detail = [`${counted(stay.scans, "scan")} · ${stay.device} · `, age(stay.start)];
    const doubt = stay.doubted > 0 && warning(remarks(stay)[0]);
    return row(
      entry(place(stay.location), [detail, doubt], () => goTo(stay.location)),
      button("Discard", () => discard(stay), {
        kind: "quiet danger",
        label: `Discard the stay at ${place(stay.location)}`,
      }),
    );
  };
  return entryList(line, {
    noun: "stay",
    pageSize: 5,
    texts: (stay) => [stay.device, place(stay.location)],
    whenEmpty: () => hint("Each stay will be listed here."),
  });
}

/** One that a program or another browser began. */
export function othersStay({ device, location }, stop) {
  return notice(
    "warn",
    h("p", {}, `The scans of ${device} are being stored at ${place(location)}.`),
    button("Stop", stop, { label: `Stop ${device}` }),
  );
}
