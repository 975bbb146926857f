// Numbers as text, and the elements that all views are made of.
const numberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const grouped = (number) => numberFormat.format(number);
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const counted = (number, noun, plural = `${noun}s`) => `${grouped(number)} ${number === 1 ? noun : plural}`;
const hex = (address) => `0x${address.toString(16)}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const most = (numbers) => numbers.reduce((best, number) => Math.max(best, number), 0);
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const colour = (name) => `var(--${name.replaceAll(" ", "-")})`;

// Strings among the children become text nodes, so nothing from a user's files is ever parsed.
function element(tag, properties = {}, ...children) {
  const { style, dataset, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.style, style);
  Object.assign(node.dataset, dataset);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

const note = (...children) => element("p", {}, ...children);
const section = (title, ...children) => element("section", {}, element("h2", {}, title), ...children);
const columns = (...children) => element("div", { className: "columns" }, ...children);
const legend = (entries) =>
  element("div", { className: "legend" },
    entries.map(([name, background]) => element("span", {}, element("i", { style: { background } }), name)));

// `key` lets the focus stay on it when the page is drawn again.
function link(text, change, key = JSON.stringify(change)) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
  };
  return element("a", { href: addressOf({ ...state, ...change }), onclick, dataset: { key } }, text);
}

function choice(id, label, options, chosen, onChange) {
  const entries = options.map(([value, text]) => element("option", { value, selected: value === chosen }, text));
  return element("label", {}, `${label} `, element("select", { id, onchange: (event) => onChange(event.target.value) }, entries));
}

// A click anywhere in a row follows its first link.
function followRow(event) {
  if (!event.target.closest("a") && getSelection().isCollapsed) event.currentTarget.querySelector("a")?.click();
}

const PAGE = 200;

// A column has a `title` and a `cell` for each row. With `adds`, its cells are numbers, and the foot has their sum.
// With `whole`, they show as shares of that. An `optional` column goes where there is no room.
function table(id, columns, rows, shown = 10) {
  const wanted = Number(state[`rows.${id}`]) || shown, limit = wanted + 1 === rows.length ? rows.length : wanted;
  const cell = (tag, column, value) => {
    const isNumber = column.adds || column.number;
    const className = [isNumber && "number", column.optional && "optional"].filter(Boolean).join(" ");
    const text = typeof value !== "number" ? value : "whole" in column ? percent(value, column.whole) : grouped(value);
    return element(tag, { className }, text);
  };
  const sums = (className, label, some) =>
    element("tr", { className }, columns.map((column, index) =>
      cell("td", column, index ? (column.adds ? sum(some.map(column.cell)) : "") : label)));
  const body = rows.slice(0, limit).map((row) =>
    element("tr", { onclick: followRow }, columns.map((column) => cell("td", column, column.cell(row)))));
  for (const anchor of body.flatMap((row) => [...row.querySelectorAll("a")])) anchor.dataset.key = id + anchor.dataset.key;
  const rest = rows.slice(limit);
  if (rest.length) {
    const text = rest.length > PAGE ? `Show ${PAGE} of the other ${grouped(rest.length)}` : `Show the other ${rest.length}`;
    body.push(sums("rest", link(text, { [`rows.${id}`]: limit + PAGE }, `more ${id}`), rest));
  }
  const head = element("tr", {}, columns.map((column) => cell("th", column, column.title)));
  const foot = columns.some((column) => column.adds) && element("tfoot", {}, sums("total", "Total", rows));
  return element("table", { id }, element("thead", {}, head), element("tbody", {}, body), foot);
}

// Many things as one stop of the Tab key, among which the arrow keys move. `rowLength` gives the step up and down.
function roving(container, items, current, rowLength = () => 1) {
  items.forEach((item) => (item.tabIndex = -1));
  let at = Math.max(current, 0);
  if (items.length) items[at].tabIndex = 0;
  container.addEventListener("keydown", (event) => {
    const from = items.indexOf(event.target), row = rowLength();
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row, Home: -from, End: items.length - 1 - from }[event.key];
    if (from < 0 || step === undefined || event.altKey) return;
    event.preventDefault();
    if (!items[from + step]) return;
    items[at].tabIndex = -1;
    items[(at = from + step)].tabIndex = 0;
    items[at].focus();
  });
  return container;
}
