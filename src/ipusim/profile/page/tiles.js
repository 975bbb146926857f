// A heat map of each chip's tiles, and the tiles ranked.
const heat = (share) => (share ? `color-mix(in oklab, var(--hot) ${Math.round(100 * share)}%, var(--warm))` : "var(--cold)");
const chipOf = (tile) => Math.floor(tile / profile.tilesPerChip);

function onEachTile(measure) {
  const values = new Float64Array(profile.tileCount);
  for (const step of stepsOf({ ...state, tile: null }).map((index) => profile.steps[index]))
    step.tiles.forEach((tile, position) => (values[tile] += measure(partsOnTile(step, position))));
  return values;
}

function waitingOnEachTile() {
  const whole = sum(stepsOf({ ...state, tile: null }).map((index) => cyclesOf(profile.steps[index])));
  return onEachTile(sum).map((busy) => Math.max(whole - busy, 0));
}

const METRICS = {
  busy: ["Busy cycles", () => onEachTile(sum)],
  compute: ["Compute cycles", () => onEachTile((parts) => parts[0])],
  exchange: ["Cycles of exchange on chip", () => onEachTile((parts) => parts[1])],
  links: ["Cycles on the links", () => onEachTile((parts) => parts[2])],
  host: ["Cycles with the host", () => onEachTile((parts) => parts[3])],
  waiting: ["Cycles spent waiting", waitingOnEachTile],
  threads: ["Thread cycles", () => threadCycles({ ...state, tile: null }).tiles],
  memory: ["Bytes of memory", () => bytesOnEachTile()],
};

function chipMaps(values, title) {
  const highest = most(values), chips = upTo(Math.ceil(profile.tileCount / profile.tilesPerChip));
  const cells = upTo(profile.tileCount).map((tile) => {
    const label = `Tile ${tile}: ${grouped(values[tile])}`;
    return element("button", {
      id: `tile-${tile}`, title: label, ariaLabel: label, ariaPressed: tile === state.tile, style: { background: heat(values[tile] / highest || 0) },
      onclick: () => go({ tile: tile === state.tile ? null : tile }),
    });
  });
  const maps = chips.map((chip) => {
    const [first, stop] = [chip * profile.tilesPerChip, (chip + 1) * profile.tilesPerChip];
    const caption = chips.length > 1 && element("h3", {}, `Chip ${chip}: tiles ${first} to ${stop - 1}, at most ${grouped(most(values.slice(first, stop)))}`);
    return element("div", { className: "chip" }, caption, element("div", { className: profile.tilesPerChip > 256 ? "map large" : "map" }, cells.slice(first, stop)));
  });
  const container = element("div", { className: "chips", role: "group", ariaLabel: `${title} of each tile. The arrow keys move among them.` }, maps);
  const rowLength = () => getComputedStyle(container.querySelector(".map")).gridTemplateColumns.split(" ").length;
  const scale = [0, 0.25, 0.5, 0.75, 1].map((share) => [grouped(share * highest), heat(share)]);
  return [roving(container, cells, state.tile ?? 0, rowLength), legend(highest ? scale : scale.slice(0, 1))];
}

function tileRanking(values, title) {
  const rows = upTo(profile.tileCount).filter((tile) => values[tile]).sort((one, other) => values[other] - values[one]);
  const mean = sum(values) / profile.tileCount, threads = threadCycles({ ...state, tile: null }).tiles;
  const name = (tile) => [link(tile === state.tile ? element("b", {}, `Tile ${tile}`) : `Tile ${tile}`, { tile }), profile.tileCount > profile.tilesPerChip && element("span", { className: "faint" }, ` · chip ${chipOf(tile)}`)];
  const columns = [
    { title: "Tile", cell: name },
    { title, number: true, adds: title === "Thread cycles", cell: (tile) => values[tile] },
    { title: "Times the mean", number: true, cell: (tile) => (values[tile] / mean).toFixed(2) },
    ...(title === "Busy cycles" && profile.isDetailed ? [{ title: "Thread cycles", adds: true, optional: true, cell: (tile) => threads[tile] }] : []),
  ];
  const rank = state.tile !== null && note(`Tile ${state.tile} has ${grouped(values[state.tile])}, and ${counted(rows.filter((tile) => values[tile] > values[state.tile]).length, "tile has", "tiles have")} more.`);
  return section("All tiles, the most first", rows.length ? [rank, table("tiles", columns, rows)] : note("It is zero on every tile."));
}

function tileMap() {
  const usual = !profile.steps.length ? "memory" : state.vertex !== null || state.line !== null ? "threads" : "busy";
  const metric = Object.hasOwn(METRICS, state.metric ?? "") ? state.metric : usual, [title, measure] = METRICS[metric], values = measure();
  const options = Object.entries(METRICS).map(([key, [name]]) => [key, name]);
  const parts = elapsed(stepsOf(state).map((index) => profile.steps[index]), state.tile);
  const split = section(`Elapsed cycles${state.tile === null ? "" : ` on tile ${state.tile}`}: ${grouped(sum(parts))}`, splitChart("split", parts, state.tile));
  return [
    stepFacts(),
    note(choice("metric", "Colour by", options, metric, (metric) => go({ metric }))),
    chipMaps(values, title),
    profile.steps.length ? columns(element("div", {}, split, tileRanking(values, title)), element("div", {}, vertexRanking(), lineRanking())) : tileRanking(values, title),
  ];
}
