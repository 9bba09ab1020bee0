// Drawing and naming zones.

import { counted } from "../../../lib/format.js";
import { cornersOf, drawLine } from "../../../map/marks.js";
import { besideMap, SiteMap } from "../../../map/site-map.js";
import { button, card, entry, hint, row } from "../../../ui/blocks.js";
import { confirmFirst } from "../../../ui/dialog.js";
import { entryList } from "../../../ui/listing.js";
import { toast } from "../../../ui/toast.js";
import { pathOf, zoneEditor } from "./editor.js";
import { geoJsonCard } from "./geojson.js";

const POLL_MS = 5000;

export async function zonesPage(visit) {
  const map = new SiteMap(visit, {
    pick: (place) => editor.addCorner(place),
    floorChanged: () => editor.followFloor(),
    drawStill(pen) {
      for (const zone of map.drawnZones) {
        drawLine(pen, cornersOf(zone), { colour: pen.colours.accent, closed: true, tint: 0.12 });
      }
      editor.draw(pen);
    },
  });
  map.showsCellsOnPlan = false;
  const editor = zoneEditor(visit, map, () => lookAgain());

  const remove = async (zone) => {
    const request = ["DELETE", pathOf(zone.name)];
    const { warnings } = await visit.preview(...request);
    confirmFirst({
      title: `Delete ${zone.name}?`,
      consequence: warnings.join(" ") || "No report is deleted. Positions will no longer be given this name.",
      action: "Delete",
      async submit() {
        await visit.send(...request);
        toast(`Deleted ${zone.name}.`);
        editor.forget(zone);
        await lookAgain();
      },
    });
  };
  const line = (zone) => {
    const detail = zone.polygon ? `Floor ${zone.floor} · ${counted(zone.polygon.length, "corner")}` : "Only a name";
    return row(
      entry(zone.name, detail, () => editor.edit(zone)),
      button("Rename", () => editor.edit(zone, "name"), { kind: "quiet", label: `Rename ${zone.name}` }),
      button("Delete", () => remove(zone), { kind: "quiet danger", label: `Delete ${zone.name}` }),
    );
  };
  const whenEmpty = () => hint("No zones yet. Pick the corners of a room on the map, and name it.");
  const list = entryList(line, { noun: "zone", pageSize: 10, whenEmpty });
  const show = async (zones) => {
    await map.load();
    list.show(zones);
  };
  const lookAgain = await visit.watch(() => visit.get("zones"), show, POLL_MS);
  editor.followFloor();
  const showImported = async ({ outlines: [floor] }) => {
    await Promise.all([lookAgain(), map.load()]);
    await map.showFloor(floor ?? map.floor);
    map.canvas.fit();
  };
  return besideMap("Zones", map.element, editor.element, card("Zones", list), geoJsonCard(visit, showImported));
}
