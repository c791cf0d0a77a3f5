// Filtering, and the first drawing of the page.

const SEARCHED_FIELDS = ["workload", "strategy", "why", "gain", "reason", "detail", "remedy"];
const TABLES = ["pending", "reservations", "evictions"].filter((name) => find(`#${name}`));

// A word may be the start of a longer one, but a number is whole: node-1 does not find node-199.
function patternOf(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`${/^\d/.test(word) ? "(?<!\\d)" : ""}${literal}${/\d$/.test(word) ? "(?!\\d)" : ""}`, "i");
}

const hasWords = (text) => state.words.every((word) => word.test(text));
const placeOf = (name) => `${name ?? ""} ${shortName(name) ?? ""} ${nodesByName.get(name)?.zone ?? ""}`;

function matches(row) {
  if (state.strategy && row.strategy !== state.strategy) return false;
  if (state.node && row.node !== state.node && row.landing !== state.node) return false;
  if (!state.words.length) return true;
  const fields = SEARCHED_FIELDS.map((field) => row[field]);
  return hasWords([podName(row), placeOf(row.node), placeOf(row.landing), row.marks, ...fields].join(" "));
}

function chooseNode(name) {
  state.node = state.node === name ? "" : name;
  keepingFocus(filter);
}

function markChosenNode() {
  for (const element of document.querySelectorAll("[data-node]")) {
    const chosen = element.dataset.node === state.node;
    element.classList.toggle("chosen", chosen);
    if (element.matches("button")) element.setAttribute("aria-pressed", chosen);
  }
}

function dimNodes(rows) {
  const involved = new Set(rows.flatMap((row) => [row.node, row.landing]));
  const byText = !state.node && !state.strategy;
  for (const cell of document.querySelectorAll(".cell")) {
    const name = cell.dataset.node;
    const named = name === state.node || (byText && hasWords(`${placeOf(name)} ${nodesByName.get(name).change}`));
    cell.classList.toggle("dimmed", !named && !involved.has(name));
  }
}

function drawRefusals(refusals) {
  const reasons = groups(refusals, (row) => row.reason);
  if (!reasons.some(([reason]) => reason === state.reason)) state.reason = "";
  const choices = reasons.map(([reason, rows]) => [reason, `${reason} ${count(podCount(rows))}`]);
  drawChoices("reasons", choices.length ? [["", "All"], ...choices] : [], state.reason, (reason) => {
    state.reason = reason;
    keepingFocus(filter);
  });
  drawTable("refusals", refusals.filter((row) => !state.reason || row.reason === state.reason));
}

// The form is read afresh each time, because a browser may refill it after Back.
function filter() {
  state.words = find("#search").value.split(/\s+/).filter(Boolean).map(patternOf);
  state.strategy = find("#strategy").value;
  const refusals = data.refusals.filter(matches);
  const tables = TABLES.map((name) => [name, data[name].filter(matches)]);
  for (const [name, rows] of tables) drawTable(name, rows);
  drawRefusals(refusals);
  Object.assign(find("#node"), { hidden: !state.node, textContent: `Node ${shortName(state.node)} ×` });
  dimNodes([...tables.flatMap(([, rows]) => rows), ...refusals]);
  markChosenNode();
}

function clearFilters() {
  find("#filters").reset();
  Object.assign(state, { node: "", reason: "" });
  showTip(null);
  keepingFocus(filter);
}

function drawAll() {
  const resources = data.ranges.map(({ resource }) => [resource, resource]);
  drawChoices("resources", resources, state.resource, (resource) => {
    state.resource = resource;
    keepingFocus(drawAll);
  });
  drawFigures();
  drawMap();
  filter();
}

for (const [name] of groups(data.steps, (step) => step.strategy)) find("#strategy").add(new Option(name));
find("#filters").onsubmit = (event) => event.preventDefault();
find("#filters").oninput = filter;
find("#node").onclick = () => chooseNode("");
addEventListener("pageshow", filter);
addEventListener("keydown", (event) => event.key === "Escape" && clearFilters());
followWithTip(find("#nodes"));
drawLegend();
drawChanges();
drawTable("steps", data.steps);
drawAll();
