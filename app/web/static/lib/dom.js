// Builds elements. A string always becomes a text node, so users' text is never read as markup.

const RETRY_MS = 100;

/** `h("a", { href, onclick }, "text", child)`. Attributes and children that are null or false are left out. */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces the children. Focus passes to the new control that has the old one's `data-key`. */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...present(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** `draw`, but put off while `parent` is being clicked: a click on a control that is replaced meanwhile is lost. */
export function unlessPressed(parent, draw) {
  const attempt = () => (parent.matches(":active") ? setTimeout(attempt, RETRY_MS) : draw());
  return attempt;
}

/** A phone's last tap leaves an element hovered, which does not count. */
export function isPointedAt(element) {
  return element.matches(":active") || (matchMedia("(hover)").matches && element.matches(":hover"));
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
