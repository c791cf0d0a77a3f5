"use strict";
// What the other scripts share. Every figure and sentence comes ready-made in `data`.
// Text from the cluster reaches the page only as text nodes, which `make` creates.

const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#document").textContent);
const nodesByName = new Map(data.nodes.map((node) => [node.name, node]));
const isMeasured = (resource) => resource.startsWith("measured ");
const firstResource = data.ranges.map((range) => range.resource).find(isMeasured) ?? "cpu";
const state = { resource: firstResource, words: [], strategy: "", reason: "", node: "" };

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const shift = (before, after) => (before === after ? `${before}%` : `${before}% → ${after}%`);
const shortName = (name) => nodesByName.get(name)?.shortName ?? name;
const briefly = (text) => text.replaceAll(data.nodeDomain, "");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// `key` names a control across redraws, so that the keyboard's focus can return to it.
function button(className, key, action, ...children) {
  const element = make("button", className, ...children);
  element.dataset.key = key;
  return Object.assign(element, { type: "button", onclick: action });
}

function nodeButton(className, place, name, ...children) {
  const element = button(className, `${place} ${name}`, () => chooseNode(name), ...children);
  element.dataset.node = name;
  element.title = name;
  return element;
}

function groups(items, keyOf) {
  return [...Map.groupBy(items, keyOf)].sort(([a], [b]) => a.localeCompare(b));
}

function drawChoices(id, choices, current, choose) {
  const buttons = choices.map(([value, label]) => {
    const choice = button("", `${id} ${value}`, () => choose(value), label);
    choice.setAttribute("aria-pressed", value === current);
    return choice;
  });
  find(`#${id}`).replaceChildren(...buttons);
}

function keepingFocus(redraw) {
  const focused = document.activeElement;
  const heading = focused.closest("section")?.querySelector("h2");
  redraw();
  if (focused.isConnected && !focused.hidden) return;
  const twin = find(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  (twin ?? heading ?? find("#search")).focus();
}
