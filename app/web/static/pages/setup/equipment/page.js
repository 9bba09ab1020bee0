// Saying where the hardware hangs.

import { fill, h } from "../../../lib/dom.js";
import { readEquipment } from "../../../lib/equipment.js";
import { centimetric, metres, number, place } from "../../../lib/format.js";
import { besideMap, SiteMap } from "../../../map/site-map.js";
import { drawDiamond, drawEquipment, drawInferred } from "../../../map/transmitters.js";
import { badge, button, card, entry, hint, linkButton, notice } from "../../../ui/blocks.js";
import { confirmFirst } from "../../../ui/dialog.js";
import { entryList } from "../../../ui/listing.js";
import { toast } from "../../../ui/toast.js";
import { equipmentEditor } from "./editor.js";
import { DRAGGED_RADIO, heardRadios } from "./heard.js";
import { equipmentImport } from "./importing.js";

const POLL_MS = 2000;

export async function equipmentPage(visit) {
  let [pieces, places, dragged, headline] = [[], [], null, null];
  const caption = h("div", { class: "caption", "aria-hidden": "true" });
  const status = h("div", { role: "status" });

  const refresh = () => Promise.all([lookAgain(), heard.lookAgain()]);
  const save = async (edit, saved) => {
    const { listed } = await visit.send("PATCH", "equipment", edit);
    saved?.();
    toast(`Saved. The list has ${number(listed)} ${listed === 1 ? "address" : "addresses"}.`);
    await refresh();
  };
  const moveTo = (piece, { x, y, floor }) => {
    if (editor.holds(piece)) return editor.placeAt({ x, y, floor });
    const { name, height_m } = piece.entry;
    return save({ put: piece.ids.map((id) => ({ id, name, height_m, x: centimetric(x), y: centimetric(y), floor })) });
  };
  const remove = async (piece, removed) => {
    const { warnings, listed } = await visit.preview("PATCH", "equipment", { remove: piece.ids });
    const loss = `${number(piece.ids.length)} of the list's ${number(listed + piece.ids.length)} addresses will go, and the map will no longer use that place.`;
    confirmFirst({
      title: `Remove ${piece.label}?`,
      consequence: [loss, ...warnings].join(" "),
      action: "Remove",
      submit: () => save({ remove: piece.ids }, removed),
    });
  };
  const pieceAt = (point) =>
    map.nearest(
      pieces.map((piece) => ({ ...piece.at, piece })),
      point,
    )?.piece;

  const map = new SiteMap(visit, {
    extent: () => pieces.map((piece) => piece.at),
    pick(point) {
      map.canvas.hold();
      const piece = pieceAt(point);
      if (piece && !editor.isAdding() && !editor.holds(piece)) editor.edit(piece);
      else if (editor.isActive()) editor.placeAt(point);
    },
    grab(start) {
      const piece = pieceAt(start);
      const show = (point) => {
        dragged = point;
        map.canvas.animate();
      };
      const drop = async (point) => {
        map.canvas.hold();
        try {
          await moveTo(piece, { ...point, floor: map.floor });
        } finally {
          show(null);
        }
      };
      return piece && { move: show, drop, cancel: () => show(null) };
    },
    drawStill(pen) {
      drawInferred(pen, places, map.floor);
      drawEquipment(pen, pieces, map.floor);
    },
    drawMoving(pen) {
      const at = dragged ?? pieces.find((piece) => piece.at.floor === map.floor && editor.holds(piece))?.at;
      if (at) drawDiamond(pen, at, { colour: pen.colours.device, radiusPx: 11 });
    },
  });
  map.showsCellsOnPlan = false;
  map.element.append(caption);
  // The panel may be scrolled away, so the map says in a word or two what is going on.
  const showCaption = () => fill(caption, editor.isActive() ? badge("Pick its place", "info") : headline);
  const changed = () => {
    showCaption();
    map.canvas.animate();
  };
  const editor = equipmentEditor(visit, map, { save, remove, changed });
  const heard = await heardRadios(visit, (radio) => {
    editor.add(radio);
    map.element.scrollIntoView({ block: "nearest" });
    if (document.activeElement.matches(":focus-visible")) map.element.firstChild.focus();
  });
  map.takeDrops(DRAGGED_RADIO, (id, { x, y, floor }) => {
    map.canvas.hold();
    save({ put: [{ id, x: centimetric(x), y: centimetric(y), floor }] });
  });

  const line = (piece) => {
    const { ids, label, at, misplaced } = piece;
    const addresses = label === ids[0] ? ids.slice(1) : ids;
    const choose = () => Promise.all([editor.edit(piece), at.x != null && map.showFloor(at.floor)]);
    const element = entry(label, [place(at), ...addresses].join(" · "), choose);
    if (!misplaced) return element;
    element.querySelector("strong").append(" ", badge("Misplaced", "warn"));
    const off = misplaced.off_m ? `, ${metres(misplaced.off_m, 0)} away` : "";
    const follow = button("Move it there", () => moveTo(piece, misplaced), { label: `Move ${label} there` });
    return [element, notice("warn", `Scans put it at ${place(misplaced)}${off}.`, misplaced.x != null && follow)];
  };
  const list = entryList(line, {
    noun: "name, address or room",
    pageSize: 10,
    texts: ({ ids, label, at }) => [label, at.zone, ...ids],
    whenEmpty: () => hint("Nothing is listed yet. Three or four pieces on a floor give a first position."),
  });

  // A job's progress is left out, or each look would read the health and the cells anew.
  const readJob = async () => (await visit.get("jobs", { kind: "calibration", limit: 1 })).map(withoutProgress);
  const read = () => Promise.all([readEquipment(visit), readJob()]);
  const show = async ([equipment, [job]]) => {
    ({ pieces, places } = equipment);
    const [health] = await Promise.all([visit.get("health"), map.load()]);
    editor.offerRooms(map.zones);
    list.show(pieces.toSorted((a, b) => Boolean(b.misplaced) - Boolean(a.misplaced)));
    const [tone, brief, ...detail] = modelState(visit, health, job);
    fill(status, pieces.length > 0 && notice(tone, detail));
    headline = pieces.length > 0 && badge(brief, tone);
    showCaption();
  };
  const lookAgain = await visit.watch(read, show, POLL_MS);
  const importing = equipmentImport(visit, () => refresh().then(() => map.canvas.fit()));
  const listed = card("Listed", status, list);
  return besideMap("Equipment", map.element, importing, heard.element, editor.element, listed);
}

const withoutProgress = ({ id, reason, finished }) => ({ id, reason, finished });

/** A tone, a word or two, and the whole of it. */
function modelState(visit, health, job) {
  const advice = h("p", {}, health.advice);
  if (job && !job.finished) return ["info", "Calibrating…", `Calibrating, because ${job.reason}.`];
  if (health.model == null || health.equipment_is_new) return ["warn", "Not in a model", advice];
  if (health.misplaced.length) return ["warn", `${health.misplaced.length} misplaced`, advice];
  if (health.needs_care) return ["warn", "Needs care", advice];
  const answers = `Model v${health.model} answers`;
  return ["good", answers, h("p", {}, `${answers}.`), linkButton("See the map", visit.link("map"))];
}
