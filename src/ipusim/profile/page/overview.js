// The selection as a whole: its split of cycles, advice, steps and rankings.
const WORTH_MENTIONING = 0.05;

function adviceRow(advice) {
  const whole = wholeOf(state), cycles = threadCycles({ ...state, line: null });
  if (advice.instruction === null) {
    const step = profile.steps.find(({ path }) => path === advice.step);
    const isChosen = !step || (stepsOf(state).includes(profile.steps.indexOf(step)) && (state.tile === null || step.tiles.includes(state.tile)));
    const place = link(step ? `${step.path}, tile ${advice.tile}` : advice.place, { ...NOTHING, view: step ? "Tiles" : "Memory", metric: null, step: advice.step, tile: advice.tile });
    return isChosen && { ...advice, place, of: step ? "of the run" : "of its memory" };
  }
  const line = profile.instructions[advice.instruction].line, isInLoop = (number) => advice.loop[0] <= number && number < advice.loop[1];
  const rows = cycles.rows.filter((row) => (advice.loop ? isInLoop(row.number) || row.calls.some(isInLoop) : row.line === line));
  const work = sum(rows.map((row) => row.work));
  const isChosen = work && (state.line === null ? work >= WORTH_MENTIONING * whole : rows.some((row) => profile.lines[row.line].name === state.line));
  return isChosen && { ...advice, place: lineLink(line), share: work / whole, of: advice.loop ? "in the loop" : "on the line" };
}

function adviceSection() {
  const steps = stepsOf(state).map((index) => profile.steps[index]), whole = sum(steps.map(cyclesOf));
  const isNarrow = state.step !== null || state.vertex !== null || state.line !== null;
  const own = isNarrow ? steps.filter((step) => cyclesOf(step) >= WORTH_MENTIONING * whole).flatMap((step) => step.advice) : [];
  const distinct = new Map([...profile.advice, ...own].map((each) => [[each.kind, each.step, each.place, each.loop].join(), each]));
  const rows = [...distinct.values()].map(adviceRow).filter(Boolean).sort((one, other) => other.share * other.promise - one.share * one.promise);
  const columns = [
    { title: "Advice", cell: (row) => [element("b", {}, row.kind), " at ", row.place, element("small", {}, row.text.replaceAll("`", ""))] },
    { title: "Share", number: true, cell: (row) => [percent(row.share, 1), element("small", {}, row.of)] },
  ];
  return section("Advice, the most promising first", rows.length ? table("advice", columns, rows, 6) : note("Nothing stands out."));
}

// What the chosen step is, and what it moves.
function stepFacts() {
  const step = profile.steps.find(({ path }) => path === state.step);
  if (!step) return null;
  const moves = step.nbytes ? ` Each run moves ${counted(step.nbytes, "byte")}${step.tensors.length ? `, of ${step.tensors.join(", ")}` : ""}.` : "";
  const basis = step.is_estimated ? " Its cycles are estimated." : "";
  return element("p", { id: "step", className: "panel" }, element("b", {}, step.path),
    ` is a ${step.kind === "control" ? "control step" : step.kind} on ${counted(step.tiles.length, "tile")}, run ${counted(step.runs, "time")}.${moves}${basis}`);
}

// The steps, operators and loops just inside the selection, in the order of the program.
function partRows(steps) {
  const depth = state.step === null ? 0 : state.step.split("/").length;
  const groups = Map.groupBy(steps, ({ path }) => path.split("/").slice(0, depth + 1).join("/"));
  return [...groups].map(([path, members]) => ({ path, members, parts: elapsed(members, state.tile) }));
}

function splitSection() {
  const steps = stepsOf(state).map((index) => profile.steps[index]), parts = elapsed(steps, state.tile);
  const whose = state.tile === null ? "" : ` on tile ${state.tile}`;
  const which = state.vertex !== null || state.line !== null ? note("These are the whole steps in which the selection runs.") : null;
  const rows = partRows(steps).map((row) => (state.tile === null ? row : { ...row, parts: [...row.parts.slice(0, -1), 0] }));
  const waiting = state.tile !== null && parts.at(-1) ? [{ parts: [0, 0, 0, 0, parts.at(-1)] }] : [];
  const all = [...rows, ...waiting].sort((one, other) => sum(other.parts) - sum(one.parts)), longest = most(all.map((row) => sum(row.parts)));
  const name = ({ path, members }) => !path ? "(waiting)"
    : [link(path.split("/").pop(), { step: path }), members.length > 1 && element("span", { className: "faint" }, ` · ${members.length} steps`)];
  const columns = [
    { title: "Part", cell: (row) => [name(row), stackedBar(row.parts, longest, state.tile)] },
    { title: "Cycles", adds: true, cell: (row) => sum(row.parts) },
    { title: "Share", adds: true, whole: sum(parts), cell: (row) => sum(row.parts) },
  ];
  const isNested = rows.some(({ members }) => members.length > 1);
  return section(`Elapsed cycles${whose}: ${grouped(sum(parts))}`, splitChart("split", parts, state.tile), which,
    (isNested || rows.length > 1) && table("parts", columns, all, 8));
}

function loopSection() {
  const paths = stepsOf(state).map((index) => profile.steps[index].path);
  const isChosen = (loop) => loop.path === state.step || paths.some((path) => isUnder(path, loop.path));
  const loops = profile.loops.filter((loop) => loop.passes && isChosen(loop)).sort((one, other) => cyclesOf(other) - cyclesOf(one));
  const cell = (loop) => {
    const inside = sum(profile.steps.filter(({ path }) => isUnder(path, loop.path)).map(cyclesOf));
    const why = inside !== cyclesOf(loop) && element("small", {}, "Some of its steps also run elsewhere. A step is listed at its first use, with all its runs.");
    return [link(loop.path, { step: loop.path }), splitChart("", partsOf(loop).map((cycles) => cycles / loop.passes), null), why];
  };
  const columns = [
    { title: "Loop, and one pass on all tiles", cell },
    { title: "Passes", number: true, cell: (loop) => loop.passes },
    { title: "Cycles a pass", number: true, cell: (loop) => cyclesOf(loop) / loop.passes },
  ];
  return loops.length > 0 && section("Loops", table("loops", columns, loops, 4));
}

function stepSection() {
  const work = threadCycles(state).steps;
  const rows = stepsOf(state).map((index) => {
    const step = profile.steps[index], position = step.tiles.indexOf(state.tile);
    return { step, work: work.get(index) ?? 0, parts: state.tile === null ? partsOf(step) : partsOnTile(step, position) };
  }).filter((row) => state.tile === null || sum(row.parts)).sort((one, other) => sum(other.parts) - sum(one.parts));
  const moves = ({ nbytes, tensors }) => nbytes > 0 && element("small", {}, `${counted(nbytes, "byte")}${tensors.length ? ` of ${tensors.join(", ")}` : ""}`);
  const used = upTo(PARTS.length).filter((part) => rows.some((row) => row.parts[part]));
  const columns = [
    { title: "Step", cell: ({ step }) => [link(step.path, { step: step.path }), step.is_estimated && " ~", moves(step)] },
    { title: "Runs", number: true, optional: true, cell: ({ step }) => step.runs },
    ...used.map((part) => ({ title: partNames(null)[part].replace(/./, (first) => first.toUpperCase()), adds: true, optional: true, cell: (row) => row.parts[part] })),
    { title: state.tile === null ? "Cycles" : "Busy cycles", adds: true, cell: (row) => sum(row.parts) },
    ...(profile.isDetailed ? workColumns().slice(0, 1) : []),
  ];
  const isHidden = state.tile === null && rows.some(({ step }) => most(step.busy) > cyclesOf(step));
  const why = isHidden && note("A step's cycles are what it adds to the run. Its tiles may be busy for longer, while others finish earlier steps.");
  return section("Steps", rows.length ? [table("steps", columns, rows), why] : note("No step of this selection uses the tile."));
}

function facts() {
  const card = ([name, text]) => element("div", {}, element("b", {}, name), text);
  return element("div", { className: "facts" }, profile.headline.map(card));
}

function overview() {
  if (!profile.steps.length) return [facts(), adviceSection(), overflowSection(), profile.fits && note("No step has run.")];
  return [
    selectionKey(state) === selectionKey(NOTHING) && facts(),
    stepFacts(),
    columns(splitSection(), element("div", {}, adviceSection(), loopSection())),
    columns(lineRanking(), element("div", {}, vertexRanking(), functionRanking())),
    stepSection(),
  ];
}
