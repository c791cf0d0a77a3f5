"""How loaded each node is, by requests or by measurement, for the strategies that go by load."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from descheduler.cluster.pods import Shape
from descheduler.cluster.selectors import Selector
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.strategies.load_args import LoadArgs
from descheduler.scheduling.arrays import Floats, Ints, Mask
from descheduler.scheduling.measured import MeasuredLoad
from descheduler.scheduling.profiles import LoadRisk
from descheduler.scheduling.simulation import Simulation
from descheduler.scheduling.trimaran import variation
from descheduler.text import plural

A = TypeVar("A", bound=LoadArgs)
Percents = Mapping[str, float]
Bounds = Mapping[str, float | Floats]  # for each resource, one percentage or one for each node

_SLACK = 1e-9  # in percent: a node exactly at a bound must not be put over it by rounding
_NAMED = 5


class Limit(NamedTuple):
    """A bound on one resource in the resource's own unit, as the optimiser takes it."""

    resource: str
    measured: bool
    most: Floats  # by node
    load: Floats  # by node
    sizes: Floats  # by slot


class _Requested:
    """Requests, read like a measurement that never varies."""

    exact = True

    def __init__(self, sim: Simulation, resource: str) -> None:
        self.capacity = sim.nodes.allocatable(resource)
        self.known = sim.nodes.every
        self.sizes = sim.requests(resource)
        self.low = self.mean = self.high = sim.load(resource)


class _Risky:
    """A measurement's mean, plus the margin that its variation calls for."""

    def __init__(self, load: MeasuredLoad, risk: LoadRisk) -> None:
        self.capacity, self.known, self.sizes = load.capacity, load.known, load.sizes
        self.exact, self._load = load.exact, load
        self._margin = load.capacity * variation(load.deviation / load.capacity.clip(1), risk)

    @property
    def mean(self) -> Floats:
        return self._load.mean + self._margin

    low = high = mean


class NodeUtilization:
    def __init__(
        self,
        context: Context,
        resources: Iterable[str],
        query: UsageQuery | None,
        selector: Selector,
        risk: LoadRisk | None = None,
    ) -> None:
        self._sim = sim = context.sim
        self.resources = sorted(resources)
        self._meters = {r: _meter(context, r, query, risk) for r in self.resources}
        # A node with none of a resource reads 0%.
        self._scale: dict[str, Floats] = {
            r: np.where(meter.capacity > 0, 100 / np.maximum(meter.capacity, 1), 0)
            for r, meter in self._meters.items()
        }
        self.known: Mask = np.logical_and.reduce([m.known for m in self._meters.values()])
        self._wanted = context.nodes & sim.nodes.selected(selector)
        self.judged = self.known & self._wanted
        self.open = self.judged & ~sim.nodes.cordoned
        self.exact = all(meter.exact for meter in self._meters.values())
        self.problem = self._report(context, query) if query else ""
        if context.nodes.any() and not self._wanted.any():
            self.problem = "no ready node matches its nodeSelector"

    def _report(self, context: Context, query: UsageQuery) -> str:
        """Names the nodes that have no data, and returns the problem if that is all of them."""
        usage = self._sim.usage.get(query, Usage(problem="it was not measured"))
        missing = [self._sim.nodes.names[i] for i in np.flatnonzero(self._wanted & ~self.known)]
        named = [f"{name} ({usage.left_out.get(name, 'no data')})" for name in missing[:_NAMED]]
        more = f" and {len(missing) - _NAMED} more" if len(missing) > _NAMED else ""
        problem = f"no usage from {query.source}: {usage.problem}" if usage.problem else ""
        left_out = f"left out for want of usage: {', '.join(named)}{more}" if missing else ""
        context.notices.extend(filter(None, [problem or left_out, usage.notice]))
        return "" if self.judged.any() else problem or left_out

    def percent(self, resource: str) -> Floats:
        return np.asarray(self._meters[resource].mean * self._scale[resource], float)

    def has(self, resource: str) -> Mask:
        return self._scale[resource] > 0

    def excess(self, targets: Bounds) -> dict[str, Floats]:
        """The percentage points by which each node has stayed above each target."""
        above = {r: m.low * self._scale[r] - targets[r] for r, m in self._meters.items()}
        return {r: np.where(points > _SLACK, points, 0) for r, points in above.items()}

    def under(self, bounds: Bounds) -> Mask:
        return self.room_for(None, bounds)

    def room_for(self, slot: int | None, bounds: Bounds) -> Mask:
        """The nodes that are within every bound even with this pod added."""
        mask = self.known.copy()
        for resource, meter in self._meters.items():
            load = meter.high if slot is None else meter.high + meter.sizes[slot]
            mask &= load * self._scale[resource] <= bounds[resource] + _SLACK
        return mask

    def limits(self, bounds: Bounds, busy: Mask | None = None) -> list[Limit]:
        """The `busy` nodes have the load by which they were called so."""
        return [
            Limit(
                resource,
                not isinstance(meter, _Requested),
                meter.capacity * (bounds[resource] + _SLACK) / 100,
                np.where(False if busy is None else busy, meter.low, meter.high),
                np.asarray(meter.sizes, float),
            )
            for resource, meter in self._meters.items()
        ]

    def shares(self, slots: int | Ints, nodes: int | Ints) -> dict[str, Floats]:
        """The percentage points that pods take of a node, or one pod of several."""
        return {
            r: np.asarray(m.sizes[slots] * self._scale[r][nodes], float)
            for r, m in self._meters.items()
        }

    def describe(self, node: int, resources: Iterable[str]) -> str:
        levels = {r: self._meters[r].mean[node] * self._scale[r][node] for r in resources}
        return percentages(levels)

    def too_few(self, quiet: Mask, bounds: Bounds, more_than: int) -> str:
        """Why these are not enough quiet nodes to act on, if they are not."""
        count = int(np.count_nonzero(quiet))
        if count > more_than:
            return ""
        if count:
            under = percentages(bounds_of(bounds, int(quiet.argmax())))
            return f"only {plural(count, 'node')} under {under}, and numberOfNodes is {more_than}"
        if not self.open.any():
            return "no node is ready for pods"
        beyond = np.array([self.percent(r) - bounds[r] for r in self.resources])
        node = int(np.where(self.open, beyond.max(axis=0), np.inf).argmin())
        level = self.describe(node, [self.resources[beyond[:, node].argmax()]])
        level = level if len(self.resources) > 1 else level.split()[-1]
        under = percentages(bounds_of(bounds, node))
        return f"no node is under {under}; the lowest is {self._sim.nodes.names[node]} at {level}"


class LoadStrategy(Strategy[A]):
    def gauge(self, context: Context) -> NodeUtilization:
        raise NotImplementedError

    def gauged(self, context: Context) -> NodeUtilization:
        return context.once(self.gauge, context)

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        return self.args.evictable_namespaces.admits(shape.namespace)


def bounds_of(bounds: Bounds, node: int) -> dict[str, float]:
    return {r: float(by[node] if isinstance(by, np.ndarray) else by) for r, by in bounds.items()}


def percentages(levels: Percents) -> str:
    return ", ".join(f"{resource} {round(level, 1):g}%" for resource, level in levels.items())


def _meter(
    context: Context, resource: str, query: UsageQuery | None, risk: LoadRisk | None
) -> _Requested | MeasuredLoad | _Risky:
    if query is None or resource == "pods":
        return _Requested(context.sim, resource)
    load = context.scheduler.measured(query, resource)
    return _Risky(load, risk) if risk else load
