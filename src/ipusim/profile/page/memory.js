// What a tile holds at each moment of the program.
const KINDS = ["code", "stack", "scratch", "vertex state", "exchange code", "copy vertices", "global", "constant", "variable", "temporary", "exchange buffer"];
const tileSize = () => profile.memory.end - profile.memory.base;

// For each moment, the bytes of those allocations that are wanted.
function bytesOverTime(layout, isWanted = () => true) {
  const { moments, lifetimes } = profile.memory, bytes = new Float64Array(moments.length + 1);
  layout.sizes.forEach((size, index) => {
    if (isWanted(index)) lifetimes[layout.lifetimes[index]].forEach((moment, at) => (bytes[moment] += at % 2 ? -size : size));
  });
  for (let moment = 1; moment < bytes.length; moment++) bytes[moment] += bytes[moment - 1];
  return bytes.subarray(0, -1);
}

// Those of the selected steps, or all.
function chosenMoments() {
  const { moments } = profile.memory, all = upTo(moments.length), steps = new Set(stepsOf({ ...state, tile: null }));
  const own = steps.size < profile.steps.length ? all.filter((moment) => moments[moment].steps.some((step) => steps.has(step))) : [];
  return own.length ? own : all;
}

function bytesOnEachTile() {
  const moments = chosenMoments(), values = [];
  if (moments.length === profile.memory.moments.length) return profile.memory.needed;
  for (const layout of profile.memory.layouts) {
    const bytes = bytesOverTime(layout), need = most(moments.map((moment) => bytes[moment]));
    for (const tile of layout.tiles) values[tile] = need;
  }
  return values;
}

const layoutOf = (tile) => profile.memory.layouts.find(({ tiles }) => tiles.includes(tile));

function allocationsAt(layout, moment) {
  return layout.sizes.map((size, index) => {
    const [name, kind] = profile.memory.labels[layout.labels[index]];
    const isLive = profile.memory.lifetimes[layout.lifetimes[index]].filter((bound) => bound <= moment).length % 2 === 1;
    return { name, kind, size, isLive, address: layout.addresses[index] };
  }).filter(({ size }) => size).sort((one, other) => other.size - one.size);
}

function overflowSection() {
  const { overflows, needed, moments } = profile.memory;
  const live = ([tile]) => {
    const bytes = bytesOverTime(layoutOf(tile)), moment = bytes.indexOf(most(bytes));
    const largest = allocationsAt(layoutOf(tile), moment).filter(({ isLive }) => isLive).slice(0, 3);
    return `${moments.length > 1 ? `in ${moments[moment].name}: ` : ""}${largest.map(({ name, size }) => `${name} (${grouped(size)})`).join(", ")}`;
  };
  const columns = [
    { title: "Tile, and the largest that are live", cell: (row) => [link(`Tile ${row[0]}`, { view: "Memory", tile: row[0] }), element("small", {}, live(row))] },
    { title: "Needs", number: true, cell: ([tile]) => needed[tile] },
    { title: "Too much", number: true, cell: ([, excess]) => (excess > 0 ? excess : "no place") },
  ];
  const why = overflows.some(([, excess]) => excess <= 0) && note("“No place”: the tile has the bytes, but none of its gaps meets the constraints.");
  const title = `${counted(overflows.length, "tile does", "tiles do")} not fit in ${grouped(tileSize())} bytes`;
  return overflows.length > 0 && section(title, table("overflows", columns, overflows, 6), why);
}

// One row for each bank, with the allocations that reach into it.
function banks(allocations) {
  const { base, end, bank, interleaved } = profile.memory, rows = [];
  for (let start = base; start < end; start += bank) {
    const pieces = allocations.filter(({ address, size }) => address < start + bank && address + size > start)
      .map(({ name, kind, address, size }) => {
        const first = Math.max(address, start), last = Math.min(address + size, start + bank);
        const style = { left: percent(first - start, bank), width: percent(last - first, bank), background: colour(kind) };
        return element("span", { style, title: `${name} (${kind}): ${grouped(size)} bytes from ${hex(address)}` });
      });
    if (start === interleaved) rows.push(element("div", { className: "bank" }, "interleaved, not executable:"));
    rows.push(element("div", { className: "bank" }, hex(start), element("div", {}, pieces)));
  }
  return rows;
}

function stackNote(tile) {
  const { tiles, worker_used, worker_size, supervisor_used, supervisor_size } = profile.memory.stacks, at = tiles.indexOf(tile);
  return at >= 0 && note(`Its workers used ${grouped(worker_used[at])} of ${grouped(worker_size[at])} bytes of stack,`,
    ` and its supervisor ${grouped(supervisor_used[at])} of ${grouped(supervisor_size[at])}.`);
}

function allocationTable(id, rows, adds, shown) {
  const columns = [
    { title: "Name", cell: (row) => [row.name, element("span", { className: "faint" }, ` · ${row.kind}`)] },
    { title: "Address", number: true, optional: true, cell: (row) => (row.address < 0 ? "" : hex(row.address)) },
    { title: "Bytes", number: true, adds, cell: (row) => row.size },
  ];
  return table(id, columns, rows, shown);
}

function memoryView() {
  const needs = bytesOnEachTile(), tile = state.tile ?? profile.memory.overflows[0]?.[0] ?? needs.indexOf(most(needs));
  const { moments } = profile.memory, layout = layoutOf(tile), totals = bytesOverTime(layout), own = chosenMoments(), isOwn = new Set(own);
  const fullest = own.reduce((best, each) => (totals[each] > totals[best] ? each : best));
  const moment = Number.isInteger(Number(state.moment ?? NaN)) && moments[state.moment] ? Number(state.moment) : fullest;
  const layers = new Map(KINDS.map((kind) => [kind, bytesOverTime(layout, (index) => profile.memory.labels[layout.labels[index]][1] === kind)])
    .filter(([, bytes]) => most(bytes)));
  const choose = (moment) => go({ ...(moments[moment].steps.length && { ...NOTHING, step: moments[moment].name }), tile, moment });
  const all = allocationsAt(layout, moment), live = all.filter(({ isLive }) => isLive), others = all.filter(({ isLive }) => !isLive);
  const when = moments.length > 1 ? ` in ${moments[moment].name}` : "", peak = profile.memory.needed[tile];
  const amount = `Tile ${tile}${state.tile === null && profile.tileCount > 1 ? ", the fullest," : ""} needs ${grouped(totals[moment])} of ` +
    `${grouped(tileSize())} bytes (${percent(totals[moment], tileSize())})${when}` + (totals[moment] < peak ? `, and ${grouped(peak)} at its peak.` : ".");
  const neighbour = (text, to) => moments[to] && element("button", { onclick: () => choose(to), dataset: { key: text } }, text);
  return [
    overflowSection(),
    section(`Memory of tile ${tile} over the steps of the program`, element("p", { id: "need", className: "panel" }, amount),
      memoryChart(layers, totals, moment, (each) => isOwn.has(each), choose),
      legend([...layers.keys()].map((kind) => [kind, colour(kind)]).concat(peak > tileSize() / 2 ? [["size of the tile", colour("alarm")]] : [])),
      element("div", { className: "buttons" }, neighbour("Earlier step", moment - 1), neighbour("Later step", moment + 1))),
    columns(
      element("div", {}, section(`Live${when}`, allocationTable("live", live, true, 15)),
        others.length > 0 && section("Live only at other times", allocationTable("others", others, false, 5))),
      section("Map", live.every(({ address }) => address >= 0) ? banks(live) : note("This tile does not fit, so nothing has an address."), stackNote(tile))),
  ];
}
