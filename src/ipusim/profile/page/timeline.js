const LANE = 34, GUTTER = 84, AXIS = 22;

// Each bar is a lane, a start, a length, a colour and a name. Lane 0 has the steps, and the others the threads.
function timelineBars(tile) {
  const bars = [];
  for (let [step, start, compute, exchange, sync] of recording.timeline.steps)
    for (const [part, cycles] of Object.entries({ sync, exchange, compute })) {
      if (cycles) bars.push([0, start, cycles, COLOURS[part], `${recording.steps[step].name} (${part})`]);
      start += cycles;
    }
  for (const [home, thread, start, cycles, group] of recording.timeline.spans)
    if (home === tile)
      bars.push([1 + ((thread + 1) % 7), start, cycles, `hsl(${160 + group * 67} 45% 42%)`, recording.vertices[group].name]);
  return bars;
}

function drawTimeline(canvas, bars, from, length) {
  const width = canvas.clientWidth, scale = (width - GUTTER) / length, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [width * devicePixelRatio, (AXIS + 8 * LANE) * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui";
  const power = 10 ** Math.floor(Math.log10(Math.max(length / 4, 1))), tick = power * (length / power > 16 ? 5 : 1);
  for (let cycle = Math.ceil(from / tick) * tick; cycle < from + length; cycle += tick) {
    pen.fillStyle = "#e1e5ec";
    pen.fillRect(GUTTER + (cycle - from) * scale, 0, 1, canvas.height);
    pen.fillStyle = "#667085";
    pen.fillText(grouped(cycle), GUTTER + (cycle - from) * scale + 4, 13);
  }
  ["steps", "supervisor", ...[0, 1, 2, 3, 4, 5].map((worker) => `worker ${worker}`)]
    .forEach((name, lane) => pen.fillText(name, 0, AXIS + lane * LANE + 19));
  for (const [lane, start, cycles, colour, name] of bars) {
    const left = GUTTER + Math.max(start - from, 0) * scale, right = Math.min(GUTTER + (start + cycles - from) * scale, width);
    if (right < left) continue;
    pen.fillStyle = colour;
    pen.fillRect(left, AXIS + lane * LANE, Math.max(right - left - 1, 1), LANE - 5);
    pen.fillStyle = "#fff";
    if (right - left > 40) pen.fillText(name.slice(0, (right - left - 8) / 6.5), left + 4, AXIS + lane * LANE + 19);
  }
}

function timeline() {
  const busy = profile.tiles.map((tile) => tile[1]), tile = view.tile ?? busy.indexOf(most(busy));
  const bars = timelineBars(tile), whole = most(bars.map((bar) => bar[1] + bar[2])) || 1;
  const canvas = element("canvas"), caption = element("p", {}, "Scroll to zoom, drag to move, and point at a bar to read it.");
  let from = 0, length = whole;
  const perPixel = () => length / (canvas.clientWidth - GUTTER);
  const cycleAt = (event) => from + (event.offsetX - GUTTER) * perPixel();
  const move = (start) => drawTimeline(canvas, bars, (from = Math.max(0, Math.min(start, whole - length))), length);
  canvas.onwheel = (event) => {
    event.preventDefault();
    const anchor = cycleAt(event);
    length = Math.min(whole, Math.max(20, length * (event.deltaY > 0 ? 1.25 : 0.8)));
    move(anchor - (event.offsetX - GUTTER) * perPixel());
  };
  canvas.onmousemove = (event) => {
    if (event.buttons) move(from - event.movementX * perPixel());
    const lane = Math.floor((event.offsetY - AXIS) / LANE), cycle = cycleAt(event);
    const bar = bars.find((each) => each[0] === lane && each[1] <= cycle && cycle < each[1] + each[2]);
    if (bar) caption.textContent = `${bar[4]}: ${grouped(bar[2])} cycles from cycle ${grouped(bar[1])}`;
  };
  new ResizeObserver(() => canvas.clientWidth && move(from)).observe(canvas);
  const title = `Tile ${tile}${view.tile === null && busy.length > 1 ? ", the busiest" : ""}`;
  const note = recording.timeline.complete ? [] : [element("p", {}, "The run was long, so this shows only its start.")];
  return [section(title, canvas, legend(COLOURS), caption, ...note)];
}
