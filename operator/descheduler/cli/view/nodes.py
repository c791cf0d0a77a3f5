"""The view of node load: what changes on each node, and the range over all of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from statistics import median

from descheduler.cli.view.model import BeforeAfter, Change, LoadRange, NodeView
from descheduler.cluster.usage import METRIC
from descheduler.planning.plan import Measurements, NodeLoad

MEASURED = "measured "  # starts the name of such a resource
_LOADS = {"cpu": "cpu", "memory": "memory", METRIC: "load"}  # a source may give prices too
_SHORT_ENOUGH = 20  # characters


def with_measured(
    loads: Sequence[NodeLoad], before: Measurements, after: Measurements
) -> list[NodeLoad]:
    """Adds what the nodes really use. Requests alone would not explain a plan that goes by that."""
    return [
        NodeLoad(
            load.node,
            load.zone,
            {**load.before, **_measured(load.node, before)},
            {**load.after, **_measured(load.node, after)},
        )
        for load in loads
    ]


def view_nodes(loads: Sequence[NodeLoad], emptied: Collection[str] = ()) -> list[NodeView]:
    names = short_names([load.node for load in loads])
    return [
        NodeView(
            name=load.node,
            zone=load.zone,
            before=_tenths(load.before),
            after=_tenths(load.after),
            rounded=BeforeAfter(_wholes(load.before), _wholes(load.after)),
            change="Emptied" if load.node in emptied else _change(load),
            short_name=name,
        )
        for load, name in zip(loads, names, strict=True)
    ]


def view_ranges(loads: Sequence[NodeLoad]) -> list[LoadRange]:
    resources = dict.fromkeys(resource for load in loads for resource in load.before)
    return [_range(name, [load for load in loads if name in load.before]) for name in resources]


def largest_shift(before: Mapping[str, float], after: Mapping[str, float]) -> float:
    """The change, in percentage points, of the resource that changes most."""
    return max((after[resource] - before[resource] for resource in before), key=abs)


def short_names(names: list[str]) -> list[str]:
    """Long names lose what does not tell them apart: a DNS domain, and a start that all share."""
    if all(len(name) <= _SHORT_ENOUGH for name in names):
        return names
    hosts = [name.partition(".")[0] for name in names]
    if len(set(hosts)) < len(names):
        hosts = names
    if len(hosts) == 1 or all(len(host) <= _SHORT_ENOUGH for host in hosts):
        return hosts
    words = [host.split("-") for host in hosts]
    starts = zip(*(each[:-1] for each in words), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, starts)))
    return ["…" + "-".join(each[shared:]) for each in words] if shared else hosts


def shared_domain(names: Iterable[str]) -> str:
    """Such as `.eu-west-1.compute.internal`, if it follows the host in every name."""
    domains = {name.partition(".")[2] for name in names}
    domain = domains.pop() if len(domains) == 1 else ""
    # An IP address has none, and a short one such as `.com` also ends other words.
    return f".{domain}" if "." in domain and not domain[-1].isdigit() else ""


def _measured(node: str, measurements: Measurements) -> dict[str, float]:
    return {
        MEASURED + _LOADS[resource]: 100 * reading.mean
        for usage in measurements.values()
        for resource, reading in usage.nodes.get(node, {}).items()
        if resource in _LOADS
    }


def _change(load: NodeLoad) -> Change:
    shift = largest_shift(load.before, load.after)
    if abs(shift) < 1e-6:  # what arithmetic leaves when as much arrives as left
        return ""
    return "Heavier" if shift > 0 else "Lighter"


def _whole(percent: float) -> int:
    return int(percent + 0.5)


def _wholes(percents: Mapping[str, float]) -> dict[str, int]:
    return {resource: _whole(percent) for resource, percent in percents.items()}


def _tenths(percents: Mapping[str, float]) -> dict[str, float]:
    return {resource: round(float(percent), 1) for resource, percent in percents.items()}


def _range(resource: str, loads: Sequence[NodeLoad]) -> LoadRange:
    before = [load.before[resource] for load in loads]
    after = [load.after[resource] for load in loads]

    def figure(pick: Callable[[Iterable[float]], float]) -> BeforeAfter[int]:
        return BeforeAfter(_whole(pick(before)), _whole(pick(after)))

    return LoadRange(resource, figure(min), figure(median), figure(max))
