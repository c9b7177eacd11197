// Light or dark: the system's choice until the user makes one. Also the colours that depend on data.
import { store, stored } from "./storage.js";

/** @typedef {[number, number, number]} Rgb */

/** @type {Record<string, Record<"warm" | "half" | "cold" | "neutral" | "grew" | "shrank", Rgb>>} */
const PALETTES = {
  light: {
    warm: [250, 205, 148],
    half: [200, 220, 238],
    cold: [96, 171, 246],
    neutral: [226, 228, 233],
    grew: [246, 136, 124],
    shrank: [92, 202, 176],
  },
  dark: {
    warm: [133, 88, 40],
    half: [58, 82, 110],
    cold: [38, 116, 206],
    neutral: [60, 66, 78],
    grew: [176, 58, 52],
    shrank: [16, 122, 102],
  },
};

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let chosen = stored("localStorage", "theme");

const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const currentTheme = () => (Object.hasOwn(PALETTES, chosen) ? chosen : systemTheme());

/** @param {Rgb} from @param {Rgb} to @param {number} weight */
function mix(from, to, weight) {
  return `rgb(${from.map((channel, i) => Math.round(channel + (to[i] - channel) * weight)).join(" ")})`;
}

/** Warm for 0 and cold for 1; grey when it is unknown. @param {number | null} coldShare */
export function coldColour(coldShare) {
  const { warm, half, cold, neutral } = PALETTES[currentTheme()];
  if (coldShare === null) return `rgb(${neutral.join(" ")})`;
  return mix(half, coldShare < 0.5 ? warm : cold, Math.abs(2 * coldShare - 1));
}

/** From -1, for what is gone, to 1, for what is new. The square root keeps small changes visible. @param {number} change */
export function changeColour(change) {
  const { grew, neutral, shrank } = PALETTES[currentTheme()];
  return mix(neutral, change > 0 ? grew : shrank, Math.sqrt(Math.abs(change)));
}

function apply() {
  const root = document.documentElement;
  root.dataset.theme = currentTheme();
  for (const [name, rgb] of Object.entries(PALETTES[currentTheme()]))
    root.style.setProperty(`--fill-${name}`, `rgb(${rgb.join(" ")})`);
  dispatchEvent(new Event("themechange"));
}

export function startTheme() {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function toggleTheme() {
  const other = currentTheme() === "dark" ? "light" : "dark";
  chosen = other === systemTheme() ? "" : other;
  store("localStorage", "theme", chosen);
  apply();
}
