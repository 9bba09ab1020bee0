// Times of day and lengths of time, in the browser's time zone. A time is a number of milliseconds, or the API's text.

export const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (time) => format(new Date(time));
};

export const clock = formatter({ timeStyle: "medium" });
export const hourAndMinute = formatter({ timeStyle: "short" });
export const dayAndMonth = formatter({ day: "numeric", month: "short" });
export const dayAndClock = (time) => `${dayAndMonth(time)}, ${clock(time)}`;

const inUtc = (time) => new Date(time).toISOString();
export const spanQuery = ({ since, until }) => ({ since: inUtc(since), until: inUtc(until) });

/** As a field of the type `datetime-local` holds it. */
export const forField = (time) => inUtc(time - new Date(time).getTimezoneOffset() * MINUTE_MS).slice(0, 19);

/** The start of the day that lies this many `days` on. Not every day has 24 hours. */
export function midnight(time, days = 0) {
  const date = new Date(time);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days).getTime();
}

/** In its two largest units, such as "1 h 20 min". */
export function lasting(milliseconds) {
  const s = Math.max(0, Math.round(milliseconds / 1000));
  const amounts = { d: s / 86_400, h: (s / 3600) % 24, min: (s / 60) % 60, s: s % 60 };
  const parts = Object.entries(amounts).map(([unit, amount]) => amount >= 1 && `${Math.floor(amount)} ${unit}`);
  const first = parts.findIndex(Boolean);
  return first < 0 ? "0 s" : [parts[first], parts[first + 1]].filter(Boolean).join(" ");
}
