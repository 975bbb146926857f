// Charts of cycles and of memory.
function partNames(tile) {
  const exchange = profile.leavesChip ? "exchange on chip" : "exchange";
  return ["compute", exchange, "exchange over links", "exchange with host", tile === null ? "sync" : "waiting"];
}

function stackedBar(parts, whole, tile) {
  const pieces = parts.map((cycles, part) => cycles > 0 && element("span", {
    title: `${partNames(tile)[part]}: ${grouped(cycles)} cycles`,
    style: { width: `${(100 * cycles) / whole}%`, background: colour(PARTS[part]) },
  }));
  return element("div", { className: "bar" }, pieces);
}

// One bar, with its figures below it.
function splitChart(id, parts, tile) {
  const entries = parts.flatMap((cycles, part) =>
    cycles ? [[`${partNames(tile)[part]} ${grouped(cycles)} (${percent(cycles, sum(parts))})`, colour(PARTS[part])]] : []);
  return element("div", { id, className: "split" }, stackedBar(parts, sum(parts), tile), legend(entries));
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const MOST_COLUMNS = 400;

// A column for each moment, or for the fullest of several. `layers` has the bytes of each kind at each moment.
function memoryChart(layers, totals, chosen, isSelected, choose) {
  const size = profile.memory.end - profile.memory.base, peak = most(totals), count = Math.min(totals.length, MOST_COLUMNS);
  const top = 1.06 * (peak > size / 2 ? Math.max(peak, size) : peak) || 1;
  const shapes = upTo(count).map((column) => {
    const first = Math.floor((column * totals.length) / count), stop = Math.floor(((column + 1) * totals.length) / count);
    const moments = upTo(stop - first).map((offset) => first + offset);
    const moment = moments.includes(chosen) ? chosen : moments.reduce((best, each) => (totals[each] > totals[best] ? each : best));
    let level = top;
    const pieces = [...layers].map(([kind, bytes]) =>
      svg("rect", { x: column, width: count > 100 ? 1 : 0.92, y: (level -= bytes[moment]), height: bytes[moment], fill: colour(kind) }));
    const title = svg("title", {}, `${profile.memory.moments[moment].name}: ${grouped(totals[moment])} bytes`);
    const frame = svg("rect", { x: column, width: count > 100 ? 1 : 0.92, y: 0, height: top, class: moment === chosen ? "chosen" : "frame" });
    const group = svg("g", { class: moments.some(isSelected) ? "" : "dimmed" }, title, ...pieces, frame);
    group.onclick = () => choose(moment);
    return group;
  });
  const limit = size <= top ? [svg("line", { x1: 0, x2: count, y1: top - size, y2: top - size, class: "limit" })] : [];
  const label = `Bytes in use at each step, at most ${grouped(peak)}`;
  const picture = svg("svg", { viewBox: `0 0 ${count} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...shapes, ...limit);
  const marks = [0, peak, ...(limit.length && Math.abs(size - peak) > top / 12 ? [size] : [])].map((bytes) =>
    element("span", { style: { bottom: `${(100 * bytes) / top}%` } }, grouped(bytes)));
  return element("div", { id: "memory-chart", className: "chart" }, element("div", { className: "axis" }, marks), picture);
}
