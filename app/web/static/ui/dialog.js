// Modal dialogs.

import { h } from "../lib/dom.js";
import { button } from "./blocks.js";
import { form } from "./forms.js";

/** `content` is given a function that closes the dialog. */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  element.append(
    h(
      "div",
      { class: "stack" },
      h("h2", {}, title),
      content(() => element.close()),
    ),
  );
  addEventListener("hashchange", () => element.close(), { once: true });
  document.body.append(element);
  element.showModal();
}

/** Asks before something that cannot be undone. */
export function confirmFirst({ title, consequence, action, submit }, ...fields) {
  dialog(title, (close) => {
    const cancel = button("Cancel", close);
    cancel.autofocus = !fields.some((field) => field.matches(".field"));
    const options = { action, kind: "danger solid", others: cancel, submit: (values) => submit(values).then(close) };
    return form(options, h("p", {}, consequence), fields);
  });
}

/** Calls `submit` at once if the service foresees no cost, and otherwise only after showing its `warnings`. */
export async function confirmIfCostly({ title, warnings, action, submit }) {
  if (warnings.length) confirmFirst({ title, consequence: warnings.join(" "), action, submit });
  else await submit();
}
