// Signing in with an admin key.

import { ApiError, json } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { code, hint, notice } from "../ui/blocks.js";
import { checkbox, field, form, input } from "../ui/forms.js";
import { brand } from "../ui/shell.js";
import { toast } from "../ui/toast.js";

async function signIn({ key, lasting }) {
  const { role } = await json("GET", "key", { key: key ?? "" });
  if (role !== "admin") throw new ApiError(`this is a ${role} key, and these pages need an admin key`);
  session.begin(key, lasting);
}

/** A link that signs in has its key after the #, which is sent to no server. A bad one leaves the session as it is. */
export async function signInByLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  history.replaceState(null, "", location.pathname);
  try {
    await signIn({ key });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    session.whyEnded = `The link did not sign you in. ${error.message}.`;
    if (session.key) toast(`${session.whyEnded} Your saved key is used instead.`, "warn");
  }
}

export function signInPage() {
  return h(
    "main",
    { class: "doorway" },
    h(
      "section",
      { class: "card" },
      brand(),
      h("h1", {}, "Sign in"),
      session.whyEnded && notice("warn", session.whyEnded),
      form(
        { action: "Sign in", submit: signIn },
        field("Admin key", input("key", { type: "password", autocomplete: "current-password", required: true })),
        checkbox("Stay signed in on this device", "lasting"),
      ),
      hint(
        ["The first start of ", code("hereabouts serve"), " showed one. For another, run "],
        [code("hereabouts keys create --role admin"), " beside it."],
      ),
    ),
  );
}
