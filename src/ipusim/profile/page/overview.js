function adviceTable() {
  const placeOf = (row) => row.source >= 0 && `${recording.sources[row.source].path}:${row.line}`;
  const targets = profile.advice.map(([, place]) => recording.instructions.find((row) => placeOf(row) === place));
  const rows = profile.advice.map(([kind, place, share, text], index) =>
    [kind, targets[index] ? lineName(targets[index]) : place, text, percent(share, 1)]);
  if (!rows.length) return element("p", {}, "Nothing stands out.");
  return table(["Kind", "Place", "", "#Share"], rows, (index) => (targets[index] ? toLine(targets[index]) : link({ name: "Tiles" })));
}

function stepTable() {
  const total = sum(recording.steps.map(stepCycles));
  const steps = recording.steps.map((step, index) => ({ ...step, index }))
    .sort((one, other) => stepCycles(other) - stepCycles(one)).slice(0, 50);
  const rows = steps.map((step) => [step.name, step.runs, step.compute, step.exchange, step.sync, percent(stepCycles(step), total)]);
  return table(["Step", "#Runs", "#Compute", "#Exchange", "#Sync", "#Share"], rows,
    (index) => link({ name: "Tiles", metric: String(steps[index].index) }));
}

function vertexTable() {
  const totals = new Map();
  for (const group of recording.vertices)
    group.tiles.forEach((tile, index) => {
      if (view.tile !== null && tile !== view.tile) return;
      const [count, workers, supervisor] = totals.get(group.name) ?? [0, 0, 0];
      totals.set(group.name, [count + 1, workers + group.worker_cycles[index], supervisor + group.supervisor_cycles[index]]);
    });
  const rows = [...totals].map((entry) => entry.flat()).sort((one, other) => other[2] - one[2]).slice(0, 50);
  return table(["Vertex", "#Count", "#Worker cycles", "#Supervisor"], rows);
}

function overview() {
  const where = view.tile === null ? "" : ` on tile ${view.tile}`;
  return [
    element("div", { className: "facts" }, profile.headline.map(([name, text]) => element("div", {}, element("b", {}, name), text))),
    section("Advice", adviceTable()),
    element("div", { className: "columns" },
      section("Steps", stepTable()),
      element("div", {}, section(`Vertices${where}`, vertexTable()), section(`Hottest lines${where}`, hottestLines(10)))),
  ];
}
