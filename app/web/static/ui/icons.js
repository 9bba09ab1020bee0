// Line icons on a grid of 24.

import { svg } from "../lib/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  map: "M4 4h16v16H4zM4 11h6M14 11h6M11 4v4M14 11v9",
  pin: `M12 21l-5.2-6.6a7 7 0 1 1 10.4 0z${ring(12, 10, 2.3)}`,
  target: `${ring(12, 12, 7)}${ring(12, 12, 2)}M12 2v3M12 19v3M2 12h3M19 12h3`,
  phone: "M8.5 3h7a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM11 17.5h2",
  sliders: `M4 7h8M18 7h2M4 17h2M12 17h8${ring(15, 7, 2.6)}${ring(9, 17, 2.6)}`,
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  key: `${ring(7.5, 12, 4)}M11.5 12H21v4M17 12v3`,
  antenna: `${ring(12, 10, 1.6)}M12 12v9M7.8 5.8a6 6 0 0 0 0 8.4M16.2 5.8a6 6 0 0 1 0 8.4M5 3a10 10 0 0 0 0 14M19 3a10 10 0 0 1 0 14`,
  tag: `M4 4h8l8.5 8.5-8 8L4 12z${ring(8.5, 8.5, 1)}`,
  people: `${ring(9, 8, 3.3)}M3 20a6 6 0 0 1 12 0M15.5 4.9a3.3 3.3 0 0 1 0 6.2M17.5 14.5A6 6 0 0 1 21 20`,
  bell: "M4.5 17h15L18 14.5V10a6 6 0 0 0-12 0v4.5zM10 20.5h4",
  play: "M8 5l11 7-11 7z",
  pause: "M8.5 5v14M15.5 5v14",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  back: "M14.5 6l-6 6 6 6",
  on: "M9.5 6l6 6-6 6",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  moon: "M20 14A8.3 8.3 0 1 1 10 4a6.8 6.8 0 0 0 10 10z",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  alert: "M12 4l9 16H3zM12 10v4.5M12 17v.5",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
