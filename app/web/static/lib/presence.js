// Who is where.

import { json } from "./api.js";

/** Every device that the site remembers or, with a `zone`, those that are in it. */
export function readPresence(visit, zone) {
  return json("GET", `sites/${visit.site.id}/presence`, { query: { zone }, signal: visit.signal });
}
