// What the surveyor is to do now, and what has become of the last stay.

import { fill, h } from "../../lib/dom.js";
import { counted, place } from "../../lib/format.js";
import { button, hint, notice, row, stack } from "../../ui/blocks.js";
import { remarks } from "./stay-list.js";

const PHONE_ADVICE = "Check that the device is scanning, with a reporter's key.";
const TAG_ADVICE = "Check on the Tags page that receivers hear it, or stay for longer.";

/** Gives the element, whose `show(chosen, invitation)` brings it up to date. */
export function surveyStatus(recording, { record, discard, isTag }) {
  const [next, outcome] = [stack(), h("div", { role: "status" })];
  const [bar, seconds] = [h("progress", { "aria-label": "Time at this place" }), h("span", { role: "timer" })];
  const countdown = h("div", { class: "countdown" }, bar, seconds);
  const said = (lead, ...rest) => h("p", {}, h("strong", {}, `${lead} `), rest.join(" "));
  const stored = ({ scans, location }) => `${counted(scans, "scan")} stored at ${place(location)}.`;
  const discarding = (stay) => button("Discard", () => discard(stay), { kind: "quiet danger" });

  const notices = {
    starting: ({ location }) => notice("info", said("Stand still.", `Starting at ${place(location)}…`)),
    failed: ({ location, reason }) => notice("bad", said(`Nothing is recorded at ${place(location)}.`, `${reason}.`)),
    running: ({ stay }) =>
      notice(
        "info",
        said("Stay there.", stored(stay), ...remarks(stay)),
        button("Stop", () => recording.stop()),
      ),
    // Whoever has chosen the next place has walked on.
    broken: ({ stay, reason }, chosen) =>
      notice(
        "warn",
        said("Recording broke off.", `${reason}.`, stored(stay), "Later ones have no place."),
        row(
          recording.mayResume && !chosen && button("I stood there throughout", () => recording.resume()),
          discarding(stay),
        ),
      ),
    ended: ({ stay }) =>
      stay.scans
        ? notice(stay.doubted ? "warn" : "good", said(stored(stay), "Walk on.", ...remarks(stay)), discarding(stay))
        : notice("warn", said("No scan is stored.", ...remarks(stay), isTag(stay.device) ? TAG_ADVICE : PHONE_ADVICE)),
  };

  let shown;
  const show = (chosen, invitation) => {
    const { state, isBusy } = recording;
    countdown.hidden = state?.phase !== "running";
    if (!countdown.hidden) {
      bar.value = 1 - recording.secondsLeft / state.durationS;
      seconds.textContent = `${Math.ceil(recording.secondsLeft)} s left`;
    }
    const message = state && notices[state.phase](state, chosen);
    // A screen reader would say it all again at each tick.
    const text = JSON.stringify([message?.textContent, isBusy, chosen, invitation]);
    if (text === shown) return;
    shown = text;
    fill(outcome, message);
    const start = chosen && button(`Record at ${place(chosen)}`, record, { kind: "primary wide" });
    fill(next, !isBusy && (start || hint(invitation)));
  };
  return Object.assign(stack(next, outcome, countdown), { show });
}
