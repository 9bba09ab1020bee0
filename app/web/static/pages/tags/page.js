// The tags that a site follows.

import { h } from "../../lib/dom.js";
import { byDevice, NOTHING, perSecond, place } from "../../lib/format.js";
import { age } from "../../ui/age.js";
import { badge, button, empty, row, sheet, warning } from "../../ui/blocks.js";
import { table } from "../../ui/table.js";
import { trailLink } from "../history/link.js";
import { wayToDemoTags } from "../map/demo.js";
import { mapLink } from "../map/following.js";
import { askToErase } from "./changes.js";
import { editTag } from "./editor.js";
import { listeningCard } from "./listening.js";

const POLL_MS = 3000;

export async function tagsPage(visit) {
  const afterwards = () => lookAgain();
  const columns = {
    Tag: described,
    Place: ({ position }) => (position ? place(position) : NOTHING),
    "Last heard": (tag) => age(tag.last_heard),
    Sightings: (tag) => perSecond(tag.rate),
    "": (tag) =>
      row(
        tag.position && [mapLink(visit, tag.device), trailLink(visit, tag.device)],
        button("Edit", () => editTag(visit, tag, { afterwards }), { kind: "quiet", label: `Edit ${tag.device}` }),
        button("Erase", () => askToErase(visit, tag, afterwards), {
          kind: "quiet danger",
          label: `Erase ${tag.device}`,
        }),
      ),
  };
  const list = table([], columns, {
    noun: "tag",
    texts: (tag) => [tag.device, tag.position?.zone, ...tag.addresses],
    whenEmpty: () => empty("tag", "No tags yet", "Listen for one, or add it by its address, iBeacon or IRK."),
  });
  const show = (tags) => list.show(tags.toSorted(byDevice));
  const lookAgain = await visit.watch(() => visit.get("tags"), show, POLL_MS);
  const add = button("Add a tag by hand", () => editTag(visit, {}, { isNew: true, afterwards }));
  const listening = await listeningCard(visit, add, afterwards);
  const lead = "Tags, watches and phones that receivers hear. Only those that are enrolled here are followed.";
  return sheet(
    "Tags",
    lead,
    visit.simulated && (await wayToDemoTags(visit, "tags")),
    listening,
    h("section", { class: "card register" }, list),
  );
}

function described(tag) {
  const fixed = tag.equipment ? `Is ${tag.equipment}` : tag.location && `Fixed at ${place(tag.location)}`;
  return [
    h("strong", {}, tag.device),
    [tag.away && "Away", tag.has_irk && "IRK", tag.learn && "Learns", fixed].map((text) => (text ? badge(text) : null)),
    h("small", { class: "mono" }, tag.addresses.join(", ")),
    tag.warning && warning(tag.warning),
  ];
}
