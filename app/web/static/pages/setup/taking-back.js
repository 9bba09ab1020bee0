// Imports, survey stays and walks, and taking one back.

import { fill } from "../../lib/dom.js";
import { moment, NOTHING, number } from "../../lib/format.js";
import { button, card, hint, stack } from "../../ui/blocks.js";
import { confirmLoss } from "../../ui/loss.js";
import { table } from "../../ui/table.js";

const LISTED_BATCHES = 200;
const LISTED_WALKS = 20;
const KINDS = { import: "Import", stay: "Survey stay", survey: "Tag's survey" };

export function takeBack(visit, query, title, afterwards) {
  return confirmLoss(visit, { title, path: "reports", query, afterwards });
}

/** Resolves to the cards, and a function that reads their lists again. */
export async function takingBack(visit) {
  const [batchList, walkList] = [stack(), stack()];
  const undo = (what, selection) =>
    button("Take back", () => takeBack(visit, selection, `Take back ${what}?`, reload), {
      kind: "quiet danger",
      label: `Take back ${what}`,
    });
  const batchColumns = {
    Time: ({ time }) => moment(time),
    Kind: ({ kind }) => KINDS[kind],
    Source: ({ source }) => source || NOTHING,
    Reports: ({ reports }) => number(reports),
    Walks: ({ walks }) => number(walks),
    "": ({ id, source }) => undo(source || id, { batch: id }),
  };
  const walkColumns = {
    Start: ({ start }) => moment(start),
    Walk: ({ id }) => id,
    Device: ({ device }) => device ?? NOTHING,
    "": ({ id, device }) => undo(`walk ${id}`, { walk: id, device: device ?? "" }),
  };
  const reload = async () => {
    const [batches, walks] = await Promise.all([
      visit.get("batches", { limit: LISTED_BATCHES }),
      visit.get("tracks", { limit: LISTED_WALKS }),
    ]);
    fill(batchList, batches.length ? table(batches, batchColumns) : hint("Each one will be listed here."));
    fill(walkList, walks.length ? table(walks, walkColumns) : hint("No walk has come in."));
  };
  await reload();
  return [[card("Imports and survey stays", batchList), card("Latest walks", walkList)], reload];
}
