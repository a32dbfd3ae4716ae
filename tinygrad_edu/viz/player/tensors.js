// The panel that a click on a box opens: what is inside the box, and every number of each tensor there.
const { scenes, parts, tensors } = JSON.parse(byId("data").textContent);
const WINDOW = 32; // a table shows at most this many rows and columns at once

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack({ bytes, width }) {
  const { buffer } = Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0));
  return width === 4 ? new Float32Array(buffer) : new Float64Array(buffer);
}

function written(x, kind, digits) {
  if (x === undefined) return "not kept";
  if (kind === "b") return x ? "True" : "False";
  const isWhole = kind !== "f" || (Number.isInteger(x) && Math.abs(x) < 1e7);
  const rounded = isWhole ? x : Number(x.toPrecision(digits));
  // Written as 12300, a rounded 12345.6 would look exact.
  const isExtreme = !isWhole && (Math.abs(x) < 1e-4 || Math.abs(x) >= 10 ** digits);
  const text = isExtreme ? rounded.toExponential() : String(rounded);
  return text.replace("Infinity", "inf").replace("+", "").replaceAll("-", "−");
}

// A heat map of one slice of a tensor. `at` is the index of the chosen element, and the table is the part around it.
function heatMap(title, shape, packed) {
  const figure = element("figure", {}, element("figcaption", {}, title));
  const size = shape.reduce((a, b) => a * b, 1);
  if (typeof packed === "string" || size === 0) {
    figure.append(size ? packed : "empty");
    return figure;
  }
  const numbers = unpack(packed);
  const largest = numbers.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
  const at = shape.map(() => 0);
  const valueAt = (index) => numbers[index.reduce((offset, i, dim) => offset * shape[dim] + i, 0)];
  const rowDim = Math.max(shape.length - 2, 0);
  const columnDim = rowDim + 1; // a vector has no such dim, and stands upright

  const inputs = shape.map((length, dim) => element("input", {
    type: "number",
    min: 0,
    max: length - 1,
    ariaLabel: `Index in dim ${dim}`,
    style: `width: ${String(length).length + 4.5}ch`,
  }));
  const reading = element("output");
  const table = element("table", { tabIndex: 0 });
  figure.append(element("p", {}, ...(shape.length ? ["[", ...inputs, "] = "] : []), reading));
  if (size > 1) {
    const scale = written(largest, packed.kind, 3);
    const cut = numbers.length < size ? `. The page keeps its first ${numbers.length.toLocaleString("en")} numbers` : "";
    figure.append(table, element("small", {}, `blue −${scale}, white 0, orange ${scale}${cut}`));
  }

  function visible(dim) {
    if (dim >= shape.length) return [""];
    const first = at[dim] - (at[dim] % WINDOW);
    return Array.from({ length: Math.min(WINDOW, shape[dim] - first) }, (_, n) => first + n);
  }

  function cell(row, column) {
    const index = [...at.slice(0, rowDim), row, column].slice(0, shape.length);
    const x = valueAt(index);
    const made = element("td", { onclick: () => choose(index) }, written(x, packed.kind, 3));
    made.classList.toggle("chosen", String(index) === String(at));
    if (!Number.isFinite(x)) made.classList.add(x === undefined ? "missing" : "odd");
    else made.style.background = `rgb(${x < 0 ? "40 140 210" : "235 130 20"} / ${(0.8 * Math.abs(x)) / (largest || 1)})`;
    return made;
  }

  function choose(index, typedIn = null) {
    index.forEach((i, dim) => (at[dim] = clamp(Math.round(i), 0, shape[dim] - 1)));
    inputs.forEach((input, dim) => input !== typedIn && (input.value = at[dim]));
    reading.value = written(valueAt(at), packed.kind, 7);
    const label = (n) => element("th", {}, element("span", {}, n));
    const columns = visible(columnDim);
    const rows = visible(rowDim).map((row) => element("tr", {}, label(row), ...columns.map((column) => cell(row, column))));
    table.replaceChildren(element("tr", {}, label(""), ...columns.map(label)), ...rows);
    // Write the numbers in their cells only if they all fit.
    table.className = "";
    table.className = table.offsetWidth > figure.parentElement.clientWidth ? "dense" : "";
  }

  for (const input of inputs) {
    input.oninput = () => choose(inputs.map((each) => Number(each.value)), input);
    input.onchange = () => choose(at);
  }
  table.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    choose(at.map((i, dim) => i + (move[dim - rowDim] ?? 0)));
  };
  queueMicrotask(() => choose(at)); // by then the figure is in the page, and can be measured
  return figure;
}

// One tensor. Its tables are made when it is opened, as a module may hold thousands.
function entry({ title, shape, value, grad }, isOpen) {
  const size = shape.length ? ` (${shape.join(", ")}${shape.length === 1 ? "," : ""})` : "";
  const maps = element("div");
  const details = element("details", { open: isOpen }, element("summary", {}, title, element("small", {}, size)), maps);
  const fill = () => {
    if (!details.open || maps.firstChild) return;
    maps.append(heatMap("value", shape, value));
    if (grad) maps.append(heatMap("gradient", shape, grad));
  };
  details.ontoggle = fill;
  fill();
  return details;
}

function inspect(node) {
  const panel = byId("maps");
  panel.replaceChildren();
  if (!node) return;
  const { title, groups } = parts[owner(node.id)];
  const repeats = Object.keys(groups);
  const list = element("div");
  const heading = element("h2", {}, title && `Inside ${title}`);
  const slider = element("input", { type: "range", min: 0, max: repeats.length - 1, value: 1, ariaLabel: "Repeat" });

  // Going to another repeat keeps the same places open.
  function open(isOpen = (n) => list.children[n]?.open) {
    const repeat = repeats[slider.value];
    if (repeats.length > 1) heading.textContent = `Repeat ${repeat} of ${repeats.at(-1)}`;
    list.replaceChildren(...groups[repeat].map((id, n) => entry(tensors[id], isOpen(n))));
  }
  slider.oninput = () => open();
  const close = element("button", { onclick: () => inspect(null) }, "Close");
  panel.append(element("header", {}, heading, repeats.length > 1 ? slider : "", close), list);
  const last = groups[repeats[slider.value]].length - 1;
  open((n) => n === last && last < 6);
  byId("panel").scrollTop = panel.offsetTop;
  return repeats.length > 1 ? slider : list.lastChild.firstChild; // where the keyboard goes on
}

