// Only one page of rows is ever in the document, which keeps any number of files quick.
// Names and messages enter it through textContent alone.
"use strict";

const PAGE_ROWS = 100;
const byId = (id) => document.getElementById(id);
const [run, rows] = JSON.parse(byId("data").textContent);
const metrics = run.columns;
const hasPreviews = rows.some((row) => row.preview);

const whole = new Intl.NumberFormat("en-US");
const spell = (value) => (Number.isInteger(value) ? whole.format(value) : String(Number(value.toPrecision(5))));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const duration = (ms) =>
  ms < 1e3 ? `${ms.toFixed(1)} ms` : ms < 6e5 ? `${(ms / 1e3).toFixed(1)} s` : `${Math.round(ms / 6e4)} min`;

const STAGES = ["read", "compute", "write"];
const SEVERITY = { failed: 0, missing: 1, ok: 2 };
const columns = [
  { name: "file", kind: "text", value: (row) => row.name },
  { name: "status", value: (row) => row.status, key: (row) => SEVERITY[row.status] },
  ...metrics.map((name, index) => ({ name, kind: "number", value: (row) => row.values[index], spell })),
  ...STAGES.map((stage, index) => ({
    name: `${stage} ms`,
    kind: "number",
    value: (row) => (row.status === "ok" ? row.ms[index] : null),
    spell: (ms) => ms.toFixed(2),
  })),
  { name: "device", value: (row) => row.device, title: (row) => run.reasons[row.reason] },
  { name: "messages", kind: "text", value: (row) => row.notes.join("\n") || null },
];
const STATUSES = {
  all: () => true,
  ok: (row) => row.status === "ok",
  failed: (row) => row.status === "failed",
  missing: (row) => row.status === "missing",
  warned: (row) => row.status === "ok" && row.notes.length > 0,
};

// Sorted by status at first, so that failures lead.
const view = { status: "all", search: "", column: 1, descending: false, page: 0, sheet: hasPreviews, folders: true };
let chosen = [];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function picture(row) {
  if (!row.preview) return "";
  const image = make("img", { loading: "lazy", alt: `Preview of ${row.name}`, src: row.thumbnail ?? row.preview });
  return make("a", { href: row.preview }, image);
}

function cellText(column, row) {
  const value = column.value(row);
  return value === null ? "" : (column.spell ?? String)(value);
}

function table(shown) {
  const heads = columns.map((column, index) => {
    const head = make("th", { className: column.kind ?? "", textContent: column.name });
    head.onclick = () => change({ column: index, descending: index === view.column && !view.descending });
    if (index === view.column) head.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    return head;
  });
  const cell = (row) => (column) =>
    make("td", {
      className: column.name === "status" ? row.status : (column.kind ?? ""),
      textContent: cellText(column, row),
      title: column.title?.(row) ?? "",
    });
  const lead = (tag, content) => (hasPreviews ? [make(tag, {}, content)] : []);
  const lines = shown.map((row) => make("tr", {}, ...lead("td", picture(row)), ...columns.map(cell(row))));
  const head = make("thead", {}, make("tr", {}, ...lead("th", ""), ...heads));
  return make("table", {}, head, make("tbody", {}, ...lines));
}

function sheet(shown) {
  const figure = (row) => {
    const values = metrics.flatMap((name, at) => (row.values[at] === null ? [] : `${name} ${spell(row.values[at])}`));
    const facts = [...values, `${duration(sum(row.ms))} on ${row.device}`].join(" \u00b7 ");
    const caption = make(
      "figcaption",
      {},
      make("b", { textContent: row.name }),
      row.status === "ok" ? make("small", { textContent: facts }) : make("b", { className: row.status }, row.status),
      make("span", { textContent: row.notes.join("\n") }),
    );
    return make("figure", {}, picture(row), caption);
  };
  return make("div", { className: "sheet" }, ...shown.map(figure));
}

/** Filters and sorts. Rows with no value go last either way, and ties keep the order of the names. */
function choose() {
  const words = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row) => {
    row.text ??= [row.name, row.status, row.device, ...row.notes].join("\n").toLowerCase();
    return words.every((word) => row.text.includes(word));
  };
  const { value, key = value } = columns[view.column];
  const sign = view.descending ? -1 : 1;
  const order = ([a], [b]) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
  const wanted = rows.filter(STATUSES[view.status]).filter((row) => words.length === 0 || matches(row));
  chosen = wanted.map((row) => [key(row), row]).sort(order).map(([, row]) => row);
}

/** The mean of each metric over `items`, which are rows or folders. */
function means(items) {
  return metrics.map((_, at) => {
    const values = items.map((item) => item.values[at]).filter((value) => value !== null);
    return values.length ? sum(values) / values.length : null;
  });
}

function folderTable(measured) {
  const groups = Map.groupBy(measured, ({ name }) => (name.includes("/") ? name.split("/", 1)[0] : "."));
  const folders = [...groups.keys()].sort().map((name) => {
    return { name: `${name}/`, files: groups.get(name).length, values: means(groups.get(name)) };
  });
  const line = (tag, [name, ...numbers]) =>
    make("tr", {}, make(tag, { className: "text" }, name), ...numbers.map((n) => make(tag, { className: "number" }, n)));
  const row = ({ name, files, values }) =>
    line("td", [name, ...[files, ...values].map((value) => (value === null ? "" : spell(value)))]);
  const table = make(
    "table",
    { id: "folders" },
    make("thead", {}, line("th", ["folder", "files", ...metrics])),
    make("tbody"),
    make("tfoot", {}, row({ name: "mean of folders", files: measured.length, values: means(folders) })),
  );
  for (const folder of folders) table.tBodies[0].append(row(folder));
  const ontoggle = (event) => (view.folders = event.target.open);
  return make("details", { open: view.folders, ontoggle }, make("summary", {}, "By folder"), make("div", {}, table));
}

/** The means of the files that pass the filter, on all pages. */
function drawMeans() {
  const measured = run.averaged ? chosen.filter(STATUSES.ok) : [];
  byId("averages").hidden = measured.length === 0;
  if (measured.length === 0) return;
  const card = (mean, at) =>
    mean === null ? [] : make("div", {}, make("dt", {}, `mean ${metrics[at]}`), make("dd", {}, spell(mean)));
  byId("averages").replaceChildren(
    make("p", { id: "averaged" }, `Means over ${whole.format(measured.length)} of ${whole.format(rows.length)} files`),
    make("dl", { id: "means" }, ...means(measured).flatMap(card)),
    run.categories ? folderTable(measured) : "",
  );
}

function draw() {
  const first = view.page * PAGE_ROWS;
  const shown = chosen.slice(first, first + PAGE_ROWS);
  const content = view.sheet ? sheet(shown) : table(shown);
  byId("files").replaceChildren(shown.length ? content : make("p", { textContent: "No file matches." }));
  const range = `${whole.format(first + 1)}\u2013${whole.format(first + shown.length)}`;
  byId("range").textContent = shown.length ? `${range} of ${whole.format(chosen.length)}` : "";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= chosen.length;
  byId("sort").selectedIndex = view.column;
  byId("direction").textContent = view.descending ? "\u2193" : "\u2191";
  byId("view").textContent = view.sheet ? "Show table" : "Show pictures";
  for (const button of byId("statuses").children) button.setAttribute("aria-pressed", button.value === view.status);
}

function change(settings) {
  Object.assign(view, settings, { page: 0 });
  choose();
  drawMeans();
  draw();
}

function turn(pages) {
  view.page += pages;
  draw();
  scrollTo(0, 0);
}

function drawHeader() {
  document.title = `${run.folder} \u00b7 pcproc report`;
  byId("title").textContent = run.folder;
  byId("command").textContent = run.command;
  const devices = new Map();
  for (const row of rows.filter(STATUSES.ok)) devices.set(row.device, (devices.get(row.device) ?? 0) + 1);
  byId("facts").textContent = [
    ...(run.shards > 1 ? [`${run.shards} shards`] : []),
    ...[...devices].sort().map(([device, files]) => `${whole.format(files)} on ${device}`),
    "time over all files: " +
      STAGES.map((stage, index) => `${stage} ${duration(sum(rows.map((row) => row.ms[index])))}`).join(", "),
  ].join(" \u00b7 ");
  byId("unpaired").hidden = run.unpaired === 0;
  byId("unpaired").textContent = `Truths with no input, which are not measured: ${run.unpaired}.`;
  byId("unfinished").hidden = run.shards === 1 || run.unfinished.length === 0;
  byId("unfinished").textContent = `Unfinished shards: ${run.unfinished.join(", ")}. Run them again with --resume.`;
}

function connectControls() {
  for (const [status, test] of Object.entries(STATUSES)) {
    const files = rows.filter(test).length;
    const button = make("button", { className: status, value: status, disabled: files === 0 });
    button.textContent = `${whole.format(files)} ${status === "all" ? "files" : status}`;
    button.onclick = () => change({ status });
    byId("statuses").append(button);
  }
  byId("sort").append(...columns.map((column) => make("option", { textContent: column.name })));
  byId("sort").onchange = (event) => change({ column: event.target.selectedIndex });
  byId("direction").onclick = () => change({ descending: !view.descending });
  byId("search").oninput = (event) => change({ search: event.target.value });
  byId("previous").onclick = () => turn(-1);
  byId("next").onclick = () => turn(1);
  Object.assign(byId("view"), { hidden: !hasPreviews, onclick: () => change({ sheet: !view.sheet }) });
  if (run.table) Object.assign(byId("csv"), { hidden: false, href: run.table });
}

drawHeader();
connectControls();
change({});
