// One stay on one page of one site. Whatever it reads or watches stops when the page is left.

import { ApiError, blob, call, json } from "./api.js";
import { link } from "./route.js";

export class Visit {
  constructor(site, simulated, signal) {
    Object.assign(this, { site, simulated, signal });
  }

  link(page) {
    return link(this.site.id, page);
  }

  /** Here and below, `path` lies under the site's admin routes. */
  open(path) {
    return call("GET", this.#under(path), { signal: this.signal });
  }

  get(path, query) {
    return json("GET", this.#under(path), { query, signal: this.signal });
  }

  getFile(path, query) {
    return blob("GET", this.#under(path), { query, signal: this.signal });
  }

  /** A change is carried through even if the page is left meanwhile. */
  send(method, path, body, query) {
    return json(method, this.#under(path), { body, query });
  }

  /** What `send` would cost. */
  preview(method, path, body, query) {
    return this.send(method, path, body, { ...query, dry_run: true });
  }

  /** Shows what `read` gives, now and whenever it has changed. Resolves to a function that looks again at once. */
  async watch(read, show, intervalMs) {
    let shown;
    let looks = 0;
    const look = async () => {
      const number = ++looks;
      const value = await read();
      const text = JSON.stringify(value);
      if (number !== looks || text === shown) return;
      await show(value);
      shown = text;
    };
    await look();
    this.repeat(() => document.hidden || look(), intervalMs);
    return look;
  }

  /** A service that is away for a while only makes it miss turns. */
  async repeat(work, intervalMs) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, intervalMs));
      if (this.signal.aborted) return;
      try {
        await work();
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
      }
    }
  }

  #under(path) {
    return `admin/sites/${this.site.id}${path && "/"}${path}`;
  }
}
