// Choosing a day, the last hour, or any span of time.

import { ApiError } from "../../lib/api.js";
import { now } from "../../lib/connection.js";
import { h } from "../../lib/dom.js";
import { forField, HOUR_MS, midnight } from "../../lib/times.js";
import { iconButton, stack } from "../../ui/blocks.js";
import { field, input, segments } from "../../ui/forms.js";

const KINDS = ["A day", "Last hour", "From, until"];
const YEARS = { min: "2000-01-01", max: "2999-12-31" };

export function spanChooser(onchange) {
  let kind = KINDS[0];
  const day = input(null, { type: "date", required: true, ...YEARS, "aria-label": "Day", onchange });
  const [from, until] = [0, 1].map(() =>
    input(null, {
      type: "datetime-local",
      required: true,
      min: `${YEARS.min}T00:00`,
      max: `${YEARS.max}T00:00`,
      onchange,
    }),
  );
  const dayStart = () => Date.parse(`${day.value}T00:00`);
  const showDay = (time) => {
    day.value = forField(time).slice(0, 10);
    [from.value, until.value] = [0, 1].map((days) => forField(midnight(time, days)).slice(0, 16));
  };
  const turn = (days) => () => {
    showDay(midnight(day.validity.valid ? dayStart() : now(), days));
    onchange();
  };
  const days = h(
    "div",
    { class: "day field" },
    iconButton("back", "The day before", turn(-1)),
    day,
    iconButton("on", "The day after", turn(1)),
  );
  const ends = Object.assign(stack(field("From", from), field("Until", until)), { hidden: true });
  const choose = (chosen) => {
    kind = chosen;
    [days.hidden, ends.hidden] = [kind !== KINDS[0], kind !== KINDS[2]];
    onchange();
  };
  const kinds = KINDS.map((each) => [each, each]);
  return {
    element: stack(segments("Span", kinds, kind, choose), days, ends),
    showDay,

    /** `{ since, until }`. The last hour is left open at its end, so that it holds the latest point. */
    read() {
      if (kind === KINDS[1]) return { since: now() - HOUR_MS, until: now() + HOUR_MS };
      const fields = kind === KINDS[0] ? [day] : [from, until];
      if (!fields.every((each) => each.validity.valid)) throw new ApiError("fill in the whole date");
      if (kind === KINDS[0]) return { since: dayStart(), until: midnight(dayStart(), 1) };
      const span = { since: Date.parse(from.value), until: Date.parse(until.value) };
      if (span.since >= span.until) throw new ApiError("“Until” must lie after “From”");
      return span;
    },
  };
}
