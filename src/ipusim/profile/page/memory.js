const KINDS = {
  variable: "#2457c5", temporary: "#e8890c", constant: "#7fa6f0", global: "#1a9e8f",
  code: "#5b6474", "vertex state": "#a05cc4", stack: "#d1495b", scratch: "#f0a9b2",
};

// One row for each 16 KiB, with the allocations that reach into it.
function banks(allocations) {
  const { base, end, bank, interleaved } = profile.memory, rows = [];
  for (let start = base; start < end; start += bank) {
    const pieces = allocations.filter(({ address, size }) => address >= 0 && address < start + bank && address + size > start)
      .map(({ name, kind, address, size }) => {
        const first = Math.max(address, start), last = Math.min(address + size, start + bank);
        const style = { left: percent(first - start, bank), width: percent(last - first, bank), background: KINDS[kind] };
        return element("span", { style, title: `${name} (${kind}): ${grouped(size)} bytes from ${hex(address)}` });
      });
    if (start === interleaved) rows.push(element("div", { className: "bank" }, "interleaved, not executable:"));
    rows.push(element("div", { className: "bank" }, hex(start), element("div", {}, pieces)));
  }
  return rows;
}

function memoryMap() {
  const tile = view.tile ?? profile.bytesNeeded.indexOf(most(profile.bytesNeeded));
  const allocations = recording.layouts.find((layout) => layout.tiles.includes(tile))?.allocations ?? [];
  const size = profile.memory.end - profile.memory.base, needed = profile.bytesNeeded[tile];
  const rows = allocations.filter((each) => each.size).sort((one, other) => other.size - one.size).slice(0, 200).map((each) =>
    [each.name, each.kind + (each.at_peak ? "" : ", not at the peak"), each.address < 0 ? "" : hex(each.address), each.size]);
  const { tiles, worker_used, worker_size, supervisor_used, supervisor_size } = recording.stacks, index = tiles.indexOf(tile);
  const stacks = index < 0 ? "" : ` Its workers used ${grouped(worker_used[index])} of ${grouped(worker_size[index])} bytes of stack,` +
    ` and its supervisor ${grouped(supervisor_used[index])} of ${grouped(supervisor_size[index])}.`;
  const placed = allocations.every((each) => each.address >= 0);
  return [
    element("p", {}, `Tile ${tile} needs ${grouped(needed)} of ${grouped(size)} bytes (${percent(needed, size)}) when it is fullest.${stacks}`),
    element("div", { className: "columns" },
      placed ? section("Map", legend(KINDS), ...banks(allocations)) : section("Map", element("p", {}, "This tile does not fit.")),
      section("Contents", table(["Name", "Kind", "#Address", "#Bytes"], rows))),
  ];
}
