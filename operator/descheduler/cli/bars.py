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
    """A line a node. Past the limit: those that gain and lose most, then the busiest and idlest."""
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
    return max((load.after[name] - before for name, before in load.before.items()), key=abs)


def _telling(loads: list[NodeLoad], limit: int | None) -> list[NodeLoad]:
    if limit is None or len(loads) <= limit:
        return loads
    changed = _ends(sorted(filter(_change, loads), key=_change), limit)
    still = sorted((x for x in loads if not _change(x)), key=lambda load: load.before["cpu"])
    return changed + _ends(still, limit - len(changed))


def _ends(loads: list[NodeLoad], count: int) -> list[NodeLoad]:
    if len(loads) <= count:
        return loads
    return loads[: count // 2] + loads[len(loads) - (count + 1) // 2 :]


def _bar(before: float, after: float, width: int) -> Text:
    low, high = sorted(min(width, round(percent * width / 100)) for percent in (before, after))
    mark, colour = ("▓", "green") if after > before else ("░", "yellow")
    then = " " * 6 if after == before else f" →{_percent(after):>4}"
    return say(
        ("█" * low, "blue"),
        (mark * (high - low), colour),
        ("·" * (width - high), "dim"),
        f" {_percent(before):>4}",
        (then, colour),
    )


def _percent(value: float) -> str:
    return f"{int(value + 0.5)}%"  # a half goes up, as on the page


def _range(loads: list[NodeLoad], resource: str) -> list[Part]:
    before = [load.before[resource] for load in loads]
    after = [load.after[resource] for load in loads]
    row: list[Part] = [f"{resource} over all nodes:"]
    for name, pick in (("lowest", min), ("median", median), ("highest", max)):
        figures = dict.fromkeys(_percent(pick(values)) for values in (before, after))
        row.append(f"{name} {' → '.join(figures)}")
    return row
