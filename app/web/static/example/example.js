// A site's map with one device on it. It needs only a requester's key, and no library.

const SERVICE = location.origin; // On a site of your own: the service's address. Its CORS setting must name yours.
const RETRY_MS = 2000;
const STALE_MS = 150_000; // a phone that is here scans more often

const [form, map, status, ground, dot, accuracy] = ["form", "svg", "p", "#floor", "#dot", "#accuracy"].map((selector) =>
  document.querySelector(selector),
);
let key, features, shownFloor;

form.onsubmit = async (event) => {
  event.preventDefault();
  key = form.key.value.trim();
  try {
    const { site } = await (await get("/v1/key")).json();
    if (!site) throw new Error("That is an admin's key, which no app should hold. Make a requester's.");
    ({ features } = await (await get(`/v1/sites/${site}/map?units=metres`)).json());
    form.hidden = true;
    drawFloor(features[0]?.properties.floor);
    follow(`/v1/sites/${site}`, encodeURIComponent(form.device.value.trim()));
  } catch (error) {
    status.textContent = error.message;
  }
};

async function get(path) {
  const response = await fetch(SERVICE + path, { headers: { Authorization: `Bearer ${key}` } });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function follow(site, device) {
  try {
    // Listen first, so that nothing falls between the last position and the next.
    const stream = await get(`${site}/events?device=${device}`);
    status.textContent = "Waiting for a position";
    const last = await get(`${site}/devices/${device}/position`).then((answer) => answer.json(), () => null);
    if (last) showPosition(last);
    if (last && Date.now() - new Date(last.time) > STALE_MS) showAway(last);
    for await (const { kind, position } of eventsIn(stream)) {
      if (kind === "position") showPosition(position);
      else if (kind === "away") showAway(position);
      else if (kind === "erased") showNothing("This device was erased");
    }
  } catch (error) {
    showNothing(error.message);
  }
  setTimeout(follow, RETRY_MS, site, device);
}

// EventSource cannot send a key, so the stream is read with fetch.
async function* eventsIn(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}

function showPosition({ x, y, floor, zone, accuracy_m }) {
  if (x === undefined) return showNothing(zone); // a room that is only a name has no place on the map
  if (floor !== shownFloor) drawFloor(floor);
  dot.style.transform = `translate(${x}px, ${-y}px)`; // a site's y points up, and SVG's down
  dot.setAttribute("visibility", "visible");
  dot.classList.remove("away");
  accuracy.setAttribute("r", accuracy_m);
  status.textContent = [zone, `floor ${floor}`, `± ${accuracy_m.toFixed(1)} m`].filter(Boolean).join(" · ");
}

function showAway({ time }) {
  dot.classList.add("away");
  status.textContent = `Last seen ${new Date(time).toLocaleString()}`;
}

function showNothing(reason) {
  dot.setAttribute("visibility", "hidden");
  status.textContent = reason;
}

function drawFloor(floor) {
  shownFloor = floor;
  const layer = shape("g");
  ground.replaceChildren(layer);
  const here = features.filter((each) => each.properties.floor === floor);
  const plan = here[0]?.properties.plan; // a floor comes before its zones
  for (const { geometry, properties } of here) {
    if (geometry) {
      const rings = geometry.type === "Polygon" ? geometry.coordinates : geometry.coordinates.flat();
      const d = rings.map((ring) => `M${ring.map(([x, y]) => [x, -y]).join(" ")}`).join("");
      const path = layer.appendChild(shape("path", { d, class: properties.kind }));
      if (properties.name && !plan) layer.append(label(properties.name, path.getBBox()));
    }
    if (plan && properties.kind === "floor") drawPlan(plan, layer.appendChild(shape("image")));
  }
  fit();
}

async function drawPlan({ url, lower_left: [x, y], lower_right: [right] }, image) {
  const picture = new Image();
  picture.src = URL.createObjectURL(await (await get(url)).blob());
  await picture.decode();
  const width = right - x;
  const height = (width * picture.naturalHeight) / picture.naturalWidth;
  set(image, { href: picture.src, x, y: -y - height, width, height });
  fit();
}

function label(name, { x, y, width, height }) {
  const size = Math.min((1.2 * width) / name.length, Math.sqrt(width * height) / 10);
  const text = shape("text", { x: x + width / 2, y: y + height / 2, "font-size": size });
  text.textContent = name;
  return text;
}

function fit() {
  const { x, y, width, height } = ground.getBBox();
  const margin = width ? Math.max(width, height) / 20 : 50; // with nothing drawn, 50 m around the origin
  set(map, { viewBox: [x - margin, y - margin, width + 2 * margin, height + 2 * margin].join(" ") });
}

function shape(tag, attributes = {}) {
  return set(document.createElementNS(map.namespaceURI, tag), attributes);
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
