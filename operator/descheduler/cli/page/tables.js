// The tables of pods and strategies.

const ROWS_AT_FIRST = 50;
const MORE_ROWS = 500;

const podName = (row) => `${row.namespace}/${row.pod}`;
const podCount = (rows) => new Set(rows.map(podName)).size;
const podCell = (row) => [make("code", "", make("span", "faint", `${row.namespace}/`), row.pod)];
const twoLines = (first, second) => (second ? [first, make("small", "", second)] : [first]);

function nodeLink(row, name) {
  if (!name) return "no node";
  return nodeButton("link", `${podName(row)} ${row.strategy} ${row.run}`, name, shortName(name));
}

function route(row) {
  const marks = row.marks.map((mark) => make("mark", mark === "downtime" ? "bad" : "", mark));
  const landing = row.landing ? nodeLink(row, row.landing) : "not checked";
  const end = row.intent === "cleanup" ? make("span", "faint", "cleanup") : make("span", "", "→\u00a0", landing);
  return [nodeLink(row, row.node), " ", end, ...(marks.length ? [make("div", "marks", ...marks)] : [])];
}

function outcome(step) {
  if (step.error) return `Failed: ${step.error}`;
  if (step.goal === "Missed") return `Misses its goal: ${step.shortfall}`;
  return step.goal === "Reached" ? "Reaches its goal" : step.idle;
}

const COLUMNS = {
  evictions: {
    ...(data.kind === "Simulation" && { Run: (row) => [row.run] }),
    Pod: podCell,
    Move: route,
    Strategy: (row) => [row.strategy],
    Why: (row) => twoLines(briefly(row.why), briefly(row.gain)),
  },
  refusals: {
    Pod: podCell,
    Node: (row) => [nodeLink(row, row.node)],
    Reason: (row) => twoLines(row.reason, row.strategy),
    Why: (row) => twoLines(briefly(row.detail), row.remedy && `To change that: ${row.remedy}`),
  },
  pending: { Pod: podCell, Why: (row) => [row.why] },
  reservations: { Pod: podCell, Node: (row) => [nodeLink(row, row.node)] },
  steps: {
    Profile: (row) => [row.profile],
    Strategy: (row) => [row.strategy],
    Evicts: (row) => [count(row.evictions)],
    Refused: (row) => [count(row.refusals)],
    Notes: (row) => twoLines(outcome(row), row.notices.join(". ")),
  },
};

function rowOf(columns, row) {
  const cells = Object.entries(columns).map(([title, contents]) => {
    const cell = make("td", "", make("div", "", ...contents(row)));
    cell.dataset.title = title; // shown beside it where a narrow window stacks the cells
    return cell;
  });
  return make("tr", "", ...cells);
}

function drawCount(name, rows) {
  // Several strategies may select one pod, which still counts once.
  const size = name === "refusals" ? podCount : (all) => all.length;
  const [shown, total] = [size(rows), size(data[name])];
  find(`#${name} h2 small`).textContent = shown === total ? count(total) : `${count(shown)} of ${count(total)}`;
}

function drawTable(name, rows, limit = ROWS_AT_FIRST) {
  drawCount(name, rows);
  const box = find(`#${name} .rows`);
  if (!rows.length) {
    box.replaceChildren(make("p", "faint", data[name].length ? "None match the filter." : "None."));
    return;
  }
  const head = make("tr", "", ...Object.keys(COLUMNS[name]).map((title) => make("th", "", title)));
  const body = make("tbody", "", ...rows.slice(0, limit).map((row) => rowOf(COLUMNS[name], row)));
  box.replaceChildren(make("table", "", make("thead", "", head), body));
  if (rows.length > limit) {
    const showMore = () => {
      drawTable(name, rows, limit + MORE_ROWS);
      markChosenNode();
      Object.assign(box.querySelector("tbody").children[limit], { tabIndex: -1 }).focus();
    };
    box.append(button("more", name, showMore, `Show ${count(Math.min(MORE_ROWS, rows.length - limit))} more`));
  }
}
