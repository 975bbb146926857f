// The start of the run: a lane for the whole program, and lanes for one tile and its threads.
const LANE = 32, GUTTER = 96, AXIS = 22, THREAD_LANE = 2, LANES = THREAD_LANE + 7;
const SHORTEST_VIEW = 20;
let zoom = null; // It outlives a change of the selection.

function describeStep(step) {
  const moves = step.nbytes ? `, ${counted(step.nbytes, "byte")}${step.tensors.length ? ` of ${step.tensors.join(", ")}` : ""}` : "";
  return `${step.path}${moves}`;
}

function timelineBars(tile) {
  const bars = [], names = partNames(null), positions = profile.steps.map((step) => step.tiles.indexOf(tile));
  for (const [index, first, compute, exchange, sync] of profile.timeline.steps) {
    const step = profile.steps[index], name = step.path.split("/").pop(), text = describeStep(step);
    const lay = (lane, start, parts, order) => {
      for (const part of order) {
        if (parts[part]) bars.push({ lane, start, cycles: parts[part], fill: PARTS[part], index, name, text: `${text} (${names[part]})` });
        start += parts[part];
      }
    };
    const [links, host] = [step.link, step.host].map((cycles) => Math.round((exchange * cycles) / step.exchange || 0));
    lay(0, first, [compute, exchange - links - host, links, host, sync], [4, 1, 2, 3, 0]);
    if (step.kind !== "compute set") lay(1, first + sync, partsOnTile(step, positions[index]).map((cycles) => cycles / step.runs), [1, 2, 3, 0]);
  }
  const [tiles = [], threads, starts, lengths, groups] = profile.timeline.spans;
  for (let at = tiles.indexOf(tile); tiles[at] === tile; at++) {
    const { name, step } = profile.vertices[groups[at]], text = `${name} in ${profile.steps[step].path}`;
    const lane = THREAD_LANE + ((threads[at] + 1) % 7);
    bars.push({ lane, start: starts[at], cycles: lengths[at], fill: "compute", index: step, vertex: name, name: name.replace(/^(\w+::)+/, ""), text });
  }
  return bars;
}

// The cycles from which the steps, and the tile's vertices, are no longer all recorded.
function cutOffs(tile, bars) {
  const listed = profile.timeline.steps, steps = listed.length ? sum(listed.at(-1).slice(1)) : 0;
  const spans = bars.filter((bar) => bar.vertex);
  const spent = sum(profile.vertices.flatMap((group) =>
    group.tiles.flatMap((home, at) => (home === tile ? [group.worker_cycles[at] + group.supervisor_cycles[at]] : []))));
  if (sum(spans.map((bar) => bar.cycles)) >= spent) return { steps, threads: profile.cycles };
  const latest = most(spans.map((bar) => bar.start));
  return { steps, threads: listed.findLast(([, start]) => start <= latest)?.[1] || latest };
}

function drawTimeline(canvas, tile, bars, cuts, { from, length }) {
  const width = canvas.clientWidth, scale = (width - GUTTER) / length, pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas), paints = {}, paint = (name) => (pen.fillStyle = paints[name] ??= style.getPropertyValue(`--${name}`));
  const x = (cycle) => Math.min(GUTTER + Math.max(cycle - from, 0) * scale, width);
  [canvas.width, canvas.height] = [width * devicePixelRatio, (AXIS + LANES * LANE) * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const least = Math.max(90 / scale, 1), power = 10 ** Math.floor(Math.log10(least));
  const tick = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  for (let cycle = Math.ceil(from / tick) * tick; cycle < from + length; cycle += tick) {
    paint("rule");
    pen.fillRect(x(cycle), 0, 1, canvas.height);
    paint("faint");
    if (x(cycle) + 4 + pen.measureText(grouped(cycle)).width < width) pen.fillText(grouped(cycle), x(cycle) + 4, 13);
  }
  paint("ink");
  ["whole program", `tile ${tile} copies`, "supervisor", ...upTo(6).map((worker) => `worker ${worker}`)]
    .forEach((name, lane) => pen.fillText(name, 0, AXIS + lane * LANE + 18, GUTTER - 6));
  const chosen = new Set(stepsOf({ ...state, tile: null }));
  for (const bar of bars) {
    const left = x(bar.start), right = x(bar.start + bar.cycles), top = AXIS + bar.lane * LANE;
    if (bar.start + bar.cycles < from || left >= width) continue;
    const isChosen = chosen.has(bar.index) && (!bar.vertex || (state.vertex ?? bar.vertex) === bar.vertex);
    paint(isChosen ? bar.fill : "dim");
    pen.fillRect(left, top, Math.max(right - left - 1, 1), LANE - 5);
    paint(isChosen ? "on-fill" : "ink");
    if (right - left > 40) pen.fillText(bar.name.slice(0, (right - left - 8) / 6.5), left + 4, top + 18, right - left - 8);
  }
  for (const [cut, lane, count] of [[cuts.steps, 0, THREAD_LANE], [cuts.threads, THREAD_LANE, 7]]) {
    if (cut >= profile.cycles || x(cut) >= width) continue;
    const top = AXIS + lane * LANE;
    paint("wash");
    pen.fillRect(x(cut), top, width, count * LANE - 5);
    paint("alarm");
    pen.fillRect(x(cut), top, 2, count * LANE - 5);
    paint("ink");
    pen.fillText("not recorded", x(cut) + 6, top + 18, Math.max(width - x(cut) - 8, 1));
  }
}

function timelineCanvas(tile, bars, cuts, caption) {
  const whole = Math.min(profile.cycles, 1.15 * Math.max(cuts.steps, cuts.threads < profile.cycles ? cuts.threads : 0)) || 1;
  let range = zoom ?? { from: 0, length: Math.min(whole, 1.15 * cuts.threads) || 1 };
  const canvas = element("canvas", { id: "timeline", tabIndex: 0, role: "img", ariaLabel: "Timeline. Plus and minus zoom, and the arrow keys move." });
  const redraw = () => canvas.clientWidth > GUTTER && drawTimeline(canvas, tile, bars, cuts, range);
  const perPixel = () => range.length / (canvas.clientWidth - GUTTER);
  const cycleAt = (event) => range.from + (event.offsetX - GUTTER) * perPixel();
  const show = (from, length) => {
    zoom = range = { from: Math.max(0, Math.min(from, whole - length)), length };
    redraw();
  };
  const scaleBy = (factor, anchor = range.from + range.length / 2) => {
    const length = Math.min(whole, Math.max(SHORTEST_VIEW, range.length * factor));
    show(anchor - ((anchor - range.from) * length) / range.length, length);
  };
  const barAt = (event) => {
    const lane = Math.floor((event.offsetY - AXIS) / LANE), cycle = cycleAt(event);
    const near = (slack) => bars.find((bar) => bar.lane === lane && bar.start - slack <= cycle && cycle < bar.start + bar.cycles + slack);
    return event.offsetX >= GUTTER && (near(0) ?? near(2 * perPixel()));
  };
  let dragged = 0;
  canvas.onwheel = (event) => (event.preventDefault(), scaleBy(event.deltaY > 0 ? 1.25 : 0.8, cycleAt(event)));
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = (event) => {
    if (event.buttons) show(range.from - event.movementX * perPixel(), range.length);
    dragged += event.buttons ? Math.abs(event.movementX) : 0;
    const bar = barAt(event);
    if (bar) caption.textContent = `${bar.text}: ${grouped(bar.cycles)} cycles from cycle ${grouped(bar.start)}`;
  };
  canvas.onclick = (event) => {
    const bar = dragged < 4 && barAt(event);
    if (bar) go({ step: profile.steps[bar.index].path, tile, vertex: (profile.isDetailed && bar.vertex) || null, line: null });
  };
  const moves = {
    "+": () => scaleBy(0.5),
    "-": () => scaleBy(2),
    ArrowLeft: () => show(range.from - range.length / 4, range.length),
    ArrowRight: () => show(range.from + range.length / 4, range.length),
  };
  canvas.onkeydown = (event) => !event.ctrlKey && !event.altKey && moves[event.key] && (event.preventDefault(), moves[event.key]());
  new ResizeObserver(redraw).observe(canvas);
  const first = bars.filter((bar) => !bar.lane && stepsOf(state).includes(bar.index));
  const toSelection = () => show(first[0].start, Math.max(SHORTEST_VIEW, first.at(-1).start + first.at(-1).cycles - first[0].start));
  const button = (name, onclick) => element("button", { onclick, dataset: { key: name } }, name);
  const buttons = [button("Zoom in", moves["+"]), button("Zoom out", moves["-"]), button("All", () => show(0, whole))];
  return [element("div", { className: "buttons" }, buttons, state.step !== null && first.length > 0 && button("Selection", toSelection)), canvas];
}

function timeline() {
  if (!profile.steps.length) return [note("No step has run.")];
  const work = threadCycles({ ...state, tile: null }).tiles, busy = most(work) ? work : onEachTile(sum);
  const tile = state.tile ?? busy.indexOf(most(busy)), bars = timelineBars(tile), cuts = cutOffs(tile, bars);
  const caption = element("p", { id: "caption" }, "Scroll to zoom and drag to move. Point at a bar to read it, and click to select it.");
  const missing = [["steps", cuts.steps], [`vertices of tile ${tile}`, cuts.threads]].filter(([, cut]) => cut < profile.cycles);
  const notes = [
    ...missing.map(([what, cut]) => `The ${what} are recorded up to cycle ${grouped(cut)} of ${grouped(profile.cycles)}.`),
    ...(missing.length ? ["All other figures cover the whole run."] : []),
    ...(cuts.threads >= profile.cycles && !bars.some((bar) => bar.vertex) ? [`Tile ${tile} runs no vertices.`] : []),
  ];
  const title = `The whole program, and tile ${tile}${state.tile === null && profile.tileCount > 1 ? ", the busiest in this selection" : ""}`;
  return [
    section(title, notes.length > 0 && element("p", { id: "cut-off", className: "panel" }, notes.join(" ")),
      timelineCanvas(tile, bars, cuts, caption), legend(PARTS.map((part, at) => [partNames(null)[at], colour(part)])), caption),
    stepFacts(),
    stepSection(),
  ];
}
