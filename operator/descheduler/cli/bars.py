"""Node load before and after, as bars in a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from shutil import get_terminal_size

from rich.text import Text

from descheduler.cli.terminal import Part, columns, say
from descheduler.cli.view.model import BeforeAfter, LoadRange, NodeView
from descheduler.cli.view.nodes import MEASURED, largest_shift, view_nodes, view_ranges
from descheduler.planning.plan import NodeLoad
from descheduler.text import plural

MOST_NODES = 16
_MOST_RESOURCES = 3  # in a line of bars; the page shows every one
_BESIDE_A_BAR = 14  # columns taken by its figures and the gap
_BESIDE_LABELS = 8


def load_bars(loads: Sequence[NodeLoad]) -> list[Text]:
    return node_bars(view_nodes(loads), view_ranges(loads))


def node_bars(
    nodes: Sequence[NodeView], ranges: Sequence[LoadRange], limit: int | None = MOST_NODES
) -> list[Text]:
    """A line a node. Past the limit: those that gain and lose most, then the busiest and idlest."""
    if not nodes:
        return []
    shown = sorted(_telling(nodes, limit), key=lambda x: (x.zone, len(x.name), x.name))
    resources = _resources(shown)
    labels = max(len(node.name) for node in shown) + max(len(node.zone) for node in shown)
    room = get_terminal_size().columns - labels - _BESIDE_LABELS
    width = min(25, max(10, room // len(resources) - _BESIDE_A_BAR))
    heads = ("NODE", "ZONE", *map(_head, resources), "")
    rows: list[list[Part]] = [[(head, "dim") for head in heads]]
    for node in shown:
        bars = (_bar(node, resource, width) for resource in resources)
        emptied = ("emptied" if node.change == "Emptied" else "", "green")
        rows.append([node.name, (node.zone, "dim"), *bars, emptied])
    lines = columns(rows, indent=2)
    if any(node.change for node in shown):
        lines.append(
            say("  ", ("░", "yellow"), (" leaves  ", "dim"), ("▓", "green"), (" arrives", "dim"))
        )
    if len(shown) < len(nodes):
        lines.append(say((f"  and {plural(len(nodes) - len(shown), 'more node')}", "dim")))
        lines += columns(map(_range, ranges), indent=2)
    return lines


def _resources(nodes: Sequence[NodeView]) -> list[str]:
    """Measured load if there is any, cpu, memory, and the extended resources most in demand."""
    demand: dict[str, float] = defaultdict(float)
    for node in nodes:
        for resource in node.before.keys() - {"pods"}:
            demand[resource] += node.before[resource] + node.after[resource]
    measured = sorted(name for name in demand if name.startswith(MEASURED))
    others = sorted(demand, key=lambda name: (-demand[name], name))
    return list(dict.fromkeys([*measured, "cpu", "memory", *others]))[:_MOST_RESOURCES]


def _head(resource: str) -> str:
    return (resource if resource.startswith(MEASURED) else f"{resource} requested").upper()


def _telling(nodes: Sequence[NodeView], limit: int | None) -> list[NodeView]:
    if limit is None or len(nodes) <= limit:
        return list(nodes)
    changed = [node for node in nodes if node.change]
    changed.sort(key=lambda node: largest_shift(node.before, node.after))
    still = sorted((node for node in nodes if not node.change), key=lambda x: x.before["cpu"])
    shown = _ends(changed, limit)
    return shown + _ends(still, limit - len(shown))


def _ends(nodes: list[NodeView], count: int) -> list[NodeView]:
    if len(nodes) <= count:
        return nodes
    return nodes[: count // 2] + nodes[len(nodes) - (count + 1) // 2 :]


def _bar(node: NodeView, resource: str, width: int) -> Text:
    if resource not in node.before:
        return say()
    before, after = node.rounded.before[resource], node.rounded.after[resource]
    low, high = sorted(min(width, round(percent * width / 100)) for percent in (before, after))
    mark, colour = ("▓", "green") if after > before else ("░", "yellow")
    return say(
        ("█" * low, "blue"),
        (mark * (high - low), colour),
        ("·" * (width - high), "dim"),
        f" {before:>3}%",
        (" " * 6 if after == before else f" →{after:>3}%", colour),
    )


def _range(load: LoadRange) -> list[Part]:
    figures = {"lowest": load.lowest, "median": load.median, "highest": load.highest}
    cells = (f"{name} {_shift(figure)}" for name, figure in figures.items())
    return [f"{load.resource} over all nodes:", *cells]


def _shift(figure: BeforeAfter[int]) -> str:
    return " → ".join(dict.fromkeys((f"{figure.before}%", f"{figure.after}%")))
