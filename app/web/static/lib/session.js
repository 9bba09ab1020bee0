// The admin key with which this browser is signed in.

import { showAgain } from "./route.js";

const ITEM = "hereabouts.key";

export const session = {
  whyEnded: "",

  get key() {
    return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
  },

  /** Unless it is `lasting`, the key is forgotten with the tab. */
  begin(key, lasting) {
    (lasting ? localStorage : sessionStorage).setItem(ITEM, key);
    showAgain();
  },

  end() {
    localStorage.removeItem(ITEM);
    this.drop("");
  },

  /** Forgets the key in use. A lasting one that lay under the tab's own takes over. */
  drop(reason) {
    (sessionStorage.getItem(ITEM) ? sessionStorage : localStorage).removeItem(ITEM);
    this.whyEnded = reason;
    showAgain();
  },
};
