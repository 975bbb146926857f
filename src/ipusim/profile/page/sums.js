// The profile, and its sums for a selection: a step's path, a tile, a vertex's name and a line, each of which may be null.
let profile;
const PARTS = ["compute", "exchange", "links", "host", "sync"];

const baseName = (path) => path.split(/[\\/]/).pop();
const isUnder = (path, folder) => folder === null || path === folder || path.startsWith(`${folder}/`);
const cyclesOf = (step) => step.compute + step.exchange + step.sync;
const partsOf = ({ compute, exchange, link, host, sync }) => [compute, exchange - link - host, link, host, sync];
const addUp = (lists) => PARTS.map((_, part) => sum(lists.map((list) => list[part])));
const hasSource = (line) => profile.lines[line].source >= 0;

function prepare(loaded) {
  profile = loaded;
  const names = profile.sources.map(({ path }) => baseName(path));
  const files = names.map((name, index) => (names.indexOf(name) === names.lastIndexOf(name) ? name : profile.sources[index].path));
  profile.lines = profile.lines.map(([source, number]) =>
    ({ source, number, name: source < 0 ? profile.functions[number] : `${files[source]}:${number}` }));
  profile.lineNamed = new Map(profile.lines.map(({ name }, index) => [name, index]));
  profile.cycles = sum(profile.steps.map(cyclesOf));
  profile.leavesChip = profile.steps.some((step) => step.link || step.host);
  // A file of version 1 has counts only for the whole run.
  profile.isDetailed = profile.counts.every((counts) => counts.step >= 0);
  for (const counts of profile.counts) {
    counts.vertex = counts.vertices >= 0 ? profile.vertices[counts.vertices].name : profile.isDetailed ? "(launcher)" : "(all)";
    counts.callersLine = counts.calls.map((call) => profile.instructions[call].line).findLast(hasSource);
  }
}

// A library's code counts for the user's line that called it.
function lineOf(counts, instruction) {
  return hasSource(instruction.line) ? instruction.line : (counts.callersLine ?? instruction.line);
}

// Calls `visit(counts, position, instruction, line, work)` for each instruction in the selection. `work` is for one tile.
function eachInstruction({ step, tile, vertex, line }, visit) {
  const isChosen = profile.steps.map(({ path }) => isUnder(path, step));
  const wanted = line === null ? null : profile.lineNamed.get(line);
  for (const counts of profile.counts) {
    if (isChosen[counts.step] === false || (vertex !== null && counts.vertex !== vertex)) continue;
    if (tile !== null && !counts.tiles.includes(tile)) continue;
    counts.instructions.forEach((number, position) => {
      const instruction = profile.instructions[number], own = lineOf(counts, instruction);
      if (wanted === null || own === wanted)
        visit(counts, position, instruction, own, counts.supervisor && instruction.waits ? 0 : counts.cycles[position]);
    });
  }
}

const increase = (map, key, amount) => map.set(key, (map.get(key) ?? 0) + amount);
const selectionKey = ({ step, tile, vertex, line }) => JSON.stringify([step, tile, vertex, line]);

function remembered(compute) {
  const known = new Map();
  return (selection) => {
    const key = selectionKey(selection);
    if (!known.has(key)) {
      if (known.size > 16) known.clear();
      known.set(key, compute(selection));
    }
    return known.get(key);
  };
}

// Thread cycles, in maps by each thing that can be selected.
const threadCycles = remembered((selection) => {
  const [steps, vertices, ofCounts, paths] = upTo(4).map(() => new Map());
  eachInstruction(selection, (counts, position, instruction, line, work) => {
    increase(ofCounts, counts, work);
    const key = (counts.path ??= counts.calls.join()), times = selection.tile === null ? counts.tiles.length : 1;
    if (!paths.has(key)) paths.set(key, { calls: counts.calls, rows: new Map() });
    const { rows } = paths.get(key), number = counts.instructions[position];
    if (!rows.has(number)) rows.set(number, { number, instruction, line, runs: 0, work: 0 });
    rows.get(number).runs += times * counts.runs[position];
    rows.get(number).work += times * work;
  });
  const tiles = new Float64Array(profile.tileCount);
  for (const [counts, work] of ofCounts) {
    const homes = selection.tile === null ? counts.tiles : [selection.tile];
    for (const tile of homes) tiles[tile] += work;
    increase(steps, counts.step, work * homes.length);
    increase(vertices, counts.vertex, work * homes.length);
  }
  const rows = [...paths.values()].flatMap(({ calls, rows }) => [...rows.values()].map((row) => ({ ...row, calls })));
  return { total: sum(tiles), steps, vertices, tiles, rows, ...byPlace(rows) };
});

// Lines and functions, each with `work`, `own` (without callees) and `all` (with them).
function byPlace(rows) {
  const lines = new Map(), functions = new Map();
  const entry = (map, id) => map.get(id) ?? map.set(id, { id, work: 0, own: 0, all: 0, functions: new Map() }).get(id);
  for (const { instruction, line, calls, work } of rows) {
    const chain = [instruction, ...calls.map((call) => profile.instructions[call]).reverse()];
    const placed = hasSource(line) ? chain.filter((each) => hasSource(each.line)) : chain;
    entry(lines, line).work += work;
    entry(lines, line).own += line === instruction.line ? work : 0;
    increase(entry(lines, line).functions, placed[0].function, work);
    entry(functions, instruction.function).work += work;
    for (const id of new Set(placed.flatMap((each) => [each.line, ...each.inlinedAt]))) entry(lines, id).all += work;
    for (const id of new Set(chain.map((each) => each.function))) entry(functions, id).all += work;
  }
  return { lines, functions };
}

// Shares of thread cycles leave the line out of the whole, so that choosing a line does not change its share.
const wholeOf = (selection) => threadCycles({ ...selection, line: null }).total;

// The indices of the steps that the selection has a part in.
const stepsOf = remembered((selection) => {
  const narrows = selection.vertex !== null || (selection.line !== null && profile.isDetailed);
  const working = narrows && threadCycles(selection).steps;
  return upTo(profile.steps.length).filter((index) =>
    isUnder(profile.steps[index].path, selection.step) && (!working || working.has(index)));
});

// What a tile did in a step, in the order of `PARTS`. Its waiting belongs to no one step.
function partsOnTile(step, position) {
  if (position < 0) return PARTS.map(() => 0);
  const [busy, compute, links, host] = [step.busy, step.computing, step.linking, step.hosting].map((list) => list[position]);
  return [compute, busy - compute - links - host, links, host, 0];
}

// Elapsed cycles of some steps: those that they added to the run, or those of one tile, whose last part is waiting.
function elapsed(steps, tile = null) {
  const whole = addUp(steps.map(partsOf));
  if (tile === null) return whole;
  const own = addUp(steps.map((step) => partsOnTile(step, step.tiles.indexOf(tile))));
  return [...own.slice(0, -1), Math.max(sum(whole) - sum(own), 0)];
}
