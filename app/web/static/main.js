// Starts the pages, and shows the one that the address names.

import { ApiError, call, orMissing } from "./lib/api.js";
import { forgetFailures } from "./lib/connection.js";
import { fill } from "./lib/dom.js";
import { currentRoute, link, NEW_SITE } from "./lib/route.js";
import { session } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { anyUnsaved } from "./lib/unsaved.js";
import { Visit } from "./lib/visit.js";
import { PAGES } from "./pages/index.js";
import { newSitePage } from "./pages/new-site.js";
import { signInByLink, signInPage } from "./pages/sign-in.js";
import { button, empty } from "./ui/blocks.js";
import { confirmDiscard } from "./ui/dialog.js";
import { outageBanner } from "./ui/outage.js";
import { shell, showSiteName } from "./ui/shell.js";
import { toast } from "./ui/toast.js";

const SITE_POLL_MS = 5000;

const root = document.getElementById("app");
let leaving = new AbortController();

function navigate({ oldURL, newURL }) {
  if (!oldURL || !anyUnsaved()) return show();
  history.replaceState(null, "", oldURL);
  return confirmDiscard(() => {
    history.replaceState(null, "", newURL);
    return show();
  });
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  await signInByLink();
  if (signal.aborted) return;
  root.ariaBusy = session.key && "true";
  if (!session.key) return fill(root, signInPage());
  try {
    const response = await call("GET", "admin/sites", { signal });
    await showPage(await response.json(), response.headers.has("Hereabouts-Simulated"), signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 403) return session.drop(error.message);
    fill(root, failure(error));
  } finally {
    if (!signal.aborted) root.ariaBusy = null;
  }
}

function failure(error) {
  if (!(error instanceof ApiError)) throw error;
  forgetFailures(); // no page is left that could be out of date
  return empty("alert", "This page cannot be shown", error.message, button("Try again", show));
}

async function showPage(sites, simulated, signal) {
  const route = currentRoute();
  const site = sites.find((each) => each.id === route.site);
  const page = PAGES.find((each) => each.id === route.page);
  if (route.site === NEW_SITE || !sites.length) {
    return fill(root, shell({ sites, simulated }, newSitePage(sites.length === 0)));
  }
  if (!site || !page) return location.replace(link((site ?? sites[0]).id, PAGES[0].id));

  const visit = new Visit(site, simulated, signal);
  forgetFailures();
  const content = await Promise.resolve(page.build(visit)).catch(failure);
  signal.throwIfAborted();
  visit.repeat(() => document.hidden || keepCurrent(visit), SITE_POLL_MS);
  document.title = `${page.title} · ${site.name ?? site.id} · Hereabouts`;
  const cameByKeyboard = document.activeElement.matches("a:focus-visible");
  fill(root, shell({ sites, site, page, pages: PAGES, simulated }, content));
  if (cameByKeyboard) root.querySelector("main").focus();
}

/** So even a page that reads nothing again learns of an outage, a revoked key or a deleted site. */
async function keepCurrent(visit) {
  const site = await orMissing(visit.get(""));
  if (site) return showSiteName(Object.assign(visit.site, site));
  toast(`The site ${visit.site.id} has been deleted.`, "warn");
  return show();
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ApiError) toast(event.reason.message, "bad");
  if (event.reason instanceof ApiError || event.reason?.name === "AbortError") event.preventDefault();
});
addEventListener("hashchange", navigate);
root.before(outageBanner());
applyTheme();
show();
