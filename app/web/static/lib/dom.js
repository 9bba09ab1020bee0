// Builds elements. A string always becomes a text node, so users' text is never read as markup.

import { isPressed } from "./pointer.js";

const RETRY_MS = 50;

const postponed = new WeakMap();

/** `h("a", { href, onclick }, "text", child)`. Attributes and children that are null or false are left out. */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces the children, once no click on one is under way, and keeps the focus.
 * It is for what the service says. Fields are made once and stay outside, or what is typed in them would be lost.
 */
export function fill(parent, ...children) {
  clearTimeout(postponed.get(parent));
  if (isPressed(parent)) return void postponed.set(parent, setTimeout(fill, RETRY_MS, parent, children));
  const restoreFocus = parent.contains(document.activeElement) && rememberFocus();
  parent.replaceChildren(...present(children));
  if (restoreFocus) restoreFocus();
}

/**
 * Gives a function that brings the focus back: to the same control, or else to a new one with its `data-key`, or else
 * to the nearest part of the page that held it and is still shown.
 */
export function rememberFocus() {
  const { key } = document.activeElement.dataset;
  const lineage = [];
  for (let each = document.activeElement; each; each = each.parentElement) lineage.push(each);
  return () => {
    const nearest = lineage.find((each) => each.checkVisibility());
    const heir = (key && nearest.querySelector(`[data-key="${CSS.escape(key)}"]`)) || nearest;
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  };
}

/** Makes a control's handler that ignores a double click's second half, and presses while its work is under way. */
export function once(work) {
  return async (event) => {
    const control = event.currentTarget;
    if (event.detail > 1 || control.ariaBusy) return;
    control.ariaBusy = "true"; // `disabled` would drop the keyboard's focus
    try {
      await work(event);
    } finally {
      control.ariaBusy = null;
    }
  };
}

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}
