"""Node load before and after, as terminal bars: `show(load_bars(loads))`."""

from collections.abc import Sequence
from shutil import get_terminal_size
from statistics import median

from rich.text import Text

from descheduler.cli.terminal import Part, columns, say
from descheduler.planning.plan import NodeLoad
from descheduler.text import plural

_RESOURCES = ("cpu", "memory")
_BESIDE_BARS = 36  # columns taken by the figures, the gaps and the indent


def load_bars(loads: Sequence[NodeLoad], limit: int | None = 16) -> list[Text]:
    """A line a node. Past the limit, those that change most, then the busiest and the idlest."""
    every = list(loads)
    if not every:
        return []
    shown = sorted(_telling(every, limit), key=lambda x: (x.zone, len(x.node), x.node))
    labels = max(len(load.node) for load in shown) + max(len(load.zone) for load in shown)
    width = min(25, max(10, (get_terminal_size().columns - labels - _BESIDE_BARS) // 2))
    heads = ("NODE", "ZONE", *(f"{resource.upper()} REQUESTED" for resource in _RESOURCES))
    rows: list[list[Part]] = [[(head, "dim") for head in heads]]
    for load in shown:
        bars = (_bar(load.before[r], load.after[r], width) for r in _RESOURCES)
        rows.append([load.node, (load.zone, "dim"), *bars])
    lines = columns(rows, indent=2)
    if any(map(_change, shown)):
        lines.append(
            say("  ", ("░", "yellow"), (" leaves  ", "dim"), ("▓", "green"), (" arrives", "dim"))
        )
    if len(shown) < len(every):
        lines.append(say((f"  and {plural(len(every) - len(shown), 'more node')}", "dim")))
        lines += columns((_range(every, resource) for resource in _RESOURCES), indent=2)
    return lines


def _change(load: NodeLoad) -> float:
    return max(abs(load.after[resource] - before) for resource, before in load.before.items())


def _telling(loads: list[NodeLoad], limit: int | None) -> list[NodeLoad]:
    if limit is None or len(loads) <= limit:
        return loads
    changed = sorted(filter(_change, loads), key=_change, reverse=True)[:limit]
    still = sorted((x for x in loads if not _change(x)), key=lambda load: load.before["cpu"])
    room = limit - len(changed)
    return changed + still[: room // 2] + still[len(still) - (room + 1) // 2 :]


def _bar(before: float, after: float, width: int) -> Text:
    low, high = sorted(min(width, round(percent * width / 100)) for percent in (before, after))
    mark, colour = ("▓", "green") if after > before else ("░", "yellow")
    then = " " * 6 if after == before else f" →{after:3.0f}%"
    return say(
        ("█" * low, "blue"),
        (mark * (high - low), colour),
        ("·" * (width - high), "dim"),
        f" {before:3.0f}%",
        (then, colour),
    )


def _range(loads: list[NodeLoad], resource: str) -> list[Part]:
    before = [load.before[resource] for load in loads]
    after = [load.after[resource] for load in loads]
    row: list[Part] = [f"{resource} over all nodes:"]
    for name, pick in (("lowest", min), ("median", median), ("highest", max)):
        figures = dict.fromkeys(f"{pick(values):.0f}%" for values in (before, after))
        row.append(f"{name} {' → '.join(figures)}")
    return row
