// The stay that this tab began. Its scans take the place only as far as the tab confirms that it said "Stay there".

import { ApiError } from "../../lib/api.js";

const BEAT_MS = 1000;
// After this long without an answer, or out of sight, the surveyor may have walked on.
const PATIENCE_MS = 5000;
// The service waits a minute after a stay for its confirmation.
const MAY_VOUCH_MS = 50_000;

/**
 * `state` is null, or has a `phase`: "starting", "failed", "running", "broken" or "ended". It outlasts a reload.
 * From "running" on, its `stay` is the service's latest word.
 */
export class Recording {
  #item;
  #wakeLock;

  constructor(visit, changed) {
    Object.assign(this, { visit, changed });
    this.#item = `hereabouts.stay.${visit.site.id}`;
    this.state = JSON.parse(sessionStorage.getItem(this.#item));
    if (this.state?.phase === "starting") this.state = { ...this.state, phase: "failed", reason: "The page was left" };
    if (this.state?.phase === "running" && this.state.isOver) this.state.phase = "ended";
    visit.signal.addEventListener("abort", () => this.#stayAwake(false));
  }

  /** Once the page shows the state. */
  keepConfirming() {
    this.#beat();
    this.visit.repeat(() => this.#beat(), BEAT_MS);
  }

  get isBusy() {
    return ["starting", "running"].includes(this.state?.phase);
  }

  get secondsLeft() {
    return Math.max(0, this.state.durationS - this.#stoodS);
  }

  get mayResume() {
    const { phase, isOver, began, durationS } = this.state;
    return phase === "broken" && !isOver && Date.now() < began + durationS * 1000 + MAY_VOUCH_MS;
  }

  async begin(device, location, durationS) {
    if (this.isBusy) throw new ApiError("a stay is under way: stop it first");
    this.#set({ phase: "starting", device, location, durationS }, null);
    try {
      const stay = await inTime(this.visit.send("POST", "stays", { device, location, duration_s: durationS }));
      // It began before its answer came, so time that is counted from now is never too long.
      this.#set({ phase: "running", stay, began: Date.now(), heard: Date.now() });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return this.#set({ phase: "failed", reason: error.isRefusal ? error.message : "The service did not answer" });
    }
    await this.#beat();
  }

  async stop() {
    if (this.#goesOn()) await this.#confirm(true);
  }

  /** The surveyor vouches for the time in which the page could not. */
  async resume() {
    if (!this.mayResume) throw new ApiError("it is too late to add to that stay: record there again");
    this.#set({ phase: "running", heard: Date.now() });
    await this.#beat();
  }

  /** Late scans and other admins change a stay too. `stays` are the service's latest. */
  follow(stays) {
    const stay = stays.find(({ id }) => id === this.state?.stay?.id);
    if (stay && !this.isBusy) this.#set({ stay });
  }

  forget(stayId) {
    if (this.state?.stay?.id === stayId) this.#set(null);
  }

  get #stoodS() {
    return Math.max(0, Date.now() - this.state.began) / 1000;
  }

  #goesOn() {
    if (this.state?.phase !== "running") return false;
    if (Date.now() - this.state.heard <= PATIENCE_MS) return true;
    this.#set({ phase: "broken", reason: "This page was not in view" });
    return false;
  }

  async #beat() {
    if (!document.hidden && !this.state?.isOver && this.#goesOn()) await this.#confirm(false);
  }

  async #confirm(stop) {
    const [{ id }, stood_s] = [this.state.stay, this.#stoodS];
    if (stop) this.#set({ isOver: true });
    // An answer that another has overtaken is no news.
    const isCurrent = () => this.state?.stay?.id === id && this.state.phase === "running" && stop === !!this.state.isOver;
    try {
      const stay = await inTime(this.visit.send("PATCH", `stays/${id}`, { stood_s, stop }));
      if (isCurrent()) this.#set({ stay, heard: Date.now(), phase: stay.confirmed === stay.end ? "ended" : "running" });
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!isCurrent()) return;
      if (error.status === 404) this.#set({ phase: "failed", reason: error.message, stay: null });
      else this.#set({ phase: "broken", reason: "The service did not answer" });
    }
  }

  #set(changes, kept = this.state) {
    if (this.visit.signal.aborted) return;
    this.state = changes && { ...kept, ...changes };
    sessionStorage.setItem(this.#item, JSON.stringify(this.state));
    this.#stayAwake(this.isBusy);
    this.changed();
  }

  /** A phone whose screen goes dark stops the page. Browsers allow this only over HTTPS. */
  #stayAwake(wanted) {
    if (wanted) return void (this.#wakeLock ??= navigator.wakeLock?.request().catch(() => null));
    this.#wakeLock?.then((lock) => lock?.release());
    this.#wakeLock = null;
  }
}

/** Its time is not up, and whoever began it still confirms it. */
export function isUnderWay({ start, end, confirmed, elapsed_s }) {
  return Date.parse(start) + elapsed_s * 1000 < Math.min(Date.parse(end), Date.parse(confirmed) + PATIENCE_MS);
}

function inTime(request) {
  const late = new Promise((_, reject) => setTimeout(reject, PATIENCE_MS, new ApiError("no answer in time")));
  return Promise.race([request, late]);
}
