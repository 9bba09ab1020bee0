// Forms that show the service's refusal beside their button.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { row } from "./blocks.js";

/** `submit` gets the values by name. */
export function form({ action, submit, kind = "primary", others }, ...fields) {
  const refusal = h("p", { class: "notice bad", role: "alert" });
  const go = h("button", { class: `button ${kind}` }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (go.ariaDisabled) return;
    go.ariaDisabled = "true"; // `disabled` would drop the keyboard's focus
    refusal.textContent = "";
    try {
      await submit(valuesOf(event.target));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      refusal.textContent = error.message;
    } finally {
      go.ariaDisabled = null;
    }
  };
  const element = h("form", { class: "stack", onsubmit }, fields, refusal, row(go, others));
  // A browser cannot point at a wrong value that is folded away.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/** Numbers as numbers, boxes as booleans, and what was left blank as null. */
export function valuesOf(parent) {
  const read = (control) => {
    if (control.type === "checkbox") return control.checked;
    if (control.value.trim() === "") return null;
    return control.type === "number" ? control.valueAsNumber : control.value.trim();
  };
  return Object.fromEntries([...parent.querySelectorAll("[name]")].map((control) => [control.name, read(control)]));
}

export function field(label, control, help) {
  return h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));
}

export function input(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

export function numberInput(name, attributes = {}) {
  return input(name, { type: "number", step: "any", ...attributes });
}

export function textArea(name, attributes = {}, text = "") {
  return h("textarea", { name, rows: 4, spellcheck: "false", ...attributes }, text);
}

/** `options` are pairs of a value and its text. */
export function select(name, options, chosen, attributes = {}) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name, "data-key": name, ...attributes }, items);
}

/** Brings a select's `options` up to date. It never makes or changes the choice, nor moves an option. */
export function offer(chooser, options) {
  if (!chooser.options.length) chooser.append(h("option", { value: "" }, "Choose…"));
  const offered = new Map([...chooser.options].map((option) => [option.value, option]));
  for (const [value, text] of options) {
    if (!offered.has(value)) chooser.append(h("option", { value }, text));
    else if (offered.get(value).textContent !== text) offered.get(value).textContent = text;
  }
}

/** What an input offers whose `list` is this `id`. */
export function suggestions(id, values) {
  return h(
    "datalist",
    { id },
    [...new Set(values)].filter(Boolean).map((value) => h("option", { value })),
  );
}

export function checkbox(label, name, checked, onchange) {
  return h("label", { class: "check" }, h("input", { type: "checkbox", name, checked, onchange }), label);
}

export const sideBySide = (...fields) => h("div", { class: "fields" }, fields);

/** A row of radio buttons that looks like one control. */
export function segments(label, options, chosen, choose) {
  const items = options.map(([value, text]) => {
    const attributes = { type: "radio", name: label, "data-key": text, checked: value === chosen };
    return h("label", {}, h("input", { ...attributes, onchange: () => choose(value) }), h("span", {}, text));
  });
  return h("div", { class: "segments", role: "radiogroup", "aria-label": label }, items);
}
