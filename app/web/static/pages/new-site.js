// Creating a site.

import { json } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { folded, hint } from "../ui/blocks.js";
import { field, form, input, numberInput } from "../ui/forms.js";
import { toast } from "../ui/toast.js";

const MAX_ID_LENGTH = 64;

export function newSitePage(isFirst) {
  const id = idInput();
  // The id follows the name until it is typed over.
  const oninput = ({ target }) => (id.defaultValue = idFor(target.value));
  const submit = async (body) => {
    location.hash = link((await json("POST", "admin/sites", { body })).id, "map");
  };
  return h(
    "div",
    { class: "doorway" },
    h(
      "section",
      { class: "card" },
      h("h1", {}, isFirst ? "Create your first site" : "New site"),
      hint("A site is a building or campus with one map. Its floors appear with its plans, equipment and reports."),
      form(
        { action: "Create site", submit },
        field("Name", input("name", { placeholder: "Main library", oninput })),
        field("Id", id, "It stands in the API's addresses, and cannot be changed."),
        field(
          "Cell size, m",
          numberInput("cell_size_m", { value: 1.2, min: 0.05, max: 100, required: true }),
          "About the distance between the places that you will survey.",
        ),
      ),
      folded("Rebuild a site from a download", rebuilding()),
    ),
  );
}

function rebuilding() {
  const id = idInput();
  const onchange = () => (id.defaultValue = file.files[0]?.name.replace(/\.hereabouts.*$/, "") ?? "");
  const file = h("input", { type: "file", accept: ".zip", required: true, onchange });
  const submit = async (values) => {
    const { site, warnings } = await json("PUT", `admin/sites/${values.id}/archive`, { body: file.files[0] });
    toast([`Rebuilt ${site.name ?? site.id}.`, ...warnings].join(" "), warnings.length ? "warn" : "");
    location.hash = link(site.id, "map");
  };
  return form(
    { action: "Rebuild site", kind: "", submit },
    field("The file", file, "The one that “Download everything” gave."),
    field("Its new id", id),
  );
}

function idInput() {
  return input("id", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*",
    maxlength: MAX_ID_LENGTH,
    title: "Letters, digits, dots, dashes and underscores",
  });
}

function idFor(name) {
  const words =
    name
      .toLowerCase()
      .normalize("NFD")
      .replace(/\p{M}/gu, "")
      .match(/[a-z0-9]+/g) ?? [];
  return words.join("-").slice(0, MAX_ID_LENGTH);
}
