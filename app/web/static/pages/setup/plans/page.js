// Uploading a floor's plan, and laying it on the site's metres. Each floor keeps its own draft until that is saved.

import { orMissing } from "../../../lib/api.js";
import { fill, h } from "../../../lib/dom.js";
import { guardUnsaved } from "../../../lib/unsaved.js";
import { Picture } from "../../../map/plan.js";
import { besideMap, SiteMap } from "../../../map/site-map.js";
import { button, card, folded, hint, notice, row, stack } from "../../../ui/blocks.js";
import { confirmFirst } from "../../../ui/dialog.js";
import { dropArea } from "../../../ui/drop-area.js";
import { field, form, numberInput, sideBySide, startOver, valuesOf } from "../../../ui/forms.js";
import { confirmLoss } from "../../../ui/loss.js";
import { toast } from "../../../ui/toast.js";
import { layingTools } from "./tools.js";

const PROVISIONAL_WIDTH_M = 50;
const required = true;

export async function plansPage(visit) {
  const map = new SiteMap(visit, {
    pick: (point) => map.plan && tools.pick(point),
    floorChanged: () => showAnew(),
    drawStill: (pen) => tools.draw(pen),
  });
  const { drafts } = map;
  const draft = (changes) => {
    drafts.set(map.floor, { ...map.plan, ...changes });
    showState();
  };
  const tools = layingTools(map, (changes) => {
    draft(changes);
    showPlacing();
  });
  const reload = async (floor) => {
    drafts.delete(floor);
    map.forgetPicture();
    await map.load();
    if (floor === map.floor) showAnew();
    else showState();
  };

  const take = async ([file]) => {
    // A new picture of a floor most often lies where the old one did.
    const [floor, lies] = [map.floor, map.plan ?? { x: 0, y: 0, width_m: PROVISIONAL_WIDTH_M, isUnscaled: true }];
    drafts.set(floor, { ...lies, picture: await Picture.of(file) });
    map.canvas.fit();
    showAnew();
  };
  const save = async (placing) => {
    const { floor, plan } = map;
    await visit.send("PUT", `floors/${floor}/plan`, plan.picture.file, placing);
    toast(`The plan of floor ${floor} is saved.`);
    await reload(floor);
  };
  const removePlan = (floor) =>
    confirmFirst({
      title: `Remove the plan of floor ${floor}?`,
      consequence: "Its picture and scale are deleted for good. Reports, zones and positions stay as they are.",
      action: "Remove",
      submit: () => visit.send("DELETE", `floors/${floor}/plan`).then(() => reload(floor)),
    });
  const removeOutline = (floor) =>
    confirmFirst({
      title: `Remove the outline of floor ${floor}?`,
      consequence: "It is deleted for good. Reports, zones and positions stay as they are.",
      action: "Remove",
      submit: () => visit.send("DELETE", `floors/${floor}/outline`).then(() => map.load().then(showState)),
    });
  const removeFloor = async (floor) => {
    const afterwards = async () => {
      drafts.delete(floor);
      await map.leaveFloor();
      showAnew();
    };
    const [title, done] = [`Remove floor ${floor}?`, () => `Removed floor ${floor}.`];
    const asking = confirmLoss(visit, {
      title,
      action: "Remove",
      path: `floors/${floor}`,
      query: { contents: true },
      done,
      afterwards,
    });
    // The service knows nothing of a floor that was only gone to.
    if ((await orMissing(asking)) === null) await afterwards();
  };

  const preview = () => placing.checkValidity() && draft({ ...valuesOf(placing), isUnscaled: false });
  const number = (name, min) => numberInput(name, { required, min, oninput: preview });
  const discard = button("Discard", () => reload(map.floor));
  const removal = button("Remove plan", () => removePlan(map.floor), { kind: "danger" });
  const outlineRemoval = button("Remove its outline…", () => removeOutline(map.floor), { kind: "quiet danger" });
  const placing = form(
    { action: "Save plan", submit: save, others: [discard, removal] },
    sideBySide(
      field("Width, m", number("width_m", 0.01)),
      field("Left x, m", number("x")),
      field("Bottom y, m", number("y")),
    ),
  );
  const [picture, unsaved] = [stack(), stack()];
  const editor = stack(card("Lay it on the map", tools.element), card("Where it lies", placing));

  const showPlacing = () => startOver(placing, { ...map.plan, ...(map.plan?.isUnscaled && { width_m: null }) });
  const showState = () => {
    const floors = [...drafts.keys()].sort((a, b) => a - b);
    fill(
      unsaved,
      floors.length > 0 && notice("warn", `Not saved yet: the plan of floor ${floors.join(", and of floor ")}.`),
    );
    [editor.hidden, discard.hidden, removal.hidden] = [!map.plan, !drafts.has(map.floor), drafts.has(map.floor)];
    outlineRemoval.hidden = !map.outline;
    map.canvas.redraw();
  };
  const showAnew = () => {
    const title = map.plan ? "Replace the picture" : "Drop a plan here";
    fill(
      picture,
      card(
        `Plan of floor ${map.floor}`,
        !map.plan && hint("This floor has no plan. One is only for display: positions do not depend on it."),
        dropArea(title, "PNG, JPEG or SVG", { accept: ".png,.jpg,.jpeg,.svg" }, take),
        unsaved,
      ),
    );
    tools.startOver();
    showPlacing();
    showState();
  };
  await map.load();
  showAnew();
  guardUnsaved(visit, () => drafts.size > 0);

  const floorForm = form(
    { action: "Go to floor", kind: "", submit: ({ floor }) => map.showFloor(floor) },
    field("Floor number", numberInput("floor", { required, step: 1, min: -1000, max: 1000 })),
  );
  const floors = [
    folded("Add another floor", floorForm),
    row(
      button("Remove this floor…", () => removeFloor(map.floor), { kind: "quiet danger" }),
      outlineRemoval,
    ),
  ];
  return besideMap("Plans", map.element, picture, editor, h("section", { class: "card" }, floors));
}
