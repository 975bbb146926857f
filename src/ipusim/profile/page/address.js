// The page's state, which lives in its address.
const NOTHING = { step: null, tile: null, vertex: null, line: null };
let state, views, complaint = "";

function addressOf(wanted) {
  const entries = Object.entries(wanted).filter(([, value]) => value !== null && value !== undefined);
  return `#${new URLSearchParams(entries)}`;
}

const tileFrom = (text) => (/^\d+$/.test(text) && Number(text) < profile.tileCount ? Number(text) : null);

function readAddress() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const isValid = {
    view: (name) => Object.hasOwn(views, name),
    step: (path) => [...profile.steps, ...profile.loops].some((step) => isUnder(step.path, path)),
    tile: (text) => tileFrom(text) !== null,
    vertex: (name) => profile.counts.some((counts) => counts.vertex === name),
    line: (name) => profile.lineNamed.has(name),
  };
  const unknown = Object.keys(isValid).filter((key) => key in given && !isValid[key](given[key]));
  complaint = unknown.map((key) => `This profile has no ${key} “${given[key]}”.`).join(" ");
  for (const key of unknown) delete given[key];
  state = { view: profile.fits ? "Overview" : "Memory", ...NOTHING, ...given, tile: tileFrom(given.tile) };
}

let writtenAddress = null;

function change(changes) {
  const isNewSelection = selectionKey({ ...state, ...changes }) !== selectionKey(state);
  state = { ...state, ...(isNewSelection && { moment: null }), ...changes };
  complaint = "";
  // Unlike `pushState`, this works in a notebook's frame too.
  location.hash = addressOf(state);
  writtenAddress = location.hash;
}

function go(changes) {
  const isNewView = changes.view && changes.view !== state.view;
  change(changes);
  draw();
  if (isNewView) scrollTo(0, 0);
}

function followAddress() {
  if (location.hash === writtenAddress) return;
  writtenAddress = null;
  readAddress();
  draw();
}
