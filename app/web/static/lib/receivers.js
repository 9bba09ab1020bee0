// A site's fixed receivers, in a word or two.

export const labelOf = (receiver) => receiver.name ?? receiver.id;

/** What is wrong with a receiver, other than that it has no place. */
export function troubleOf({ state, place, warning }) {
  if (state !== "online") return state;
  return place && warning ? "may have moved" : null;
}

/** Without the rates and times, so that it changes only when there is news. */
export async function readReceivers(visit) {
  return (await visit.get("receivers")).map((each) => ({
    id: each.id,
    label: labelOf(each),
    place: each.place,
    trouble: troubleOf(each),
  }));
}
