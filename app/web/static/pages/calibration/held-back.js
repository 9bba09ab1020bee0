// The reports that calibrations leave out, and the operator's verdict on them.

import { counted, moment, NOTHING, number, sentence } from "../../lib/format.js";
import { button, card, hint, row } from "../../ui/blocks.js";
import { confirmFirst } from "../../ui/dialog.js";
import { table } from "../../ui/table.js";
import { toast } from "../../ui/toast.js";
import { takeBack } from "../setup/taking-back.js";

/** A card that is given the sources with `show`, and is hidden while there are none. */
export function heldBack(visit, afterwards) {
  const verdicts = ({ key, key_name, device, reports }) => {
    const selection = { held: true, key, device: device ?? "" };
    const what = `the reports of ${device ?? key_name ?? "an unnamed source"}`;
    const accept = () =>
      confirmFirst({
        title: `Accept ${what}?`,
        consequence: `The map will learn from ${counted(reports, "report")}, and never doubt them again.`,
        action: "Accept",
        async submit() {
          const accepted = await visit.send("POST", "reports/accept", undefined, selection);
          toast(`Accepted ${counted(accepted.reports, "report")}.`);
          await afterwards();
        },
      });
    const remove = () => takeBack(visit, selection, `Delete ${what}?`, afterwards);
    return row(
      button("Accept", accept, { kind: "quiet", label: `Accept ${what}` }),
      button("Delete", remove, { kind: "quiet danger", label: `Delete ${what}` }),
    );
  };
  const columns = {
    Key: ({ key, key_name }) => key_name || key || NOTHING,
    Device: ({ device }) => device ?? NOTHING,
    Reports: ({ reports }) => number(reports),
    Measured: ({ since, until }) => `${moment(since)} to ${moment(until)}`,
    Why: ({ reason }) => sentence(reason),
    "": verdicts,
  };
  const advice = "Accept them if the building has really changed. Until then the map does without them.";
  const list = table([], columns, { noun: "source" });
  const element = card("Held back", hint(advice), list);
  const show = (sources) => {
    element.hidden = !sources.length;
    list.show(sources);
  };
  return { element, show };
}
