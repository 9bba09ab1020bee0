// The calibration page: how well the model fits, and how each version came to be.

import { fill, h } from "../../lib/dom.js";
import { card, empty, linkButton, sheet, stack } from "../../ui/blocks.js";
import { toast } from "../../ui/toast.js";
import { heldBack } from "./held-back.js";
import { errorOverTime, versionTable } from "./history.js";
import { modelDetails } from "./model.js";
import { calibrationControl, fitness } from "./status.js";

const JOB_POLL_MS = 1000;
const HEALTH_POLL_MS = 5000;

export async function calibrationPage(visit) {
  let [models, chosen] = [[], null];
  const [state, history, details] = [stack(), stack(), stack()];
  const held = heldBack(visit, () => lookAtModels());

  const showModel = async (version) => {
    chosen = version;
    const model = await visit.get(`models/${version}`);
    if (version !== chosen) return;
    fill(details, modelDetails(visit, model));
    const active = models.find((each) => each.active)?.version;
    list.show(models.map((each) => ({ ...each, isChosen: each.version === chosen, isOlder: each.version < active })));
  };
  const inspect = async (version) => {
    await showModel(version);
    details.scrollIntoView({ behavior: "smooth" });
  };
  const activate = async (version) => {
    await visit.send("POST", `models/${version}/activate`);
    toast(`Model v${version} now answers.`);
    await lookAtModels();
  };
  const list = versionTable(inspect, activate);
  const versions = card("Versions", list);
  const showModels = async (listed) => {
    models = listed;
    versions.hidden = !models.length;
    fill(history, models.length ? card("Error over time", errorOverTime(models)) : noModels(visit));
    if (models.length) await showModel((models.find((each) => each.active) ?? models[0]).version);
    else fill(details);
  };

  const showState = ([health, listed]) => {
    const active = listed.find((each) => each.active);
    fill(state, fitness(health, active));
    held.show(health.held_back);
  };
  const lookAtModels = await visit.watch(
    () => Promise.all([visit.get("health"), visit.get("models")]),
    async (both) => {
      showState(both);
      if (JSON.stringify(both[1]) !== JSON.stringify(models) || !models.length) await showModels(both[1]);
    },
    HEALTH_POLL_MS,
  );
  const control = await calibrationControl(visit, JOB_POLL_MS, lookAtModels);
  return sheet(
    "Calibration",
    "A calibration learns from the equipment and every report so far, and tests itself on reports that it holds out.",
    h("div", { class: "columns" }, stack(card("How the model fits", state), control), history),
    held.element,
    details,
    versions,
  );
}

function noModels(visit) {
  const actions = [linkButton("Place equipment", visit.link("equipment")), linkButton("Survey", visit.link("survey"))];
  const advice =
    "Calibrate once there are reports from two or more known places, or a list of where the hardware hangs.";
  return h("section", { class: "card" }, empty("target", "No model yet", advice, actions));
}
