// Forms that show the service's refusal beside their button.

import { ApiError } from "../lib/api.js";
import { h, once } from "../lib/dom.js";
import { row } from "./blocks.js";

// What each control held when it last agreed with the service.
const stored = new WeakMap();

/** `submit` gets all values by name, and then those that were edited. It runs once at a time. */
export function form({ action, submit, kind = "primary", others }, ...fields) {
  const refusal = h("p", { class: "notice bad", role: "alert" });
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  const send = once(async () => {
    refusal.textContent = "";
    try {
      await submit(valuesOf(element), editsOf(element));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      refusal.textContent = error.message;
    }
  });
  const onsubmit = (event) => {
    event.preventDefault();
    return send(event);
  };
  const go = h("button", { class: `button ${kind}`, onclick }, action);
  const element = h("form", { class: "stack", onsubmit }, fields, refusal, row(go, others));
  for (const control of controlsOf(element)) stored.set(control, valueOf(control));
  // A browser cannot point at a wrong value that is folded away.
  element.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/** Numbers as numbers, boxes as booleans, and what was left blank as null. */
export const valuesOf = (parent) => byName(controlsOf(parent));

/** The values of a form, or of a part of one, that differ from those it was made with or was last shown. */
const editsOf = (parent) => byName(controlsOf(parent).filter(isEdited));

export const hasEdits = (parent) => controlsOf(parent).some(isEdited);

/** Shows what the service holds now in the controls that `values` names, but for those that are being edited. */
export function showStored(parent, values) {
  for (const control of controlsOf(parent).filter(({ name }) => name in values)) {
    const value = values[control.name] ?? null;
    if (!isEdited(control) && value !== valueOf(control)) put(control, value);
    stored.set(control, value);
  }
}

/** Drops any edits, and shows these `values`. A control that they do not name is left blank. */
export function startOver(parent, values = {}) {
  for (const control of controlsOf(parent)) {
    put(control, values[control.name]);
    stored.set(control, valueOf(control));
  }
  for (const refusal of parent.querySelectorAll("[role=alert]")) refusal.textContent = "";
}

/** Shows how the service stored the values that were `sent`. Whatever has been typed since stays. */
export function showSaved(parent, sent, saved) {
  for (const control of controlsOf(parent)) stored.set(control, sent[control.name]);
  showStored(parent, saved);
}

const controlsOf = (parent) => [...parent.querySelectorAll("[name]")];
const byName = (controls) => Object.fromEntries(controls.map((control) => [control.name, valueOf(control)]));
const isEdited = (control) => valueOf(control) !== stored.get(control);

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.value.trim() === "") return null;
  return control.type === "number" ? control.valueAsNumber : control.value.trim();
}

function put(control, value) {
  if (control.type === "checkbox") control.checked = Boolean(value);
  else control.value = value ?? "";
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
