// The small pieces of which pages are made.

import { h, once } from "../lib/dom.js";
import { icon } from "./icons.js";

/** `kind` is "primary", "danger" or "quiet". `label` tells apart the buttons of a list. One that `repeats` takes every click. */
export function button(text, act, { kind = "", label, repeats } = {}) {
  const onclick = repeats ? act : once(act);
  return h(
    "button",
    { type: "button", class: `button ${kind}`, onclick, "aria-label": label, "data-key": label ?? text },
    text,
  );
}

export function iconButton(name, label, onclick) {
  return h(
    "button",
    { type: "button", class: "button square", title: label, "aria-label": label, onclick },
    icon(name),
  );
}

export const linkButton = (text, href, kind = "") => h("a", { class: `button ${kind}`, href }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const stack = (...children) => h("div", { class: "stack" }, children);
export const hint = (...children) => h("p", { class: "hint" }, children);
export const code = (text) => h("code", {}, text);

/** Here and below, `tone` is "good", "warn", "bad" or "info". */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}` }, children);
export const warning = (text) => h("small", { class: "warning" }, text);

export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), children);
}

export function sheet(title, lead, ...children) {
  return h("div", { class: "sheet" }, h("header", {}, h("h1", {}, title), hint(lead)), children);
}

export function empty(iconName, title, advice, ...actions) {
  return h("div", { class: "empty" }, icon(iconName), h("h2", {}, title), hint(advice), row(actions));
}

export function figures(values) {
  const pairs = Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "figures" }, pairs);
}

/** A line of a list, which does something when it is chosen. */
export function entry(title, detail, onclick, mark) {
  const text = h("span", {}, h("strong", {}, title), h("small", {}, detail));
  return h("button", { type: "button", class: "entry", "data-key": title, onclick }, mark, text);
}

export function folded(title, ...children) {
  return h("details", {}, h("summary", {}, title), stack(children));
}
