"""Allows for pods that have just moved, whose load the measurements still show in its old place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from descheduler.cluster.objects import Node
from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.planning.plan import Measurements, Move
from descheduler.usage.window import Readings

NodeLookup = Callable[[str], Node | None]


@dataclass
class _Shift:
    before: Readings  # as measured before the first of these moves
    until: float = 0
    loads: dict[str, Mapping[str, float]] = field(default_factory=dict)  # by pod UID


class Shifts:
    def __init__(self) -> None:
        self._shifts: dict[UsageQuery, dict[str, _Shift]] = {}

    def note(
        self, move: Move, landing: str, nodes: NodeLookup, measured: Measurements, until: float
    ) -> None:
        """Call it again when the real landing is known; the later word replaces the earlier."""
        source, uid = move.pod.node, move.pod.uid
        for query, load in move.load.items():
            shifts = self._shifts.setdefault(query, {})
            for shift in shifts.values():
                shift.loads.pop(uid, None)
            if landing == source or query not in measured:
                continue
            changes = {
                source: {name: -share for name, share in load.items()},
                landing: _rescaled(load, nodes(source), nodes(landing)),
            }
            for node, change in changes.items():
                if before := measured[query].nodes.get(node):
                    shift = shifts.setdefault(node, _Shift(before))
                    shift.loads[uid], shift.until = change, max(shift.until, until)

    def apply(self, measured: Measurements, now: float) -> Measurements:
        for query, shifts in self._shifts.items():
            self._shifts[query] = {n: s for n, s in shifts.items() if s.loads and now < s.until}
        return {q: _shifted(usage, self._shifts.get(q, {})) for q, usage in measured.items()}


def _rescaled(load: Mapping[str, float], source: Node | None, to: Node | None) -> dict[str, float]:
    if source is None or to is None:
        return dict(load)
    old, new = source.allocatable, to.allocatable
    # What a lone Prometheus query measures is unknown, so it is taken to scale with cpu.
    units = {name: name if name in old else "cpu" for name in load}
    return {n: load[n] * old.get(unit, 1) / (new.get(unit) or 1) for n, unit in units.items()}


def _shifted(usage: Usage, shifts: Mapping[str, _Shift]) -> Usage:
    changed = {
        node: {
            name: _expected(
                shift.before.get(name, reading),
                sum(load.get(name, 0) for load in shift.loads.values()),
                reading,
            )
            for name, reading in usage.nodes[node].items()
        }
        for node, shift in shifts.items()
        if node in usage.nodes
    }
    return replace(usage, nodes={**usage.nodes, **changed}) if changed else usage


def _expected(before: Reading, change: float, now: Reading) -> Reading:
    """How much of the change a measurement has caught up with is unknown, so the old one plus the
    change stands in for it. News passes only where it speaks against another eviction."""

    def level(old: float, new: float) -> float:
        return max(0, old + change) + max(0, new - max(old, old + change))

    return Reading(
        mean=level(before.mean, now.mean),
        deviation=before.deviation,  # the step itself would pass for variation
        low=max(0, min(before.low + change, now.low)),
        latest=level(before.latest, now.latest),
    )
