// What surrounds every page: the site chooser and the navigation.

import { h } from "../lib/dom.js";
import { link, NEW_SITE } from "../lib/route.js";
import { session } from "../lib/session.js";
import { switchTheme } from "../lib/theme.js";
import { badge, iconButton } from "./blocks.js";
import { select } from "./forms.js";
import { icon } from "./icons.js";

export function brand() {
  return h("span", { class: "brand" }, h("img", { src: "web/icon.svg", alt: "" }), h("span", {}, "Hereabouts"));
}

export function shell({ sites, site, page, pages, simulated }, content) {
  const bar = h(
    "header",
    { class: "bar" },
    brand(),
    sites.length > 0 && siteChooser(sites, site, page),
    simulated && badge("Simulated", "warn"),
    site && sections(site, page, pages),
    h(
      "div",
      { class: "tools" },
      h("a", { href: "docs", class: "docs" }, "API docs"),
      iconButton("moon", "Switch between light and dark", switchTheme),
      iconButton("leave", "Sign out", () => session.end()),
    ),
  );
  return [bar, site && tabs(site, page, pages), h("main", { tabindex: -1 }, content)];
}

/** For a site that was renamed while its page is shown. */
export function showSiteName(site) {
  const option = document.querySelector(`.bar option[value="${site.id}"]`);
  if (option) option.textContent = site.name ?? site.id;
}

function siteChooser(sites, site, page) {
  const options = [...sites.map((each) => [each.id, each.name ?? each.id]), [NEW_SITE, "New site…"]];
  const chosen = site?.id ?? NEW_SITE;
  const onchange = ({ target }) => {
    location.hash = link(target.value, page?.id);
    target.value = chosen; // until the other site is really shown
  };
  return select("site", options, chosen, { "aria-label": "Site", onchange });
}

function sections(site, current, pages) {
  const links = pages
    .filter((page) => page.icon)
    .map((page) => {
      const here = page === current || (page.section && page.section === current.section);
      const attributes = { href: link(site.id, page.id), "aria-current": here ? "page" : null };
      return h("a", attributes, icon(page.icon), page.section ?? page.title);
    });
  return h("nav", { class: "sections", "aria-label": "Sections" }, links);
}

function tabs(site, current, pages) {
  if (!current.section) return null;
  const links = pages
    .filter((page) => page.section === current.section)
    .map((page) => h("a", { href: link(site.id, page.id), "aria-current": page === current && "page" }, page.title));
  return h("nav", { class: "tabs", "aria-label": current.section }, links);
}
