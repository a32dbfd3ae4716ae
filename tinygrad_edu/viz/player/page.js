// The player. page.py gives it scenes: each says what to explain, and which values and gradients appear.
await window.tinygradLayout; // if Python had no Graphviz, the picture is still being laid out

const byId = (id) => document.getElementById(id);
const { scenes, maps } = JSON.parse(byId("data").textContent);
const svg = document.querySelector("main svg");
let position = 0;
let timer = null;

// Stepping

function show(wanted) {
  position = Math.max(0, Math.min(wanted, scenes.length - 1));
  const scene = scenes[position];
  const past = scenes.slice(0, position + 1);
  const values = new Set(past.flatMap((each) => each.values));
  const grads = new Set(past.flatMap((each) => each.grads));
  const isStep = (each) => each.phase === "Backward" && !each.still;
  const passed = new Set(past.filter(isStep).map((each) => each.at));
  const last = position === scenes.length - 1;

  for (const node of svg.querySelectorAll(".node")) {
    node.classList.toggle("waiting", !values.has(node.id));
    node.classList.toggle("current", node.id === scene.at);
    for (const row of node.querySelectorAll("[id*='-value']")) row.classList.toggle("unknown", !values.has(node.id));
    for (const row of node.querySelectorAll("[id*='-grad']")) row.classList.toggle("unknown", !grads.has(node.id) && !last);
  }
  for (const edge of svg.querySelectorAll(".edge")) {
    const end = edge.id.split("-")[1];
    const carries = scene.phase === "Forward" || (isStep(scene) && edge.classList.contains("tracked"));
    edge.classList.toggle("waiting", !values.has(end));
    edge.classList.toggle("unreached", !passed.has(end));
    edge.classList.toggle("flowing", end === scene.at && carries);
  }
  document.body.dataset.phase = scene.phase;
  byId("explanation").innerHTML = scene.html;
  byId("status").textContent = `${scene.phase} · ${position + 1} of ${scenes.length}`;
  byId("position").value = position;
  byId("back").disabled = position === 0;
  byId("next").disabled = last;
  if (last) pause();
  const focus = scene.at || (position === 0 && scenes[1]?.at);
  if (focus) follow(byId(focus));
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function playOrPause() {
  if (timer) return pause();
  timer = setInterval(() => show(position + 1), 1600);
  byId("play").textContent = "Pause";
  show(position === scenes.length - 1 ? 0 : position + 1);
}

function go(wanted) {
  pause();
  show(wanted);
}

// Panning and zooming, by moving the picture's viewBox

const view = svg.viewBox.baseVal;
const whole = { x: view.x - 10, y: view.y - 10, width: view.width + 20, height: view.height + 20 };
const inPicture = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
const middle = (box) => inPicture(box.x + box.width / 2, box.y + box.height / 2);

function fit() {
  Object.assign(view, whole);
  zoom(Math.min(1, 2 / svg.getScreenCTM().a)); // a graph of two boxes need not fill the screen
}

function zoom(factor, about = middle(svg.getBoundingClientRect())) {
  const width = Math.max(40, Math.min(view.width / factor, whole.width * 20));
  const ratio = width / view.width;
  view.x = about.x + (view.x - about.x) * ratio;
  view.y = about.y + (view.y - about.y) * ratio;
  view.width = width;
  view.height *= ratio;
}

function pan(from, to) {
  view.x += from.x - to.x;
  view.y += from.y - to.y;
}

// Centre the node, but leave no space empty that the picture could fill.
function follow(node) {
  const [box, all, frame] = [node, svg.querySelector(".graph"), svg].map((each) => each.getBoundingClientRect());
  const shift = (low, high) => {
    const [before, after] = [frame[low] - all[low], frame[high] - all[high]];
    if (before <= 0 && after >= 0) return 0;
    const centring = (frame[low] + frame[high] - box[low] - box[high]) / 2;
    return Math.max(Math.min(before, after), Math.min(centring, Math.max(before, after)));
  };
  pan(inPicture(0, 0), inPicture(shift("left", "right"), shift("top", "bottom")));
}

let grip = null;
svg.addEventListener("pointerdown", (event) => {
  grip = { at: inPicture(event.x, event.y), x: event.x, y: event.y, node: event.target.closest(".node") };
  svg.setPointerCapture(event.pointerId);
});
svg.addEventListener("pointermove", (event) => grip && pan(grip.at, inPicture(event.x, event.y)));
svg.addEventListener("pointercancel", () => (grip = null));
svg.addEventListener("pointerup", (event) => {
  if (grip && Math.hypot(event.x - grip.x, event.y - grip.y) < 4) inspect(grip.node);
  grip = null;
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 500), inPicture(event.x, event.y));
}, { passive: false });

// Heat maps

function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

const written = (x) => (typeof x === "number" ? String(+x.toPrecision(4)) : x.replace("nan", "NaN")).replaceAll("-", "−");

function heatMap({ title, rows, scale }) {
  const caption = element("figcaption", title);
  caption.append(element("small", `blue ${written(-scale)}, white 0, orange ${written(scale)}`));
  const roomy = rows[0].length <= 6 && rows.length <= 12;
  const map = element("div");
  map.className = "map";
  map.style.gridTemplateColumns = `repeat(${rows[0].length}, minmax(0, ${roomy ? "5.5em" : "14px"}))`;
  for (const [r, row] of rows.entries()) {
    for (const [c, x] of row.entries()) {
      const cell = element("span", roomy ? written(x) : "");
      const finite = typeof x === "number";
      const strength = scale ? (0.8 * Math.abs(x)) / scale : 0;
      cell.style.background = finite ? `rgb(${x < 0 ? "40 140 210" : "235 130 20"} / ${strength})` : "#000";
      if (!finite) cell.style.color = "#fff";
      cell.title = `row ${r}, column ${c}: ${written(x)}`;
      map.append(cell);
    }
  }
  const figure = element("figure");
  figure.append(caption, map);
  return figure;
}

function inspect(node) {
  const figures = node ? maps[node.id].map(heatMap) : [];
  if (node && !figures.length) figures.push(element("p", "No numbers were kept for this box."));
  byId("maps").replaceChildren(...figures);
}

// Controls

const actions = {
  back: () => go(position - 1),
  next: () => go(position + 1),
  play: playOrPause,
  in: () => zoom(1.25),
  out: () => zoom(0.8),
  fit,
};
const keys = {
  ArrowLeft: actions.back,
  ArrowRight: actions.next,
  " ": playOrPause,
  Home: () => go(0),
  End: () => go(scenes.length),
  "+": actions.in,
  "=": actions.in,
  "-": actions.out,
  0: fit,
  Escape: () => inspect(null),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
for (const node of svg.querySelectorAll(".node")) node.tabIndex = 0;
document.addEventListener("keydown", (event) => {
  const node = event.key === "Enter" && event.target.closest(".node");
  const action = node ? () => inspect(node) : keys[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
byId("position").max = scenes.length - 1;
byId("position").addEventListener("input", (event) => go(Number(event.target.value)));
fit();
if (svg.getScreenCTM().a < 0.8) zoom(1.2 / svg.getScreenCTM().a); // too small to read as a whole
show(0);
