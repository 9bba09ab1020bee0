// Work that is only in the page, and would go with it.

const checks = new Set();

/** While `isUnsaved()`, leaving the page asks first. */
export function guardUnsaved(visit, isUnsaved) {
  checks.add(isUnsaved);
  visit.signal.addEventListener("abort", () => checks.delete(isUnsaved));
}

export const anyUnsaved = () => [...checks].some((isUnsaved) => isUnsaved());

addEventListener("beforeunload", (event) => anyUnsaved() && event.preventDefault());
