// Whether what the page shows is current, and the service's time. Every request for a reading reports here.

// The Date header has whole seconds, and may itself be a second old.
const CLOCK_SLACK_MS = 3000;
// Longer than any page waits before it reads the same thing again.
const REMEMBERED_MS = 15_000;

const failures = new Map();
let [aheadMs, currentAt] = [0, Date.now()];

/** The time by the service's clock, in milliseconds. The browser's own may be wrong. */
export const now = () => Date.now() + aheadMs;

/** Null while all is well. Otherwise `{ reason, since }`: the page shows how things stood at `since`. */
export function outage() {
  const [first] = failures.values();
  return first ? { reason: first.error.message, since: currentAt } : null;
}

export function noteAnswer(path, response) {
  const gapMs = Date.parse(response.headers.get("Date")) - Date.now();
  aheadMs = Math.abs(gapMs) > CLOCK_SLACK_MS ? gapMs : 0;
  // An answer shows that the service is back, but not that another route has recovered.
  for (const [failed, { error, at }] of failures) {
    if (failed === path || !error.status || Date.now() - at > REMEMBERED_MS) failures.delete(failed);
  }
  if (!failures.size) currentAt = now();
  announce();
}

export function noteFailure(path, error) {
  failures.set(path, { error, at: Date.now() });
  announce();
}

export function forgetFailures() {
  failures.clear();
  announce();
}

const announce = () => dispatchEvent(new Event("connectionchange"));
