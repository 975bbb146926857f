// The page's state, and what its views share. `view.tile` is null for all tiles.
let profile, recording, views;
const view = { name: "Overview", tile: null, metric: "compute", routine: null, line: null };
const COLOURS = { compute: "#2457c5", exchange: "#e8890c", sync: "#aab2c0" };

const grouped = (number) => number.toLocaleString("en-US");
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const most = (numbers) => numbers.reduce((best, number) => Math.max(best, number), 0);
const hex = (address) => `0x${address.toString(16)}`;
const baseName = (path) => path.split(/[\\/]/).pop();
const heat = (share) => (share ? `hsl(${48 - 44 * share} 92% ${90 - 42 * share}%)` : "#eef1f5");
const stepCycles = (step) => step.compute + step.exchange + step.sync;

// Strings among the children become text nodes, so nothing from a user's files is ever parsed.
function element(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.style, style);
  for (const child of children.flat()) node.append(child);
  return node;
}

// A heading that starts with # marks a column of numbers. `decorate` gives the properties of a row.
function table(headings, rows, decorate = () => ({})) {
  const cell = (tag, value, column) =>
    element(tag, { className: headings[column][0] === "#" ? "number" : "" }, typeof value === "number" ? grouped(value) : value);
  const head = element("tr", {}, headings.map((heading, column) => cell("th", heading.replace("#", ""), column)));
  const body = rows.map((row, index) => element("tr", decorate(index), row.map((value, column) => cell("td", value, column))));
  return element("table", {}, head, body);
}

function link(change) {
  const onclick = () => show(change);
  return { className: "link", tabIndex: 0, onclick, onkeydown: (event) => event.key === "Enter" && onclick() };
}

const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);
const legend = (colours) =>
  element("div", { className: "legend" },
    Object.entries(colours).map(([name, background]) => element("span", {}, element("i", { style: { background } }), name)));

function choice(id, options, chosen, onChange) {
  const entries = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  return element("select", { id, onchange: (event) => onChange(event.target.value) }, entries);
}

// For each instruction, its runs and thread cycles on the chosen tiles. A waiting supervisor is not working.
function executed() {
  const rows = recording.instructions.map((instruction) => ({ ...instruction, runs: 0, cycles: 0, work: 0 }));
  for (const counts of recording.counts) {
    const times = view.tile === null ? counts.tiles.length : Number(counts.tiles.includes(view.tile));
    counts.instructions.forEach((index, position) => {
      rows[index].runs += times * counts.runs[position];
      rows[index].cycles += times * counts.cycles[position];
      if (!/^(sync|run)/.test(rows[index].text)) rows[index].work += times * counts.cycles[position];
    });
  }
  return rows;
}

// Groups of the rows with the same key, the most work first.
function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(key(row))) groups.set(key(row), { first: row, work: 0 });
    groups.get(key(row)).work += row.work;
  }
  return [...groups.values()].filter((group) => group.work).sort((one, other) => other.work - one.work);
}

const lineKey = (row) => `${row.source}:${row.line}`;
const lineName = (row) => (row.source < 0 ? row.function : `${baseName(recording.sources[row.source].path)}:${row.line}`);
const toLine = (row) => link({ name: "Code", routine: row.function, line: lineKey(row) });

function hottestLines(count) {
  const rows = executed(), total = sum(rows.map((row) => row.work));
  const lines = groupBy(rows, lineName).slice(0, count);
  const cells = lines.map(({ first, work }) => [lineName(first), first.function, work, percent(work, total)]);
  return Object.assign(table(["Line", "Function", "#Thread cycles", "#Share"], cells, (index) => toLine(lines[index].first)), { id: "lines" });
}

function show(change) {
  Object.assign(view, change);
  document.querySelector("#tile").value = view.tile ?? "";
  document.querySelector("nav").replaceChildren(
    ...Object.keys(views).map((name) =>
      element("button", { ariaCurrent: name === view.name ? "page" : null, onclick: () => show({ name }) }, name)));
  const main = document.querySelector("main");
  main.replaceChildren(...views[view.name]());
  for (const listing of main.querySelectorAll(".listing"))
    listing.scrollTop = (listing.querySelector(".chosen")?.offsetTop ?? 0) - listing.clientHeight / 3;
}

async function start(allViews) {
  const bytes = Uint8Array.from(atob(document.querySelector("#data").textContent), (each) => each.charCodeAt(0));
  profile = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  [recording, views] = [profile.recording, allViews];
  const input = Object.assign(document.querySelector("#tile"), { max: recording.tile_count - 1 });
  input.onchange = () => show({ tile: input.value === "" || !input.checkValidity() ? null : Number(input.value) });
  show(recording.fits ? {} : { name: "Memory", metric: "memory" });
  document.body.dataset.ready = performance.now();
}
