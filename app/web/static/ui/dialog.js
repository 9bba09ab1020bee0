// Modal dialogs.

import { h, rememberFocus } from "../lib/dom.js";
import { button } from "./blocks.js";
import { form } from "./forms.js";

/** `content` is given a function that closes the dialog. */
export function dialog(title, content) {
  const restoreFocus = rememberFocus();
  const onclose = () => {
    element.remove();
    // The browser finds no way back to a control that has been redrawn or deleted.
    if (document.activeElement === document.body) restoreFocus();
  };
  const element = h("dialog", { "aria-label": title, onclose });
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
export function confirmFirst({ title, consequence, action, kind = "danger solid", submit }, ...fields) {
  dialog(title, (close) => {
    const cancel = button("Cancel", close);
    const carryOut = async (values) => {
      await submit(values);
      close();
    };
    const element = form({ action, kind, others: cancel, submit: carryOut }, h("p", {}, consequence), fields);
    cancel.autofocus = !element.querySelector(".field");
    return element;
  });
}

export function confirmDiscard(submit) {
  confirmFirst({
    title: "Discard your edit?",
    consequence: "What you have changed here is not saved.",
    action: "Discard",
    submit,
  });
}

/** Calls `submit` at once if the service foresees no cost, and otherwise only after showing its `warnings`. */
export async function confirmIfCostly({ title, warnings, action, submit }) {
  if (warnings.length) confirmFirst({ title, consequence: warnings.join(" "), action, submit });
  else await submit();
}
