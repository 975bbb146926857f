// Tables that share out the selection's thread cycles, the most first.
const byWork = (rows) => [...rows].sort((one, other) => other.work - one.work || other.all - one.all);
const workColumns = () => [
  { title: "Thread cycles", adds: true, cell: (row) => row.work },
  { title: "Share", adds: true, whole: wholeOf(state), cell: (row) => row.work },
];
const withCallees = { title: "With callees", number: true, optional: true, cell: (row) => row.all };
const functionsOf = (line) => [...line.functions].sort((one, other) => other[1] - one[1]).map(([id]) => profile.functions[id]);
const lineLink = (id) => link(profile.lines[id].name, { view: "Code", line: profile.lines[id].name, function: null });

function noCode() {
  const isCopy = stepsOf({ ...NOTHING, step: state.step }).every((index) => profile.steps[index].kind !== "compute set");
  return isCopy ? "No vertices run here. The cycles of a copy come from its plan." : "No code ran in this selection.";
}

function ranking(title, id, columns, rows, ...notes) {
  return section(title, rows.length ? [table(id, columns, rows), ...notes] : note(noCode()));
}

function vertexRanking() {
  if (!profile.isDetailed) return vertexSpans();
  const rows = byWork([...threadCycles(state).vertices].map(([name, work]) => ({ name, work, count: 0 })));
  const named = new Map(rows.map((row) => [row.name, row])), steps = new Set(stepsOf(state));
  for (const { name, step, tiles } of profile.vertices)
    if (steps.has(step) && named.has(name)) named.get(name).count += tiles.filter((tile) => state.tile === null || tile === state.tile).length;
  const name = { title: "Vertex", cell: (row) => link(row.name, { vertex: row.name }) };
  return ranking("Vertices", "vertices", [name, { title: "Count", adds: true, optional: true, cell: (row) => row.count }, ...workColumns()], rows);
}

// All that a file of version 1 knows of vertices.
function vertexSpans() {
  const steps = new Set(stepsOf(state)), totals = new Map();
  for (const { name, step, tiles, worker_cycles } of profile.vertices)
    tiles.forEach((tile, at) => steps.has(step) && (state.tile ?? tile) === tile && increase(totals, name, worker_cycles[at]));
  const columns = [{ title: "Vertex", cell: (row) => row[0] }, { title: "Worker cycles", adds: true, cell: (row) => row[1] }];
  return ranking("Vertices", "vertices", columns, [...totals].sort((one, other) => other[1] - one[1]));
}

function lineRanking() {
  const rows = byWork([...threadCycles(state).lines.values()].filter((row) => row.work || (row.all && state.line === null)));
  const everywhere = threadCycles({ ...state, line: null }).lines;
  const where = (row) => {
    const [first, ...others] = functionsOf(row);
    return others.length ? `${first}, and ${others.length} more` : (first ?? "inlined call");
  };
  const columns = [
    { title: "Line", cell: (row) => [lineLink(row.id), hasSource(row.id) && element("small", {}, where(row))] },
    ...workColumns(),
    { title: "Without callees", number: true, optional: true, cell: (row) => row.own },
    { ...withCallees, cell: (row) => everywhere.get(row.id).all },
  ];
  return ranking("Hottest lines", "lines", columns, rows, note("A line has the cycles of the library functions that it calls."));
}

function functionRanking() {
  const rows = byWork([...threadCycles(state).functions.values()].filter((row) => row.all));
  const name = { title: "Function", cell: (row) => link(profile.functions[row.id], { view: "Code", function: profile.functions[row.id] }) };
  return ranking("Functions", "functions", [name, ...workColumns(), withCallees], rows);
}
