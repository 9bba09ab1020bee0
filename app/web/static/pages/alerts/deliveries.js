// What became of a webhook's alerts, and of a test.

import { ApiError, orMissing } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { NOTHING, number } from "../../lib/format.js";
import { dayAndClock } from "../../lib/times.js";
import { badge, button, code, hint, notice, row } from "../../ui/blocks.js";
import { dialog } from "../../ui/dialog.js";
import { table } from "../../ui/table.js";
import { labelOf } from "./webhooks.js";

const TEST_POLL_MS = 300;
// By then, a worker has given up on the slowest receiver.
const OVERDUE_MS = 30_000;

/** Null if the webhook has been deleted. */
export const readDeliveries = (visit, id) => orMissing(visit.get(`webhooks/${id}/deliveries`));

export function deliveryTable() {
  const columns = {
    Time: ({ created }) => h("time", { datetime: created }, dayAndClock(created)),
    Alert: ({ type }) => code(type),
    Status: statusOf,
    Attempts: ({ attempts }) => number(attempts),
    Outcome: ({ outcome }) => outcome ?? NOTHING,
  };
  const whenEmpty = () => hint("Nothing has been sent to it yet.");
  return table([], columns, { noun: "delivery", pageSize: 10, whenEmpty });
}

/** While a receiver is down only the oldest alert is tried, and that one tells why the others wait. */
export function holdUp(deliveries) {
  const tried = deliveries.find(({ status, attempts }) => status === "waiting" && attempts);
  return tried && notice("warn", `Alerts wait to be tried again. ${tried.outcome}`);
}

function statusOf({ status, attempts }) {
  if (status === "waiting") return attempts ? badge("Will be retried", "warn") : badge("Waiting");
  return status === "delivered" ? badge("Delivered", "good") : badge("Failed", "bad");
}

/** The service only queues a test. Its outcome is known once it shows among the deliveries. */
export async function sendTest(visit, hook, afterwards) {
  const { id } = await visit.send("POST", `webhooks/${hook.id}/test`);
  const [state, started] = [h("div", { role: "status" }), performance.now()];
  const say = (tone, text) => state.textContent === text || fill(state, notice(tone, text));
  const look = async () => {
    const own = (await readDeliveries(visit, hook.id))?.find((each) => each.id === id);
    if (!own) say("warn", "The test is no longer among the latest deliveries, so its outcome is not known.");
    else if (own.status === "delivered") say("good", `Delivered. ${own.outcome}`);
    else if (own.status === "failed") say("bad", `Not delivered. ${own.outcome}`);
    else if (performance.now() - started > OVERDUE_MS) say("warn", "It still waits. Check that a worker is running.");
    else say("info", "Waiting for the receiver's answer…");
    return own?.status !== "waiting";
  };
  say("info", "Waiting for the receiver's answer…");
  dialog(`Test of ${labelOf(hook)}`, (close) => [
    hint("An alert of the type ", code("test"), " goes once to ", code(hook.url)),
    state,
    row(button("Close", close)),
  ]);
  const lookOrSay = () =>
    look().catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      say("warn", `The outcome is not known yet. ${error.message}.`);
    });
  while (state.isConnected && !(await lookOrSay())) await new Promise((resolve) => setTimeout(resolve, TEST_POLL_MS));
  await afterwards();
}
