// Saying where the hardware hangs.

import { fill, h } from "../../../lib/dom.js";
import { readEquipment } from "../../../lib/equipment.js";
import { centimetric, metres, number, place } from "../../../lib/format.js";
import { besideMap, SiteMap } from "../../../map/site-map.js";
import { drawDiamond, drawEquipment, drawInferred } from "../../../map/transmitters.js";
import { badge, button, card, entry, hint, linkButton, notice } from "../../../ui/blocks.js";
import { confirmFirst } from "../../../ui/dialog.js";
import { field, input } from "../../../ui/forms.js";
import { toast } from "../../../ui/toast.js";
import { equipmentEditor } from "./editor.js";
import { DRAGGED_RADIO, heardRadios } from "./heard.js";
import { equipmentImport } from "./importing.js";

const POLL_MS = 2000;
const REACH_PX = 18;
const SHOWN = 100;

export async function equipmentPage(visit) {
  let [pieces, places, dragged, headline] = [[], [], null, null];
  const caption = h("div", { class: "caption", "aria-hidden": "true" });
  const [status, list] = [h("div", { role: "status" }), h("div", { class: "entries scrolls" })];
  const search = input("search", { type: "search", oninput: () => showList() });
  const finder = field("Find a name, an address or a room", search);

  const refresh = () => Promise.all([lookAgain(), heard.lookAgain()]);
  const save = async (edit) => {
    const { listed } = await visit.send("PATCH", "equipment", edit);
    toast(`Saved. The list has ${number(listed)} ${listed === 1 ? "address" : "addresses"}.`);
    await refresh();
  };
  const moveTo = (piece, { x, y, floor }) => {
    if (editor.holds(piece)) return editor.placeAt({ x, y, floor });
    const { name, height_m } = piece.entry;
    return save({ put: piece.ids.map((id) => ({ id, name, height_m, x: centimetric(x), y: centimetric(y), floor })) });
  };
  const remove = (piece, removed) =>
    confirmFirst({
      title: `Remove ${piece.label}?`,
      consequence: "The map will no longer use its place.",
      action: "Remove",
      submit: () => save({ remove: piece.ids }).then(removed),
    });
  const pieceAt = (point) => {
    const gapPx = ({ at }) => Math.hypot(at.x - point.x, at.y - point.y) * map.canvas.view.scale;
    const near = pieces.filter((piece) => piece.at.floor === map.floor && gapPx(piece) <= REACH_PX);
    return near.sort((a, b) => gapPx(a) - gapPx(b))[0];
  };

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
  const editor = equipmentEditor(map, { save, remove, changed });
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
  const showList = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = pieces.filter(({ ids, label, at }) => [label, at.zone, ...ids].join().toLowerCase().includes(wanted));
    found.sort((a, b) => Boolean(b.misplaced) - Boolean(a.misplaced));
    finder.hidden = !wanted && pieces.length <= SHOWN / 10;
    fill(
      list,
      found.slice(0, SHOWN).map(line),
      found.length > SHOWN && hint(`These are the first ${SHOWN} of ${number(found.length)}.`),
      !pieces.length && hint("Nothing is listed yet. Three or four pieces on a floor give a first position."),
    );
  };

  // A job's progress is left out, or each look would read the health and the cells anew.
  const readJob = async () => (await visit.get("jobs", { kind: "calibration", limit: 1 })).map(withoutProgress);
  const read = () => Promise.all([readEquipment(visit), readJob()]);
  const show = async ([equipment, [job]]) => {
    ({ pieces, places } = equipment);
    const [health] = await Promise.all([visit.get("health"), map.load()]);
    editor.offerRooms(map.zones);
    showList();
    const [tone, brief, ...detail] = modelState(visit, health, job);
    fill(status, pieces.length > 0 && notice(tone, detail));
    headline = pieces.length > 0 && badge(brief, tone);
    showCaption();
  };
  const lookAgain = await visit.watch(read, show, POLL_MS);
  const importing = equipmentImport(visit, () => refresh().then(() => map.canvas.fit()));
  const listed = card("Listed", status, finder, list);
  return besideMap("Equipment", map.element, importing, heard.element, editor.element, listed);
}

const withoutProgress = ({ id, reason, finished }) => ({ id, reason, finished });

/** A tone, a word or two, and the whole of it. */
function modelState(visit, health, job) {
  const advice = h("p", {}, health.advice);
  if (job && !job.finished) return ["info", "Calibrating…", `Calibrating, because ${job.reason}.`];
  if (health.model == null || health.equipment_is_new) return ["warn", "Not in a model", advice];
  if (health.misplaced.length) return ["warn", `${health.misplaced.length} misplaced`, advice];
  const answers = `Model v${health.model} answers`;
  return ["good", answers, h("p", {}, `${answers}.`), linkButton("See the map", visit.link("map"))];
}
