// Names on the map. None is printed over another on its canvas, and a long one is cut short.

const MAX_WIDTH_PX = 170;
const LINE_PX = 16;
const PADDING_PX = 4;

/** No later name is drawn over the dot at this pixel. */
export function keepClear({ labels }, [left, top]) {
  labels.push({ start: left - PADDING_PX, top, width: 2 * PADDING_PX });
}

/**
 * Draws nothing, and gives false, where an earlier name lies. `left` is its middle, or with `align: "left"` its
 * start. One that is `backed` hides what the canvas below has there.
 */
export function drawLabel(pen, text, left, top, { align = "center", maxWidthPx = MAX_WIDTH_PX, backed } = {}) {
  const { ctx, view, colours, labels } = pen;
  if (!view.shows([left, top])) return false;
  const shown = shortened(ctx, text, maxWidthPx);
  const width = ctx.measureText(shown).width + 2 * PADDING_PX;
  const wanted = align === "left" ? left - PADDING_PX : left - width / 2;
  const start = Math.max(0, Math.min(wanted, view.width - width));
  const overlaps = (other) =>
    Math.abs(other.top - top) < LINE_PX && other.start < start + width && start < other.start + other.width;
  if (labels.some(overlaps)) return false;
  labels.push({ start, top, width });

  Object.assign(ctx, { textAlign: "left", textBaseline: "middle", lineWidth: 3 });
  ctx.strokeStyle = ctx.fillStyle = colours.ground;
  if (backed) {
    ctx.beginPath();
    ctx.roundRect(start, top - LINE_PX / 2, width, LINE_PX, PADDING_PX);
    ctx.fill();
  } else ctx.strokeText(shown, start + PADDING_PX, top);
  ctx.fillStyle = colours.ink;
  ctx.fillText(shown, start + PADDING_PX, top);
  return true;
}

/** It loses its middle, because names often differ only at their end. */
function shortened(ctx, text, maxWidthPx) {
  const { width } = ctx.measureText(text);
  if (width <= maxWidthPx) return text;
  const letters = [...text];
  const kept = Math.max(1, Math.floor((letters.length * maxWidthPx) / width / 2) - 1);
  return [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("");
}
