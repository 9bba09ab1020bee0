// Imports, survey stays and walks, and taking one back.

import { moment, NOTHING, number } from "../../lib/format.js";
import { button, card, hint, row } from "../../ui/blocks.js";
import { confirmLoss } from "../../ui/loss.js";
import { table } from "../../ui/table.js";

// How many are read at a time. A walk comes with its whole track.
const BATCHES = 1000;
const WALKS = 50;
const KINDS = { import: "Import", stay: "Survey stay", survey: "Tag's survey" };

export function takeBack(visit, query, title, afterwards) {
  return confirmLoss(visit, { title, path: "reports", query, afterwards });
}

/** Resolves to the cards, and a function that reads their lists again. */
export async function takingBack(visit) {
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
  const batches = newestFirst(visit, "batches", BATCHES, batchColumns, {
    noun: "source",
    whenEmpty: () => hint("Each one will be listed here."),
  });
  const walks = newestFirst(visit, "tracks", WALKS, walkColumns, {
    noun: "walk",
    whenEmpty: () => hint("No walk has come in."),
  });
  const reload = () => Promise.all([batches.reload(), walks.reload()]);
  await reload();
  return [[card("Imports and survey stays", batches.content), card("Walks", walks.content)], reload];
}

/** A table of what `path` gives `limit` at a time, with a button for older ones. */
function newestFirst(visit, path, limit, columns, options) {
  let requests = 1;
  const list = table([], columns, options);
  const reload = async () => {
    const offsets = Array.from({ length: requests }, (_, index) => index * limit);
    const parts = await Promise.all(offsets.map((offset) => visit.get(path, { limit, offset })));
    older.hidden = parts.at(-1).length < limit;
    list.show(parts.flat());
  };
  const readOlder = () => {
    requests++;
    return reload();
  };
  const older = row(button("List older ones too", readOlder));
  return { content: [list, older], reload };
}
