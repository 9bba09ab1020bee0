// Setting a plan's scale and origin by picking points on it.

import { ApiError } from "../../../lib/api.js";
import { fill } from "../../../lib/dom.js";
import { centimetric } from "../../../lib/format.js";
import { drawLabel } from "../../../map/labels.js";
import { drawDot, drawLine } from "../../../map/marks.js";
import { hint, stack } from "../../../ui/blocks.js";
import { field, form, numberInput, segments, startOver } from "../../../ui/forms.js";

const TOOLS = [
  ["scale", "Set the scale"],
  ["origin", "Set the origin"],
];
const ORIGIN_HELP = "Pick the point that is x = 0, y = 0. Use the same corner on every floor.";
const SCALE_HELP = ["Pick two points on the plan whose distance you know.", "Now pick the second point."];

/** `change` gets the plan's new `x`, `y` or `width_m`. */
export function layingTools(map, change) {
  let [tool, ends] = ["scale", []];
  const guide = stack();

  const show = (chosen, picked = []) => {
    [tool, ends] = [chosen, picked];
    const help = tool === "origin" ? ORIGIN_HELP : SCALE_HELP[ends.length];
    fill(guide, segments("Tool", TOOLS, tool, show), help && hint(help));
    scaling.hidden = Boolean(help);
    map.canvas.redraw();
  };
  const rescale = ({ distance }) => {
    const factor = distance / Math.hypot(ends[0].x - ends[1].x, ends[0].y - ends[1].y);
    if (!Number.isFinite(factor)) throw new ApiError("pick two different points");
    const [x, y, width_m] = ["x", "y", "width_m"].map((name) => centimetric(map.plan[name] * factor));
    map.canvas.fit();
    change({ x, y, width_m, isUnscaled: false });
    startOver(scaling);
    show("origin");
  };
  const distance = numberInput("distance", { required: true, min: 0.01 });
  const scaling = form({ action: "Apply", submit: rescale }, field("Distance between them, m", distance));

  return {
    element: stack(guide, scaling),
    startOver: () => show("scale"),

    pick(point) {
      if (tool === "origin") {
        map.canvas.fit();
        return change({ x: centimetric(map.plan.x - point.x), y: centimetric(map.plan.y - point.y) });
      }
      show(tool, [...(ends.length === 1 ? ends : []), point]);
      return distance.focus();
    },

    draw(pen) {
      const origin = { x: 0, y: 0 };
      const [left, top] = pen.view.toPixels(origin);
      drawDot(pen, origin, pen.colours.accent, 5);
      drawLabel(pen, "0, 0", left + 9, top - 9, { align: "left" });
      drawLine(pen, ends, { colour: pen.colours.device });
      for (const end of ends) drawDot(pen, end, pen.colours.device);
    },
  };
}
