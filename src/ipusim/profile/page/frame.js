// What surrounds the views: their names, the selection and the tile box.
function selectionBar() {
  const chip = (key, ...name) => {
    const remove = Object.assign(link("×", { [key]: null }, `remove ${key}`), { ariaLabel: `Remove the ${key} from the selection` });
    return state[key] !== null && element("span", { className: "tag" }, element("span", {}, `${key} `, ...name), remove);
  };
  const names = state.step?.split("/") ?? [];
  const crumbs = names.map((name, depth) =>
    depth === names.length - 1 ? element("b", {}, name) : [link(name, { step: names.slice(0, depth + 1).join("/") }), "/"]);
  const tags = [chip("step", crumbs), ...["tile", "vertex", "line"].map((key) => chip(key, element("b", {}, String(state[key]))))].filter(Boolean);
  const total = profile.counts.length > 0 && element("span", { id: "total", className: "faint" }, `${grouped(threadCycles(state).total)} thread cycles`);
  const limit = !profile.isDetailed && state.step !== null && "This profile is of version 1, so thread cycles are those of all steps.";
  return [
    element("span", { className: "faint" }, "Selection:"), tags.length ? tags : element("b", {}, profile.steps.length ? "the whole run" : "all tiles"), total,
    tags.length > 1 && link("Clear", NOTHING), [complaint, limit].map((text) => text && element("span", { className: "alarm" }, text)),
  ].flat().filter(Boolean);
}

function showTileError(text) {
  document.querySelector("#tile-error").textContent = text;
  document.querySelector("#tile").ariaInvalid = Boolean(text);
}

function draw() {
  const main = document.querySelector("main"), bar = document.querySelector("#selection"), box = document.querySelector("#tile");
  const { id, dataset } = document.activeElement, hadFocus = document.activeElement !== document.body;
  const scrolled = new Map([...main.querySelectorAll(".listing")].map((listing) => [listing.id, listing.scrollTop]));
  if (document.activeElement !== box || tileFrom(box.value.trim()) !== state.tile) box.value = state.tile ?? "";
  showTileError("");
  document.querySelector("nav").replaceChildren(...Object.keys(views).map((view) =>
    Object.assign(link(view, { view }), { ariaCurrent: view === state.view ? "page" : null })));
  bar.replaceChildren(...selectionBar());
  main.replaceChildren(...views[state.view]().flat().filter(Boolean));
  for (const listing of main.querySelectorAll(".listing")) {
    const top = listing.querySelector(".chosen")?.offsetTop ?? 0, before = scrolled.get(listing.id) ?? 0;
    listing.scrollTop = before < top && top < before + listing.clientHeight - 20 ? before : top - listing.clientHeight / 3;
  }
  if (!hadFocus || document.activeElement !== document.body) return;
  const same = document.getElementById(id) ?? [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === dataset.key);
  (same ?? (dataset.key?.startsWith("remove") ? bar : main)).focus({ preventScroll: true });
}

function watchTileBox() {
  const box = document.querySelector("#tile");
  let isPressed = false, isStale = false;
  addEventListener("pointerdown", () => (isPressed = true), true);
  // Drawing between a press and its release would take away what is being clicked.
  const release = () => setTimeout(() => {
    if (isStale) draw();
    isPressed = isStale = false;
  });
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, release, true);
  box.onchange = () => {
    const text = box.value.trim(), tile = tileFrom(text);
    if (text && tile === null) return showTileError(`There is no tile ${text}: they are numbered from 0 to ${profile.tileCount - 1}.`);
    change({ tile });
    if (isPressed) isStale = true;
    else setTimeout(draw); // After Tab has moved the focus.
  };
}

async function start(allViews) {
  const text = atob(document.querySelector("#data").textContent), bytes = new Uint8Array(text.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = text.charCodeAt(index);
  prepare(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  views = allViews;
  watchTileBox();
  addEventListener("hashchange", followAddress);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  followAddress();
  document.body.dataset.ready = performance.now();
}
