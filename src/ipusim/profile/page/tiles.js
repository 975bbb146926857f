const METRICS = {
  compute: ["Compute cycles", () => profile.tiles.map((tile) => tile[1])],
  exchange: ["Exchange cycles", () => profile.tiles.map((tile) => tile[2])],
  sync: ["Cycles spent waiting", () => profile.tiles.map((tile) => tile[3])],
  workers: ["Worker cycles", () => profile.tiles.map((tile) => tile[4])],
  memory: ["Bytes of memory", () => profile.bytesNeeded],
};

function metricValues() {
  if (METRICS[view.metric]) return METRICS[view.metric][1]();
  const values = profile.tiles.map(() => 0), step = recording.steps[view.metric];
  step.tiles.forEach((tile, index) => (values[tile] = step.busy[index]));
  return values;
}

function tileDetails() {
  if (view.tile === null) return element("p", {}, "Choose a tile to see where its cycles go.");
  const [, compute, exchange, sync, workers] = profile.tiles[view.tile];
  const facts = [[compute, exchange, sync, percent(workers, 6 * compute), profile.bytesNeeded[view.tile]]];
  return element("div", { className: "columns" },
    section(`Tile ${view.tile}`, table(["Compute", "Exchange", "Waiting", "Workers busy", "Bytes"], facts), vertexTable()),
    section("Its hottest lines", hottestLines(6)));
}

function tileMap() {
  const values = metricValues(), highest = most(values);
  const options = [
    ...Object.entries(METRICS).map(([key, [name]]) => [key, name]),
    ...recording.steps.flatMap((step, index) => (step.tiles.length ? [[String(index), `Cycles in ${step.name}`]] : [])),
  ];
  const columns = values.length > 256 ? 64 : Math.min(values.length, 32);
  const cells = values.map((value, tile) =>
    element("button", {
      id: `tile-${tile}`,
      title: `Tile ${tile}: ${grouped(value)}`,
      className: tile === view.tile ? "chosen" : "",
      style: { background: heat(value / highest || 0) },
      onclick: () => show({ tile }),
    }));
  const scale = Object.fromEntries([0, 0.25, 0.5, 0.75, 1].map((share) => [`${grouped(Math.round(share * highest))} `, heat(share)]));
  return [
    element("p", {}, choice("metric", options, view.metric, (metric) => show({ metric }))),
    element("div", { className: "map", style: { gridTemplateColumns: `repeat(${columns}, minmax(0, ${columns > 32 ? 18 : 36}px))` } }, cells),
    legend(scale),
    tileDetails(),
  ];
}
