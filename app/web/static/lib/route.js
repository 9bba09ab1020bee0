// The address of a page: #/SITE/PAGE, or #/SITE/PAGE/SUBJECT, such as a device on the map.

// No site's id starts with this.
export const NEW_SITE = "+";

export function link(site, page = "", subject = "") {
  return `#/${site}/${page}${subject && "/"}${encodeURIComponent(subject)}`;
}

export function currentRoute() {
  const [, site, page, subject = ""] = location.hash.split("/");
  // Unlike decodeURIComponent, this takes a mistyped escape as it stands.
  return { site, page, subject: new URLSearchParams(`=${subject}`).get("") || null };
}

export function showAgain() {
  dispatchEvent(new Event("hashchange"));
}
