const $ = (selector) => document.querySelector(selector);
const run = JSON.parse($("#run").textContent);
const failureStatuses = ["failed", "unreachable", "in flight"];
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// make is the only way in which text gets into the page: append never parses it.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function withStatus(element, status) {
  element.dataset.status = status;
  return element;
}

const cells = [];
const rows = run.hosts.map((name) => ({ name, cells: [], hasFailed: false }));
for (let i = 0; i < run.cells.length; i += 6) {
  const [host, task, statusIndex, start, length, details] = run.cells.slice(i, i + 6);
  const status = run.statuses[statusIndex];
  const cell = { host, task, status, start, length, details, isFailure: failureStatuses.includes(status), isLit: true };
  cells.push(cell);
  rows[host].cells.push(cell);
  rows[host].hasFailed ||= cell.isFailure;
}
const byName = new Intl.Collator("en", { numeric: true }).compare;
rows.sort((a, b) => b.hasFailed - a.hasFailed || byName(a.name, b.name));
// Failures are drawn last, so that nothing covers them.
for (const row of rows) row.cells.sort((a, b) => a.isFailure - b.isFailure);

const searchable = [
  ["host", run.hosts],
  ["task", run.tasks.map((task) => Object.values(task).join("\n"))],
  ["details", run.details.map((parts) => parts.flatMap(Object.values).join("\n"))],
].map(([field, texts]) => [field, texts.map((text) => text.toLowerCase())]);
const hasDiff = run.details.map((parts) => parts.some((part) => part.diff));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

const fold = (some) => groupBy(some, (cell) => `${cell.task} ${cell.status} ${cell.details}`);

function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  return diff.trimEnd().split("\n").map((line) => make("span", kinds[line[0]], line + "\n"));
}

function partView(part) {
  const list = make("dl");
  for (const field of ["item", "message", "command", "stdout", "stderr", "diff"]) {
    if (!part[field]) continue;
    const text = field === "item" ? `${part.item} (${part.status})` : part[field].trimEnd();
    list.append(make("dt", "", field), make("dd", "", make("pre", "", ...(field === "diff" ? diffView(text) : [text]))));
  }
  return list;
}

// resultView shows the results that some hosts have in common. Its body is made when it is first opened.
function resultView(group, isOpen) {
  const [{ task, status, details, length }] = group;
  const hosts = group.map((cell) => run.hosts[cell.host]).sort(byName);
  const where = hosts.length > 3 ? count(hosts.length, "host") : hosts.join(", ");
  const facts = [`${status} on ${where}`, hosts.length === 1 && duration(length), run.tasks[task].source].filter(Boolean);
  const name = withStatus(make("b", "dot", run.tasks[task].name), status);
  const view = make("details", "", make("summary", "", name, make("span", "faint", facts.join(" · "))));
  const fill = () => {
    if (hosts.length > 3) view.append(make("p", "hosts faint", hosts.join(", ")));
    view.append(...run.details[details].map(partView));
  };
  if ((view.open = isOpen)) fill();
  else view.addEventListener("toggle", fill, { once: true });
  return view;
}

function slowestTasks(some) {
  return groupBy(some, (cell) => cell.task)
    .map((group) => group.sort((a, b) => a.length - b.length))
    .map((group) => ({ slowest: group.at(-1), median: group[(group.length - 1) >> 1].length }))
    .sort((a, b) => b.slowest.length - a.slowest.length);
}

function slowView({ slowest, median }, longest) {
  const [meter, usual] = [make("div", "meter"), make("div")];
  meter.style.width = (100 * slowest.length) / Math.max(1, longest) + "%";
  usual.style.width = (100 * median) / Math.max(1, slowest.length) + "%";
  meter.append(usual);
  const { name, source } = run.tasks[slowest.task];
  const time = make("span", "", make("span", "faint", run.hosts[slowest.host] + " "), duration(slowest.length));
  const view = make("div", "slow", make("span", "", name), time, meter);
  view.title = `${name}\n${source}\nmedian ${duration(median)}`;
  return view;
}

// fillSection lists items a page at a time.
function fillSection(id, items, note, view) {
  const body = $(`#${id} > div`);
  $(`#${id} h2 span`).textContent = items.length ? note : "none";
  body.replaceChildren();
  const addPage = (from, size) => {
    body.append(...items.slice(from, from + size).map((item, i) => view(item, from + i)));
    if (from + size >= items.length) return;
    const more = make("button", "more", `Show more (${items.length - from - size} left)`);
    more.addEventListener("click", () => {
      more.remove();
      addPage(from + size, 100);
    });
    body.append(more);
  };
  addPage(0, 10);
}

const timeline = new Timeline(run, $("#viewport"), {
  onHover(cell, { clientX, clientY }) {
    const tip = $("#tip");
    if ((tip.hidden = !cell)) return;
    tip.textContent = `${run.tasks[cell.task].name}\n${run.hosts[cell.host]} · ${cell.status} · ${duration(cell.length)}`;
    tip.style.left = Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 24)) + "px";
    tip.style.top = clientY + 16 + "px";
  },
  onPick: (cell) => $("#picked").replaceChildren(...(cell ? [resultView([cell], true)] : [])),
});

let onlyStatus = null;

// A result matches if each word is in its host, its task or its texts.
function update() {
  const words = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hits = words.map((word) => searchable.map(([field, texts]) => [field, texts.map((text) => text.includes(word))]));
  for (const cell of cells) {
    cell.isLit = (!onlyStatus || cell.status === onlyStatus) && hits.every((fields) => fields.some(([field, has]) => has[cell[field]]));
  }
  const isFiltered = words.length > 0 || onlyStatus !== null;
  const lit = cells.filter((cell) => cell.isLit);
  const shown = rows.filter((row) => row.cells.some((cell) => cell.isLit));
  $("#extent").textContent = isFiltered
    ? `${count(lit.length, "result")} on ${shown.length.toLocaleString("en")} of ${count(rows.length, "host")}`
    : `${count(rows.length, "host")} · ${count(run.tasks.length, "task")} · ${duration(run.length)}`;
  timeline.show(shown, (cell) => cell.isLit);

  const fillResults = (id, some) => fillSection(id, fold(some), String(some.length), (group, i) => resultView(group, i < 3));
  fillResults("failures", lit.filter((cell) => cell.isFailure));
  fillResults("diffs", lit.filter((cell) => hasDiff[cell.details]));
  $("#matches").hidden = !isFiltered;
  fillResults("matches", isFiltered ? lit.filter((cell) => !cell.isFailure && !hasDiff[cell.details]) : []);
  const slow = slowestTasks(lit);
  fillSection("slowest", slow, "the median host, and the slowest", (task) => slowView(task, slow[0].slowest.length));
}

for (const group of groupBy(cells, (cell) => cell.status).sort((a, b) => run.statuses.indexOf(a[0].status) - run.statuses.indexOf(b[0].status))) {
  const { status } = group[0];
  const button = withStatus(make("button", "", `${group.length.toLocaleString("en")} ${status}`), status);
  button.ariaPressed = false;
  button.addEventListener("click", () => {
    onlyStatus = onlyStatus === status ? null : status;
    for (const other of $("#statuses").children) other.ariaPressed = other.dataset.status === onlyStatus;
    update();
  });
  $("#statuses").append(button);
}
for (const button of [$("#by-time"), $("#by-task")]) {
  button.addEventListener("click", () => {
    timeline.byTime = button.id === "by-time";
    for (const other of button.parentNode.children) other.ariaPressed = other === button;
    timeline.draw();
  });
}
let typing;
$("#search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(update, 100);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === $("#search")) return;
  event.preventDefault();
  $("#search").focus();
});
update();
