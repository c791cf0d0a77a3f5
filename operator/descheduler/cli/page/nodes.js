// The figures at the top, the heat map, and the lists of nodes that change.

const MOST_NAMED_NODES = 60;
const MOST_MEDIUM_NODES = 1000;
const CHANGES = { Emptied: "○", Lighter: "▼", Heavier: "▲" };

function drawFigures() {
  const { totals } = data;
  const figures = [
    ["Evictions", count(totals.evictions)],
    ["Selected, but staying", count(totals.staying)],
  ];
  const optional = [
    ["With downtime", totals.downtime],
    ["Directed", totals.directed],
    ["Left Pending", data.pending?.length],
    ["Nodes emptied", totals.emptied],
  ];
  for (const [label, number] of optional) if (number) figures.push([label, count(number)]);
  if (totals.hourlySaving) figures.push(["Saved an hour", totals.hourlySaving.toFixed(2)]);
  const range = data.ranges.find((each) => each.resource === state.resource);
  if (range && !data.namespace) {
    figures.push([`Busiest node, ${range.resource}`, shift(range.highest.before, range.highest.after)]);
    figures.push([`Idlest node, ${range.resource}`, shift(range.lowest.before, range.lowest.after)]);
  }
  find("#figures").replaceChildren(
    ...figures.map(([label, value]) => make("div", "", make("dt", "", label), make("dd", "", value))),
  );
}

function drawLegend() {
  const changes = Object.entries(CHANGES).filter(([change]) => data.totals[change.toLowerCase()]);
  find("#legend").append(
    make("span", "", "0%"),
    ...Array.from({ length: 10 }, (_, step) => make("i", `heat${step}`)),
    make("span", "", "100%"),
    ...changes.map(([change, sign]) => make("span", "", `${sign} ${change.toLowerCase()}`)),
  );
}

function cellOf(node, when, named) {
  const percent = node.rounded[when][state.resource];
  const heat = `cell heat${Math.min(9, Math.floor(percent / 10))}`;
  const sign = (when === "after" && CHANGES[node.change]) || "";
  if (named) {
    const figure = make("b", "", `${percent}%`, make("i", "", sign));
    return nodeButton(heat, when, node.name, make("span", "", node.shortName), figure);
  }
  // Thousands of buttons would be as many tab stops; the lists and tables link to the same nodes.
  const cell = make("div", heat, sign);
  cell.dataset.node = node.name;
  cell.onclick = () => chooseNode(node.name);
  return cell;
}

function drawMap() {
  find("#unit").textContent = `${isMeasured(state.resource) ? "usage" : "requests"} as a share of allocatable`;
  const map = find("#map");
  const shown = data.nodes.filter((node) => state.resource in node.before);
  const named = shown.length <= MOST_NAMED_NODES;
  map.className = named ? "large" : shown.length <= MOST_MEDIUM_NODES ? "medium" : "small";
  map.replaceChildren(...["Zone", "Before", "After"].map((title) => make("h3", "", title)));
  for (const [zone, nodes] of groups(shown, (node) => node.zone)) {
    // A node has the same place on both sides, so the eye can compare them.
    nodes.sort((a, b) => b.before[state.resource] - a.before[state.resource]);
    map.append(make("div", "zone", zone || "No zone", make("small", "", plural(nodes.length, "node"))));
    for (const when of ["before", "after"]) {
      map.append(make("div", `cells ${when}`, ...nodes.map((node) => cellOf(node, when, named))));
    }
  }
}

function drawChanges() {
  for (const change of Object.keys(CHANGES)) {
    const nodes = data.nodes.filter((node) => node.change === change);
    if (!nodes.length) continue;
    const links = nodes.map((node) => make("li", "", nodeButton("link", change, node.name, node.shortName)));
    const title = make("summary", "", `${plural(nodes.length, "node")} ${change.toLowerCase()}`);
    const list = make("details", change.toLowerCase(), title, make("ul", "", ...links));
    list.open = change === "Emptied" && nodes.length <= MOST_NAMED_NODES;
    find("#changes").append(list);
  }
}

function showTip(cell, x, y) {
  const node = nodesByName.get(cell?.dataset.node);
  const tip = find("#tip");
  tip.hidden = !node;
  if (!node) return;
  const { before, after } = node.rounded;
  const lines = Object.keys(before).map((name) => make("div", "", `${name} ${shift(before[name], after[name])}`));
  tip.replaceChildren(make("b", "", node.name), ...lines);
  tip.style.left = `${Math.max(8, Math.min(x, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(y, innerHeight - tip.offsetHeight - 8)}px`;
}

function followWithTip(area) {
  area.onpointermove = (event) => showTip(event.target.closest("[data-node]"), event.clientX + 14, event.clientY + 14);
  area.onpointerleave = () => showTip(null);
  area.addEventListener("focusout", () => showTip(null));
  area.addEventListener("focusin", ({ target }) => {
    const box = target.getBoundingClientRect();
    if (target.matches(":focus-visible")) showTip(target, box.left, box.bottom + 6);
  });
}
