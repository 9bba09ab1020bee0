// Choosing what the cells' colours show, and reading one cell.

import { ApiError } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { coordinates, counted } from "../../lib/format.js";
import { spelled } from "../../lib/transmitters.js";
import { squareKey } from "../../map/cells.js";
import { byAge, byCoverage, byError, byStrength } from "../../map/colourings.js";
import { age } from "../../ui/age.js";
import { card, hint, notice, stack } from "../../ui/blocks.js";
import { field, input, segments } from "../../ui/forms.js";

const MODES = [
  ["coverage", "Coverage"],
  ["age", "Age"],
  ["error", "Error"],
  ["signal", "Signal"],
];
const UNITS = { error: "m off", signal: "dBm" };

export function cellColours(visit, map) {
  let [mode, model, colouring, cover] = ["coverage", null, null, null];
  let turns = 0;
  const known = h("datalist", { id: "transmitters" });
  const transmitter = input("transmitter", {
    list: known.id,
    onchange: () => choose(mode),
  });
  const chooser = h("div", { hidden: true }, field("Transmitter", transmitter), known);
  const [lack, reading] = [h("div", { "aria-live": "polite" }), h("div", { "aria-live": "polite" })];
  const wanted = () => spelled(transmitter.value) || transmitter.placeholder;

  const colourings = {
    coverage: () => byCoverage(map.cells),
    age: () => byAge(map.cells),
    async error() {
      const errors = model ? (await visit.get(`models/${model}`)).record.place_errors : [];
      return byError(map.cells, errors, visit.site.cell_size_m);
    },
    signal: async () => byStrength(wanted() ? await visit.get("cells", { transmitter: wanted() }) : map.cells),
  };
  const lacking = {
    error: () => "No cell has been tested yet. That takes a calibration with reports to hold out.",
    signal: () =>
      wanted()
        ? `No cell has heard ${wanted()}. Clear the field to choose from those that are known.`
        : "Type a transmitter's address.",
  };
  const recolour = async () => {
    const turn = ++turns;
    let made, refusal;
    try {
      made = await colourings[mode]();
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 422) throw error;
      [made, refusal] = [byStrength(map.cells), error.message];
    }
    if (turn !== turns) return;
    colouring = made;
    map.colour(cover ?? colouring);
    const isBlank = mode in lacking && made.cells.every((cell) => made.measure(cell) == null);
    fill(lack, isBlank && notice("warn", refusal ?? lacking[mode]()));
  };
  const choose = (chosen) => {
    [mode, cover] = [chosen, null];
    chooser.hidden = mode !== "signal";
    fill(reading, hint("Pick a cell on the map to read it."));
    return recolour();
  };
  choose(mode);

  return {
    element: card("Colour cells by", segments("Colour cells by", MODES, mode, choose), stack(chooser, lack, reading)),

    update(health) {
      if (health.model === model) return recolour();
      model = health.model;
      const ids = health.transmitters.map(({ id }) => spelled(id));
      fill(
        known,
        ids.map((value) => h("option", { value })),
      );
      transmitter.placeholder = ids[0] ?? ""; // a value would narrow the suggestions to itself
      return recolour();
    },

    /** Shows another colouring in place of the chosen one, until it is given null. */
    coverWith(other) {
      map.colour((cover = other) ?? colouring);
    },

    inspect(place) {
      const sizeM = visit.site.cell_size_m;
      const key = squareKey(place, sizeM);
      const cell = map.onFloor(colouring.cells).find((each) => squareKey(each, sizeM) === key);
      const value = cell && mode in UNITS ? colouring.measure(cell) : null;
      const facts = cell
        ? [value != null && `${value.toFixed(1)} ${UNITS[mode]}`, counted(cell.reports, "report")]
        : ["no reports"];
      fill(
        reading,
        hint(
          h("strong", {}, `At ${coordinates(place)}: `),
          facts.filter(Boolean).join(", "),
          cell && [", updated ", age(cell.updated)],
        ),
      );
    },
  };
}
