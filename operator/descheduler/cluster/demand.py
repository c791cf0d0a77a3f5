"""How much of a node a pod takes, by kube-scheduler's arithmetic."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct

from descheduler.cluster import wire
from descheduler.cluster.pods import Demand, Resources
from descheduler.cluster.quantities import LIMIT, Quantity, parse
from descheduler.cluster.wire_objects import TemplateSpec

_SCORING_DEFAULTS = {"cpu": 100, "memory": 200 * 2**20}

_Items = tuple[tuple[str, Quantity], ...]


class Size(Struct, frozen=True, eq=False, gc=False):
    """Requests and limits. They compare by identity, which makes them cheap cache keys."""

    requests: Resources
    limits: Resources


_NO_SIZE = Size({}, {})


@lru_cache(maxsize=4096)
def _size(requests: _Items, limits: _Items, defaulted: bool) -> Size:
    asked, most = ({name: parse(q, name) for name, q in sorted(s)} for s in (requests, limits))
    return Size(dict(sorted((most | asked).items())) if defaulted else asked, most)


def size_of(resources: wire.Resources | None, defaulted: bool = True) -> Size:
    """The API server defaults requests from limits on a pod, but not in a workload's template."""
    if resources is None:
        return _NO_SIZE
    return _size(tuple(resources.requests.items()), tuple(resources.limits.items()), defaulted)


def _add(into: dict[str, int], more: Resources) -> None:
    for name, amount in more.items():
        into[name] = min(into.get(name, 0) + amount, LIMIT)


def _most(lists: Iterable[Resources]) -> dict[str, int]:
    most: dict[str, int] = {}
    for resources in lists:
        for name, amount in resources.items():
            most[name] = max(most.get(name, 0), amount)
    return most


class Sizing(Struct, frozen=True, gc=False):
    """The parts of a pod's spec that decide its demand and its QoS class."""

    # Each container's size and whether it keeps running. Init containers come first, in order.
    containers: tuple[tuple[Size, bool], ...]
    pod: Size
    overhead: Size
    inits: int = 0  # how many of the containers are init containers

    @classmethod
    def of(cls, spec: wire.PodSpec | TemplateSpec) -> "Sizing":
        sizes = [(size_of(c.resources), c.restart_policy == "Always") for c in spec.init_containers]
        sizes += [(size_of(c.resources), True) for c in spec.containers]
        overhead = _size(tuple(spec.overhead.items()), (), False)
        whole = size_of(spec.resources, defaulted=False)
        return cls(tuple(sizes), whole, overhead, len(spec.init_containers))

    def total(self, defaults: Resources) -> dict[str, int]:
        running: dict[str, int] = {}
        peaks = [running]
        for size, stays in self.containers:
            if not stays:
                peaks.append(dict(running))
            _add(running if stays else peaks[-1], {**defaults, **size.requests})
        total = _most(peaks)
        total = {**self.pod.limits, **total, **self.pod.requests}
        _add(total, self.overhead.requests)
        return dict(sorted(total.items()))

    def qos(self) -> str:
        whole = self.pod.requests or self.pod.limits
        sizes = [self.pod] if whole else [size for size, _ in self.containers]
        pairs = [
            (size.requests.get(name, 0), size.limits.get(name, 0))
            for size in sizes
            for name in ("cpu", "memory")
        ]
        if not any(request or limit for request, limit in pairs):
            return "BestEffort"
        return (
            "Guaranteed" if all(0 < limit == request for request, limit in pairs) else "Burstable"
        )


@lru_cache(maxsize=4096)
def demand_of(sizing: Sizing) -> Demand:
    requests = sizing.total({})
    if not sizing.pod.requests:
        return Demand(
            requests, _scored(sizing, _SCORING_DEFAULTS), older=_scored_before_1_32(sizing)
        )
    defaults = {name: amount for name, amount in _SCORING_DEFAULTS.items() if name not in requests}
    incoming = _scored(Sizing(sizing.containers, _NO_SIZE, sizing.overhead), _SCORING_DEFAULTS)
    return Demand(requests, _scored(sizing, defaults), incoming)


def _scored(sizing: Sizing, defaults: Resources) -> tuple[int, int]:
    total = sizing.total(defaults)
    return total.get("cpu", 0), total.get("memory", 0)


def _scored_before_1_32(sizing: Sizing) -> tuple[int, int] | None:
    inits, apps = sizing.containers[: sizing.inits], sizing.containers[sizing.inits :]
    if not any(stays for _, stays in inits):
        return None
    sidecars: dict[str, int] = {}
    peaks = []
    for size, stays in inits:
        peak = dict(sidecars)
        _add(peak, size.requests)
        peaks.append((Size(peak, {}), False))
        sidecars = peak if stays else sidecars
    return _scored(Sizing((*peaks, *apps), _NO_SIZE, sizing.overhead), _SCORING_DEFAULTS)


def resized(sizing: Sizing, names: Iterable[str], status: wire.PodStatus) -> Demand | None:
    """What a pod holds on its node, if a resize in progress makes that differ from its spec."""
    reports = {s.name: s for s in status.container_statuses + status.init_container_statuses}
    infeasible = any(
        c.type == "PodResizePending" and c.reason == "Infeasible" for c in status.conditions
    )
    sizes = []
    for name, (size, stays) in zip(names, sizing.containers, strict=True):
        report = reports.get(name)
        if stays and report and report.resources is not None:
            held = _most(
                [
                    {} if infeasible else size.requests,
                    size_of(report.resources, defaulted=False).requests,
                    amounts(report.allocated_resources),
                ]
            )
            size = size if held == size.requests else Size(held, size.limits)
        sizes.append((size, stays))
    demand = demand_of(Sizing(tuple(sizes), sizing.pod, sizing.overhead, sizing.inits))
    return None if demand == demand_of(sizing) else demand


def amounts(quantities: Mapping[str, Quantity]) -> Resources:
    """A resource list in our units. Equal lists usually give the same object."""
    return _size(tuple(quantities.items()), (), False).requests
