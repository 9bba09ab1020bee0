// A site's equipment as people think of it: one piece of hardware may have several addresses.

/** Resolves to the `pieces`, and to the `places` of all transmitters. */
export async function readEquipment(visit) {
  const [listed, places] = await Promise.all([visit.get("equipment"), visit.get("transmitters/places")]);
  const byId = (how) => new Map(places.filter((each) => each.how === how).map((each) => [each.of ?? each.id, each]));
  const [resolved, misplaced] = [byId("listed"), byId("misplaced")];
  const pieces = new Map();
  for (const { id, ...entry } of listed) {
    // Two in one room are one piece only if they share a name.
    const key = entry.x == null && entry.lat == null && !entry.name ? id : JSON.stringify(entry);
    if (!pieces.has(key)) pieces.set(key, { ids: [], entry, label: entry.name ?? id, at: resolved.get(id) ?? {} });
    pieces.get(key).ids.push(id);
    pieces.get(key).misplaced ??= misplaced.get(id);
  }
  return { pieces: [...pieces.values()], places };
}
