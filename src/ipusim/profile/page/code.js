function listing(id, headings, rows, keys, works) {
  const highest = most(works);
  const decorate = (index) => ({
    ...link({ line: keys[index] }),
    className: keys[index] === view.line ? "link chosen" : "link",
    style: { background: works[index] ? heat((0.55 * works[index]) / highest) : "" },
  });
  return element("div", { className: "listing", id }, table(headings, rows, decorate));
}

function sourceListing(rows, source) {
  if (source < 0) return section("Source", element("p", {}, "This code has no lines in your source."));
  const { path, text } = recording.sources[source], lines = text.split("\n"), works = lines.map(() => 0);
  for (const row of rows) if (row.source === source && row.line <= lines.length) works[row.line - 1] += row.work;
  const cells = lines.map((line, index) => [works[index] || "", String(index + 1), line]);
  const keys = lines.map((_, index) => `${source}:${index + 1}`);
  return section(baseName(path), listing("source", ["#Cycles", "#Line", ""], cells, keys, works));
}

function code() {
  const all = executed(), routines = groupBy(all, (row) => row.function), total = sum(all.map((row) => row.work));
  if (!routines.length) return [element("p", {}, "No code ran here.")];
  const routine = (routines.find(({ first }) => first.function === view.routine) ?? routines[0]).first.function;
  const rows = all.filter((row) => row.function === routine);
  if (routine !== view.routine) Object.assign(view, { routine, line: null });
  view.line ??= lineKey(groupBy(rows, lineKey)[0].first);
  const options = routines.map(({ first, work }) => [first.function, `${percent(work, total)}  ${first.function}`]);
  const cells = rows.map((row) => [row.cycles || "", row.runs || "", hex(row.address), row.text]);
  return [
    element("p", {}, choice("routine", options, routine, (name) => show({ routine: name, line: null })),
      ` Thread cycles on ${view.tile === null ? "all tiles" : `tile ${view.tile}`}. Choose a line on either side to find it on the other.`),
    element("div", { className: "columns" },
      sourceListing(rows, parseInt(view.line)),
      section("Machine code", listing("machine", ["#Cycles", "#Runs", "#Address", ""], cells, rows.map(lineKey), rows.map((row) => row.work)))),
  ];
}
