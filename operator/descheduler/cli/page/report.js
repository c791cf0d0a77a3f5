"use strict";
// Text from the cluster reaches the page only as text nodes, which `make` creates.

const ROWS_AT_FIRST = 50;
const MORE_ROWS = 500;
const MOST_NAMED_NODES = 60;
const MOST_MEDIUM_NODES = 600;
const RESOURCES = ["cpu", "memory", "pods"];

const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#document").textContent);
const view = { resource: "cpu", words: [], strategy: "", reason: "", node: "" };
const nodeOfCell = new Map();

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function button(className, label, action) {
  return Object.assign(make("button", className, label), { type: "button", onclick: action });
}

const count = (number) => number.toLocaleString("en");
const percent = (value) => `${Math.round(value)}%`;
const change = (before, after) => (before === after ? before : `${before} → ${after}`);
const changed = (node) => RESOURCES.some((name) => node.before[name] !== node.after[name]);
const load = (node, name) => change(percent(node.before[name]), percent(node.after[name]));

function groups(items, keyOf) {
  const grouped = new Map();
  for (const item of items) {
    if (!grouped.has(keyOf(item))) grouped.set(keyOf(item), []);
    grouped.get(keyOf(item)).push(item);
  }
  return [...grouped].sort(([a], [b]) => a.localeCompare(b));
}

// Figures and the heat map

function drawFigures() {
  const figures = [
    ["Evictions", count(data.evictions.length)],
    ["Selected, but staying", count(new Set(data.refusals.map(podName)).size)],
    ["Nodes changed", `${count(data.nodes.filter(changed).length)} of ${count(data.nodes.length)}`],
  ];
  for (const [label, pick] of data.nodes.length ? [["Busiest", Math.max], ["Idlest", Math.min]] : []) {
    const at = (when) => percent(data.nodes.map((n) => n[when][view.resource]).reduce((a, b) => pick(a, b)));
    figures.push([`${label} node, ${view.resource}`, change(at("before"), at("after"))]);
  }
  find("#figures").replaceChildren(
    ...figures.map(([label, value]) => make("div", "", make("dt", "", label), make("dd", "", value))),
  );
}

function cellsOf(nodes, when, named) {
  const cells = make("div", `cells ${when}`);
  for (const node of nodes) {
    const value = node[when][view.resource];
    const heat = `cell heat${Math.min(9, Math.floor(value / 10))}`;
    // Thousands of buttons would be as many tab stops; the tables link to the same nodes.
    const cell = make(named ? "button" : "div", heat);
    if (named) cell.append(make("span", "", node.name), make("b", "", percent(value)));
    if (when === "after" && changed(node)) cell.classList.add("changed");
    nodeOfCell.set(cell, node);
    cells.append(cell);
  }
  return cells;
}

function drawMap() {
  const map = find("#map");
  const named = data.nodes.length <= MOST_NAMED_NODES;
  map.className = named ? "large" : data.nodes.length <= MOST_MEDIUM_NODES ? "medium" : "";
  map.replaceChildren(make("h3", "", "Zone"), make("h3", "", "Before"), make("h3", "", "After"));
  nodeOfCell.clear();
  for (const [zone, nodes] of groups(data.nodes, (node) => node.zone)) {
    // A node has the same place on both sides, so the eye can compare them.
    nodes.sort((a, b) => b.before[view.resource] - a.before[view.resource]);
    const size = make("small", "", `${count(nodes.length)} node${nodes.length === 1 ? "" : "s"}`);
    map.append(
      make("div", "zone", zone || "No zone", size),
      cellsOf(nodes, "before", named),
      cellsOf(nodes, "after", named),
    );
  }
}

function drawResources() {
  drawChoices("#resources", RESOURCES.map((name) => [name, name]), view.resource, (name) => {
    view.resource = name;
    drawAll();
  });
}

function drawChoices(selector, choices, current, choose) {
  const box = find(selector);
  const focused = box.contains(document.activeElement);
  box.replaceChildren();
  for (const [value, label] of choices) {
    const choice = button("", label, () => choose(value));
    choice.setAttribute("aria-pressed", value === current);
    box.append(choice);
    if (focused && value === current) choice.focus();
  }
}

function showTip(event) {
  const node = nodeOfCell.get(event.target.closest(".cell"));
  const tip = find("#tip");
  tip.hidden = !node;
  if (!node) return;
  const lines = RESOURCES.map((name) => make("div", "", `${name} ${load(node, name)}`));
  tip.replaceChildren(make("b", "", node.name), ...lines);
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

// Tables

const podName = (row) => `${row.namespace}/${row.pod}`;
const podCell = (row) => [make("code", "", make("span", "faint", `${row.namespace}/`), row.pod)];
const nodeLink = (name) => (name ? button("link", name, () => chooseNode(name)) : "no node");
const twoLines = (first, second) => (second ? [first, make("small", "", second)] : [first]);

function route(row) {
  if (row.intent === "cleanup") return [nodeLink(row.node), make("span", "faint", " cleanup")];
  return [nodeLink(row.node), " → ", row.landing ? nodeLink(row.landing) : "not checked"];
}

const COLUMNS = {
  evictions: {
    ...(data.kind === "Simulation" && { Run: (row) => [row.run] }),
    Pod: podCell,
    Move: route,
    Strategy: (row) => [row.strategy],
    Why: (row) => [row.why, make("span", "faint", row.gain && ` · ${row.gain}`)],
  },
  refusals: {
    Pod: podCell,
    Node: (row) => [nodeLink(row.node)],
    Reason: (row) => twoLines(row.reason, row.strategy),
    "In the way": (row) => twoLines(row.detail, row.remedy && `To change that: ${row.remedy}`),
  },
  pending: { Pod: podCell, Why: (row) => [row.why] },
  steps: {
    Profile: (row) => [row.profile],
    Strategy: (row) => [row.strategy],
    Evicts: (row) => [count(row.evictions)],
    Refused: (row) => [count(row.refusals)],
    Notes: (row) => twoLines(row.error ? `Failed: ${row.error}` : row.idle, row.notices.join(" ")),
  },
};

function drawTable(name, rows, limit = ROWS_AT_FIRST) {
  const total = data[name].length;
  find(`#${name} h2 small`).textContent =
    rows.length === total ? count(total) : `${count(rows.length)} of ${count(total)}`;
  const box = find(`#${name} .rows`);
  if (!rows.length) {
    box.replaceChildren(make("p", "faint", total ? "None match the filter." : "None."));
    return;
  }
  const head = make("tr", "", ...Object.keys(COLUMNS[name]).map((title) => make("th", "", title)));
  const body = make("tbody");
  for (const row of rows.slice(0, limit)) {
    body.append(make("tr", "", ...Object.values(COLUMNS[name]).map((of) => make("td", "", ...of(row)))));
  }
  box.replaceChildren(make("table", "", make("thead", "", head), body));
  if (rows.length > limit) {
    const label = `Show ${count(Math.min(MORE_ROWS, rows.length - limit))} more`;
    box.append(button("more", label, () => drawTable(name, rows, limit + MORE_ROWS)));
  }
}

// Filtering

const hasWords = (text) => view.words.every((word) => text.toLowerCase().includes(word));

function matches(row) {
  if (view.strategy && row.strategy !== view.strategy) return false;
  if (view.node && row.node !== view.node && row.landing !== view.node) return false;
  const fields = [row.node, row.landing, row.strategy, row.why, row.gain, row.reason, row.detail];
  return hasWords([podName(row), ...fields].join(" "));
}

function chooseNode(name) {
  view.node = view.node === name ? "" : name;
  filter();
}

function dimNodes(rows) {
  const involved = new Set(rows.flatMap((row) => [row.node, row.landing]));
  const byText = !view.node && !view.strategy;
  for (const [cell, node] of nodeOfCell) {
    const named = node.name === view.node || (byText && hasWords(`${node.name} ${node.zone}`));
    cell.classList.toggle("dimmed", !named && !involved.has(node.name));
  }
}

function filter() {
  const evictions = data.evictions.filter(matches);
  const refusals = data.refusals.filter(matches);
  const reasons = groups(refusals, (row) => row.reason);
  if (!reasons.some(([reason]) => reason === view.reason)) view.reason = "";
  const choices = reasons.map(([reason, rows]) => [reason, `${reason} ${count(rows.length)}`]);
  drawChoices("#reasons", choices.length ? [["", "All"], ...choices] : [], view.reason, (reason) => {
    view.reason = reason;
    filter();
  });
  drawTable("evictions", evictions);
  drawTable("refusals", refusals.filter((row) => !view.reason || row.reason === view.reason));
  if (data.pending?.length) drawTable("pending", data.pending.filter(matches));
  Object.assign(find("#node"), { hidden: !view.node, textContent: `Node ${view.node} ×` });
  dimNodes([...evictions, ...refusals]);
}

function drawAll() {
  drawFigures();
  drawResources();
  drawMap();
  filter();
}

find("#legend").append(
  make("span", "", "0%"),
  ...Array.from({ length: 10 }, (_, step) => make("i", `heat${step}`)),
  make("span", "", "100%"),
  make("i", "changed"),
  make("span", "", "changed"),
);
for (const [name] of groups(data.steps, (step) => step.strategy)) find("#strategy").add(new Option(name));
find("#pending").hidden = !data.pending?.length;
find("#filters").onsubmit = (event) => event.preventDefault();
find("#filters").oninput = () => {
  view.words = find("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  view.strategy = find("#strategy").value;
  filter();
};
find("#node").onclick = () => chooseNode("");
find("#map").onpointermove = showTip;
find("#map").onpointerleave = () => (find("#tip").hidden = true);
find("#map").onclick = (event) => {
  const node = nodeOfCell.get(event.target.closest(".cell"));
  if (node) chooseNode(node.name);
};
drawTable("steps", data.steps);
drawAll();
