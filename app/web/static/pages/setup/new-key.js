// A key that was just made, in the form that each app wants it.

import { blob } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { button, code, hint, notice, row, stack } from "../../ui/blocks.js";
import { dialog } from "../../ui/dialog.js";
import { field, input, segments } from "../../ui/forms.js";

const LOOPBACK = /^https?:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/;

function usesOf({ key, role, site }) {
  const api = {
    name: "API",
    text: () => key,
    help: (base) => [
      "Send it in the header ",
      code("Authorization: Bearer …"),
      " to ",
      code(`${base}/v1/${site ? `sites/${site}/` : ""}`),
    ],
  };
  if (role === "admin") {
    return [
      {
        name: "These pages",
        text: (base) => `${base}/#key=${key}`,
        help: () => "Open it on a phone to sign in there, and survey.",
      },
      api,
    ];
  }
  const geolocation =
    role === "reporter"
      ? ["NeoStumbler", "v2/geosubmit", "the endpoint"]
      : ["Geolocate", "v1/geolocate", "the location provider's URL"];
  return [
    {
      name: "FIND3",
      text: (base) => `${base}/find3/${key}`,
      help: () => "Enter it as the server's address. Any family name will do.",
    },
    {
      name: geolocation[0],
      text: (base) => `${base}/${geolocation[1]}?key=${key}`,
      help: () => `Enter it as ${geolocation[2]}. The site needs a latitude and longitude in its settings.`,
    },
    api,
  ];
}

export function showNewKey(issued) {
  const uses = usesOf(issued);
  let use = uses[0];
  const address = input("address", { value: new URL(".", document.baseURI).href.slice(0, -1), onchange: () => show() });
  const text = input("text", { readonly: true, class: "mono", onfocus: ({ target }) => target.select() });
  const picture = h("canvas", { class: "qr", role: "img", "aria-label": "QR code" });
  const [help, warning] = [stack(), stack()];

  const show = async () => {
    const base = address.value.trim().replace(/\/+$/, "");
    const wanted = (text.value = use.text(base));
    const unreachable = [
      "A phone cannot reach this address. Serve with ",
      code("--host 0.0.0.0"),
      ", and enter this machine's address on the network.",
    ];
    fill(help, hint(use.help(base)));
    fill(warning, LOOPBACK.test(base) && notice("warn", h("p", {}, unreachable)));
    if (copy) copy.textContent = "Copy";
    picture.width = 0;
    const bitmap = await createImageBitmap(await blob("POST", "admin/qr", { body: { text: wanted } }));
    if (wanted !== text.value) return;
    [picture.width, picture.height] = [bitmap.width, bitmap.height];
    picture.getContext("2d").drawImage(bitmap, 0, 0);
  };
  const choose = (index) => {
    use = uses[index];
    show();
  };
  // Browsers offer the clipboard only over HTTPS and on this machine.
  const copy =
    navigator.clipboard &&
    button("Copy", async ({ target }) => {
      const copied = text.value;
      await navigator.clipboard.writeText(copied);
      if (copied === text.value) target.textContent = "Copied";
    });

  dialog(`Key for ${issued.name ?? `a new ${issued.role}`}`, (close) => [
    hint("This is the only time that it is shown."),
    segments(
      "App",
      uses.map(({ name }, index) => [index, name]),
      0,
      choose,
    ),
    picture,
    field("In the code", text),
    help,
    field("The service's address", address),
    warning,
    row(button("Done", close, { kind: "primary" }), copy),
  ]);
  show();
}
