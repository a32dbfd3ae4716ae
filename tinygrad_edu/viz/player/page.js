// The player. scenes.py gives it scenes: each says what to explain, and which values or gradients appear.
const nodes = [...svg.querySelectorAll(".node")];
const edges = [...svg.querySelectorAll(".edge")];
const owner = (id) => id.split("_")[0]; // the tag at the end of a row stands for a box
let position = 0;
let timer = null;

// Stepping

function show(wanted) {
  position = clamp(wanted, 0, scenes.length - 1);
  const scene = scenes[position];
  const past = scenes.slice(0, position + 1);
  const isBackward = (each) => each.phase === "Backward";
  const isStep = (each) => isBackward(each) && !each.still;
  const values = new Set(past.filter((each) => !isBackward(each)).flatMap((each) => each.shown));
  const grads = new Set(past.filter(isBackward).flatMap((each) => each.shown));
  const passed = new Set(past.filter(isStep).map((each) => each.at));
  const last = position === scenes.length - 1;

  for (const node of nodes) {
    node.classList.toggle("waiting", !values.has(owner(node.id)));
    node.classList.toggle("current", node.id === scene.at);
    for (const row of node.querySelectorAll("[id*='-value']")) row.classList.toggle("unknown", !values.has(node.id));
    for (const row of node.querySelectorAll("[id*='-grad']")) row.classList.toggle("unknown", !grads.has(node.id) && !last);
  }
  const operands = [];
  for (const edge of edges) {
    const [start, end] = edge.id.split("-");
    const carries = scene.phase === "Forward" || (isStep(scene) && edge.classList.contains("tracked"));
    edge.classList.toggle("waiting", !values.has(owner(end)));
    edge.classList.toggle("unreached", !last && !(end === owner(end) ? passed : grads).has(owner(end)));
    edge.classList.toggle("flowing", end === scene.at && carries);
    if (end === (scene.at || (position === 0 && scenes[1]?.at))) operands.push(byId(start));
  }
  document.body.dataset.phase = scene.phase;
  byId("explanation").innerHTML = scene.html;
  byId("panel").scrollTop = 0;
  byId("status").textContent = `${scene.phase} · ${position + 1} of ${scenes.length}`;
  byId("position").value = position;
  // A button that is really disabled would lose the focus, and the next Space would play.
  byId("back").setAttribute("aria-disabled", position === 0);
  byId("next").setAttribute("aria-disabled", last);
  if (last) pause();
  const focus = scene.at || (position === 0 && scenes[1]?.at);
  if (focus) follow(byId(focus), operands);
  try {
    history.replaceState(null, "", `#${position + 1}`); // so that a reload, or a link, comes to this step
  } catch {
    // A notebook's frame has no address of its own.
  }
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

// Controls

const actions = {
  back: () => go(position - 1),
  next: () => go(position + 1),
  play: playOrPause,
  in: () => zoom(1.25),
  out: () => zoom(0.8),
  fit: () => fit(),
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
  0: actions.fit,
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);

let opener = null; // the box that was opened with Enter, to which Escape gives the focus back
for (const node of nodes.filter((each) => each.id === owner(each.id))) {
  node.tabIndex = 0;
  node.addEventListener("focus", () => pointers.size || follow(node));
}
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (key === "Escape") {
    inspect(null);
    opener?.focus();
    opener = null;
  } else if (key === "Enter" && target.matches(".node")) {
    opener = target;
    inspect(target).focus({ preventScroll: true });
    event.preventDefault();
  } else if (keys[key] && !target.matches("#maps input") && !(key === " " && target.matches("button, summary"))) {
    keys[key]();
    event.preventDefault();
  }
});
byId("position").max = scenes.length - 1;
byId("position").addEventListener("input", (event) => go(Number(event.target.value)));

// Tab goes through the boxes in the order of the page, which should be that of the computation.
nodes[0].parentNode.append(...Object.keys(parts).map(byId));

const stepInAddress = () => (parseInt(location.hash.slice(1)) || 1) - 1;
addEventListener("hashchange", () => go(stepInAddress()));
let frameWidth = frame.clientWidth;
addEventListener("resize", () => {
  if (!frame.clientWidth || frame.clientWidth === frameWidth) return; // a phone's keyboard changes only the height
  frameWidth = frame.clientWidth;
  fitIfReadable();
  show(position);
});
fitIfReadable();
show(stepInAddress());
