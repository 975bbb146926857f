// Source beside machine code. Both show all lines, and mark the one that is selected.
const CONTEXT_LINES = 2000; // Of a longer file, only so many around the line are shown.

// A row has `cells`, the first of which are numbers, and may have a `line` to choose; or else it has a `heading`.
function listing(id, headings, rows, chosen) {
  const highest = most(rows.map((row) => row.work ?? 0)), anchors = [];
  const cellOf = (value, column) => element("td", { className: column < headings.length - 1 ? "number" : "" }, typeof value === "number" ? value ? grouped(value) : "" : value);
  const body = rows.map(({ heading, cells, line, work, label }, index) => {
    if (heading) return element("tr", { className: "heading" }, element("th", { colSpan: headings.length }, heading));
    const anchor = line !== undefined && link(label, { line: profile.lines[line].name }, `${id} ${index}`);
    if (anchor) anchors.push(anchor);
    const row = element("tr", { className: line === chosen ? "chosen" : "", onclick: followRow }, [...cells.slice(0, -1), anchor || label, cells.at(-1)].map(cellOf));
    if (work) row.firstChild.style.background = `linear-gradient(to left, var(--warm) ${percent(work, highest)}, transparent 0)`;
    return row;
  });
  const head = element("tr", {}, headings.map((title, column) => element("th", { className: column < headings.length - 1 ? "number" : "" }, title)));
  const box = element("div", { className: "listing", id, tabIndex: anchors.length ? -1 : 0 }, element("table", {}, element("thead", {}, head), element("tbody", {}, body)));
  return roving(box, anchors, anchors.findIndex((anchor) => anchor.closest(".chosen")));
}

function sourceListing(cycles, chosen) {
  const { source, number } = profile.lines[chosen];
  if (source < 0) return section("Source", note("This code has no lines in your source."));
  const { path, text } = profile.sources[source];
  const counted = new Map([...cycles.lines.values()].filter(({ id }) => profile.lines[id].source === source).map((row) => [profile.lines[row.id].number, row]));
  const lines = text ? text.replace(/\n$/, "").split("\n") : upTo(most([number, ...counted.keys()])).map(() => "");
  const first = Math.max(0, Math.min(number - CONTEXT_LINES / 2, lines.length - CONTEXT_LINES));
  const rows = lines.slice(first, first + CONTEXT_LINES).map((code, offset) => {
    const row = counted.get(first + offset + 1);
    return { cells: [row?.work ?? 0, row && row.all !== row.work ? row.all : 0, code], label: String(first + offset + 1), line: row?.id, work: row?.work };
  });
  const why = !text ? "The profile does not hold this file's text." : rows.length < lines.length && `Lines ${first + 1} to ${first + rows.length} of ${grouped(lines.length)}.`;
  return section(baseName(path), why && note(why), listing("source", ["Cycles", "With callees", "Line", ""], rows, chosen));
}

function machineListing(cycles, functions, chosen) {
  const sums = new Map(), called = new Map();
  for (const { number, runs, work, calls } of cycles.rows) {
    sums.set(number, { runs: runs + (sums.get(number)?.runs ?? 0), work: work + (sums.get(number)?.work ?? 0) });
    for (const call of calls) increase(called, call, work);
  }
  const own = Map.groupBy([...sums.keys()].sort((one, other) => one - other), (number) => profile.instructions[number].function);
  const rows = functions.flatMap((id) => [
    { heading: `${profile.functions[id]}: ${grouped(cycles.functions.get(id).work)} without callees` },
    ...own.get(id).map((number) => {
      const { address, text, line } = profile.instructions[number], { runs, work } = sums.get(number);
      const callee = called.has(number) ? element("span", { className: "faint" }, `  + ${grouped(called.get(number))} in the callee`) : "";
      const isOwnLine = hasSource(line) || (cycles.lines.has(line) && line === chosen);
      return { cells: [work, runs, [text, callee]], label: hex(address), line: isOwnLine ? line : undefined, work: work + (called.get(number) ?? 0) };
    }),
  ]);
  return section("Machine code", listing("machine", ["Cycles", "Runs", "Address", ""], rows, chosen), note("Instructions that did not run in this selection are left out."));
}

function code() {
  const cycles = threadCycles({ ...state, line: null });
  if (!cycles.rows.length) return [note(noCode())];
  const asked = cycles.functions.get(profile.functions.indexOf(state.function))?.id;
  const hottest = byPlace(cycles.rows.filter((row) => asked === undefined || row.instruction.function === asked)).lines;
  const chosen = profile.lineNamed.get(state.line) ?? byWork(hottest.values())[0].id, line = cycles.lines.get(chosen);
  if (!line) return [note(`${state.line} did not run in this selection.`)];
  const inlining = cycles.rows.filter(({ instruction }) => instruction.line === chosen || instruction.inlinedAt.includes(chosen));
  const holders = [...line.functions].sort((one, other) => other[1] - one[1]).map(([id]) => id);
  const functions = asked !== undefined ? [asked] : [...new Set([...holders, ...inlining.map((row) => row.instruction.function)])];
  const options = [["", "those of the line"], ...byWork(cycles.functions.values()).map(({ id, work }) => [profile.functions[id], `${percent(work, cycles.total)}  ${profile.functions[id]}`])];
  const callees = line.all === line.own ? "" : `: ${grouped(line.own)} without callees, and ${grouped(line.all)} with all of them`;
  const shared = holders.length > 1 ? ` They are spent in ${holders.map((id) => `${profile.functions[id]} (${grouped(line.functions.get(id))})`).join(", ")}.` : "";
  return [
    element("p", { id: "line", className: "panel" }, element("b", {}, profile.lines[chosen].name), state.line === null && ", the hottest here,",
      ` has ${grouped(line.work)} thread cycles (${percent(line.work, cycles.total)})${callees}.${shared}`),
    note(choice("function", "Machine code of", options, asked === undefined ? "" : state.function, (name) => go({ function: name || null, ...(name && { line: null }) }))),
    columns(sourceListing(cycles, chosen), machineListing(cycles, functions, chosen)),
  ];
}
