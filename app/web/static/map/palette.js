// The map's colours. Each ramp changes steadily in lightness, so its order shows without any sense of hue.

import { theme } from "../lib/theme.js";

const PALETTES = {
  light: {
    ground: "#ffffff",
    grid: "#edf0f3",
    ink: "#16212b",
    accent: "#0b6b8a",
    device: "#d9530b",
    warn: "#865400",
    absent: "#f4f5f7",
    ramps: {
      plenty: ["#cdeae3", "#a1d7d3", "#70bdca", "#469dbd", "#3073a8"],
      trouble: ["#f9e3bd", "#f1c4a8", "#e2a0a0", "#bb749f", "#835397"],
    },
  },
  dark: {
    ground: "#10171e",
    grid: "#1b252f",
    ink: "#e8eef3",
    accent: "#5cc3e4",
    device: "#ff9a57",
    warn: "#f0c065",
    absent: "#182028",
    ramps: {
      plenty: ["#1a3b50", "#1d566f", "#257689", "#3c98a0", "#72c0b4"],
      trouble: ["#3b2f5e", "#633e76", "#915085", "#c6758a", "#ecab93"],
    },
  },
};

export const palette = () => PALETTES[theme()];
