// Saving what the service gave as a file. A plain link could not send the key.

import { h } from "../lib/dom.js";

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
