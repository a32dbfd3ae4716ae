// Panning and zooming. A place is in the picture's own pixels, and `view` maps it to the frame around the picture.
await window.tinygradLayout; // if Python had no Graphviz, the picture is still being laid out

const byId = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.max(low, Math.min(x, high));
const frame = document.querySelector("main");
const svg = frame.querySelector("svg");
svg.removeAttribute("style");
// A notebook may load the page while it is hidden, and then nothing can be measured yet.
if (!frame.clientWidth) await new Promise((shown) => new ResizeObserver(() => frame.clientWidth && shown()).observe(frame));

const MARGIN = 12;
const READABLE = 0.9; // the scale at which a box's text is as large as the panel's smallest
const view = { x: 0, y: 0, scale: 1 };
let chosenScale = 1; // the view may zoom out to show an op's operands, and then comes back to this

const whole = svg.getBoundingClientRect();
const places = new Map();
for (const each of svg.querySelectorAll(".node, text")) {
  const { x, y, width, height } = each.getBoundingClientRect();
  places.set(each, new DOMRect(x - whole.x, y - whole.y, width, height));
}

function render(glide) {
  svg.classList.toggle("gliding", glide);
  svg.style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
  // The edge of the frame could turn −0.5 into 0.5, so text is shown whole or not at all.
  const width = frame.clientWidth;
  for (const text of svg.querySelectorAll("text")) {
    const { left, right } = places.get(text);
    text.classList.toggle("cropped", view.x + left * view.scale < 0 || view.x + right * view.scale > width);
  }
}

function scaleToFit({ width, height }) {
  return Math.min((frame.clientWidth - 2 * MARGIN) / width, (frame.clientHeight - 2 * MARGIN) / height);
}

function zoomAbout(scale, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
  view.x = x + ((view.x - x) * scale) / view.scale;
  view.y = y + ((view.y - y) * scale) / view.scale;
  view.scale = scale;
}

function zoom(factor, x, y) {
  chosenScale = clamp(view.scale * factor, Math.min(0.1, scaleToFit(whole)), 8);
  zoomAbout(chosenScale, x, y);
  render(false);
}

function fit(least = 0.001) {
  chosenScale = view.scale = clamp(scaleToFit(whole), least, 1.5);
  view.x = (frame.clientWidth - whole.width * view.scale) / 2;
  view.y = (frame.clientHeight - whole.height * view.scale) / 2;
  render(false);
}

// Show all of a picture if that can be read, and otherwise start zoomed in.
function fitIfReadable() {
  fit(scaleToFit(whole) < 0.62 ? READABLE : 0);
}

function around(nodes) {
  const sides = (side) => nodes.map((node) => places.get(node)[side]);
  const [left, top] = [Math.min(...sides("left")), Math.min(...sides("top"))];
  return new DOMRect(left, top, Math.max(...sides("right")) - left, Math.max(...sides("bottom")) - top);
}

// Move as little as it takes to show a node with its operands. One that is very far away is left out.
function follow(node, operands = []) {
  const wanted = [node];
  for (const operand of operands) {
    if (scaleToFit(around([...wanted, operand])) > Math.min(0.4, chosenScale)) wanted.push(operand);
  }
  const place = around(wanted);
  zoomAbout(clamp(scaleToFit(place), 0.001, chosenScale));
  view.x = clamp(view.x, MARGIN - place.left * view.scale, frame.clientWidth - MARGIN - place.right * view.scale);
  view.y = clamp(view.y, MARGIN - place.top * view.scale, frame.clientHeight - MARGIN - place.bottom * view.scale);
  render(true);
}

// One pointer drags, and two pinch. One that has hardly moved is a tap.
const pointers = new Map();
let tap = null;

function inFrame(event) {
  const corner = frame.getBoundingClientRect();
  return { x: event.clientX - corner.x, y: event.clientY - corner.y };
}

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

frame.addEventListener("pointerdown", (event) => {
  pointers.set(event.pointerId, inFrame(event));
  tap = pointers.size === 1 ? { ...inFrame(event), node: event.target.closest(".node") } : null;
  frame.setPointerCapture(event.pointerId);
});
frame.addEventListener("pointermove", (event) => {
  const [before, now] = [pointers.get(event.pointerId), inFrame(event)];
  if (!before) return;
  const other = [...pointers.values()].find((pointer) => pointer !== before);
  pointers.set(event.pointerId, now);
  if (tap && distance(tap, now) > 8) tap = null;
  view.x += (now.x - before.x) / pointers.size;
  view.y += (now.y - before.y) / pointers.size;
  if (!other) return render(false);
  zoom((distance(now, other) || 1) / (distance(before, other) || 1), (now.x + other.x) / 2, (now.y + other.y) / 2);
});
frame.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
frame.addEventListener("pointerup", (event) => {
  pointers.delete(event.pointerId);
  if (tap) inspect(tap.node);
  tap = null;
});
frame.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { x, y } = inFrame(event);
  zoom(Math.exp(-event.deltaY / 500), x, y);
}, { passive: false });

