// Visits in words: a device's own, and those of everyone who was in a zone at one time.

import { ApiError } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { byDevice, byName, counted } from "../../lib/format.js";
import { clock, dayAndClock, lasting, midnight, spanQuery } from "../../lib/times.js";
import { entry, hint, notice, stack } from "../../ui/blocks.js";
import { field, segments, select } from "../../ui/forms.js";
import { entryList } from "../../ui/listing.js";
import { timed } from "./track.js";

// While time runs, the service is asked no more often.
const ASK_EVERY_MS = 300;

function extent({ from, until }) {
  if (until == null) return `Since ${dayAndClock(from)}`;
  const end = midnight(from) === midnight(until) ? clock(until) : dayAndClock(until);
  return `${dayAndClock(from)} – ${end} · ${lasting(until - from)}`;
}

/** It is given visits with `show`. `isCurrent(stay)` marks one. */
export function visitList(goTo, isCurrent) {
  const line = (stay) => {
    const element = entry(stay.zone, extent(stay), () => goTo(stay));
    element.dataset.key = `visit ${stay.from}`;
    return Object.assign(element, { ariaCurrent: isCurrent(stay) });
  };
  const whenEmpty = () => hint("No visit to a zone in this time.");
  return entryList(line, { noun: "visit", pageSize: 10, texts: ({ zone }) => [zone], whenEmpty });
}

/** Each answer names its own zone and time, so one that lags behind the slider is still true. */
export function whoWasThere(visit, zones, chooseDevice, onZoneChosen) {
  let [wanted, asked, isAsking] = [null, null, false];
  const names = zones.map(({ name }) => name).sort(byName);
  const options = [["", "Wherever the device was"], ...names.map((name) => [name, name])];
  const chooser = select("zone", options, "", { onchange: onZoneChosen });
  const summary = stack();
  const line = (stay) => entry(stay.device, extent(stay), () => chooseDevice(stay.device), h("i", { class: "dot" }));
  const list = entryList(line, { noun: "visitor", pageSize: 10, texts: ({ device }) => [device] });
  const show = (text, stays = []) => {
    fill(summary, text);
    list.show(stays.sort(byDevice));
  };

  const answer = async ({ zone, time }) => {
    if (!zone) return show(hint("Choose a zone."));
    try {
      const stays = await visit.get("visits", { zone, ...spanQuery({ since: time, until: time }) });
      const count = stays.length ? counted(stays.length, "device") : "Nobody";
      show(hint(h("strong", {}, `${count} in ${zone}`), h("small", {}, dayAndClock(time))), stays.map(timed));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      show(notice("bad", error.message));
    }
  };
  return {
    element: stack(field("Zone", chooser), summary, list),
    chooser,

    async ask(zone, time) {
      wanted = { zone, time };
      if (isAsking) return;
      isAsking = true;
      try {
        while (asked !== wanted) {
          await answer((asked = wanted));
          await new Promise((resolve) => setTimeout(resolve, ASK_EVERY_MS));
        }
      } finally {
        isAsking = false;
      }
    },
  };
}

/** A card that shows one of the two lists, since either would push the other about as it grows and shrinks. */
export function eitherList(visits, company) {
  const options = [
    [false, "Visits"],
    [true, "Who was there"],
  ];
  const switcher = h("div");
  const showCompany = (isShown) => {
    [visits.hidden, company.hidden] = [isShown, !isShown];
    fill(switcher, segments("List", options, isShown, showCompany));
  };
  return { element: h("section", { class: "card" }, switcher, visits, company), showCompany };
}
