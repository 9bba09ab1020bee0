// Drawing and naming zones.

import { ApiError, segment } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { centimetric, counted } from "../../lib/format.js";
import { cornersOf, drawDot, drawLine } from "../../map/marks.js";
import { besideMap, SiteMap } from "../../map/site-map.js";
import { button, card, entry, hint, row } from "../../ui/blocks.js";
import { confirmFirst, confirmIfCostly, dialog } from "../../ui/dialog.js";
import { field, form, input, textArea } from "../../ui/forms.js";
import { toast } from "../../ui/toast.js";

const MIN_CORNERS = 3;
const CORNER = /^(-?\d+(?:\.\d+)?)[\s,;]+(-?\d+(?:\.\d+)?)$/;
const alike = (a, b) => folded(a) === folded(b);
const folded = (name) => name.trim().replace(/\s+/g, " ").toLowerCase().normalize();

export async function zonesPage(visit) {
  let edited = null;
  const name = input("name", { required: true, maxlength: 128 });
  const corners = textArea("corners", { placeholder: "0, 0\n8, 0\n8, 6", oninput: () => map.canvas.redraw() });
  const list = h("div", { class: "entries" });
  const lines = () =>
    corners.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const polygon = () => lines().map((line) => line.match(CORNER)?.slice(1).map(Number));
  const write = (written) => {
    corners.value = written.join("\n");
    map.canvas.redraw();
  };

  const edit = async (zone) => {
    [edited, name.value] = [zone?.name, zone?.name ?? ""];
    name.readOnly = Boolean(zone);
    write((zone?.polygon ?? []).map((corner) => corner.join(", ")));
    if (zone?.polygon) await map.showFloor(zone.floor);
  };
  const load = async () => {
    await map.load();
    fill(
      list,
      map.zones.length
        ? map.zones.map(line)
        : hint("No zones yet. Pick the corners of a room on the map, and name it."),
    );
  };
  const save = async () => {
    const [shape, called] = [polygon(), edited ?? name.value.trim()];
    if (shape.includes(undefined)) throw new ApiError(`corner ${shape.indexOf(undefined) + 1} is not written as x, y`);
    if (shape.length < MIN_CORNERS)
      throw new ApiError(`a zone needs ${MIN_CORNERS} corners or more: pick them on the map`);
    if (!edited && map.zones.some((zone) => alike(zone.name, called) && zone.polygon)) {
      throw new ApiError("a zone has this name already: choose it in the list to redraw it");
    }
    const request = ["PUT", `zones/${segment(called)}`, { floor: map.floor, polygon: shape }];
    await change(request, `Save ${called}?`, "Save anyway");
  };
  const carryOut = async (request) => {
    await visit.send(...request);
    await edit(null);
    await load();
  };
  const change = async (request, title, action) => {
    const { warnings } = await visit.preview(...request);
    const submit = () => carryOut(request).then(() => toast("The zone is saved."));
    await confirmIfCostly({ title, warnings, action, submit });
  };
  const rename = (zone) =>
    dialog(`Rename ${zone.name}`, (close) => {
      const submit = async ({ name: wanted }) => {
        if (!wanted) throw new ApiError("give the zone a name");
        const merge = map.zones.some((other) => other.name !== zone.name && alike(other.name, wanted));
        const action = merge ? "Merge" : "Rename";
        await change(
          ["PATCH", `zones/${segment(zone.name)}`, { name: wanted, merge }],
          `${action} ${zone.name}?`,
          action,
        );
        close();
      };
      return form(
        { action: "Save name", submit, others: button("Cancel", close) },
        field("New name", input("name", { required: true, maxlength: 128 }), "Another zone's name merges the two."),
      );
    });
  const remove = async (zone) => {
    const request = ["DELETE", `zones/${segment(zone.name)}`];
    const { warnings } = await visit.preview(...request);
    confirmFirst({
      title: `Delete ${zone.name}?`,
      consequence: warnings.join(" ") || "Positions will no longer be given this name.",
      action: "Delete",
      submit: () => carryOut(request),
    });
  };
  const line = (zone) =>
    row(
      entry(
        zone.name,
        zone.polygon ? `Floor ${zone.floor} · ${counted(zone.polygon.length, "corner")}` : "Only a name",
        () => edit(zone),
      ),
      button("Rename", () => rename(zone), { kind: "quiet", label: `Rename ${zone.name}` }),
      button("Delete", () => remove(zone), { kind: "quiet danger", label: `Delete ${zone.name}` }),
    );

  const map = new SiteMap(visit, {
    pick({ x, y }) {
      map.canvas.hold();
      write([...lines(), `${centimetric(x)}, ${centimetric(y)}`]);
    },
    drawStill(pen) {
      for (const zone of map.drawnZones)
        drawLine(pen, cornersOf(zone), { colour: pen.colours.accent, closed: true, tint: 0.12 });
      const points = cornersOf({ polygon: polygon().filter(Boolean) });
      drawLine(pen, points, { colour: pen.colours.device, closed: true, tint: 0.18 });
      for (const point of points) drawDot(pen, point, pen.colours.device, 5);
    },
  });
  map.showsCellsOnPlan = false;
  await load();
  const others = [
    button("Undo corner", () => write(lines().slice(0, -1)), { repeats: true }),
    button("Clear", () => edit(null)),
  ];
  return besideMap(
    "Zones",
    map.element,
    card(
      "Draw a zone",
      hint("A position inside a zone is given its name."),
      form(
        { action: "Save zone", submit: save, others },
        field("Name", name),
        field("Corners", corners, "Pick them on the map, or type x, y in metres on each line."),
      ),
    ),
    card("Zones", list),
  );
}
