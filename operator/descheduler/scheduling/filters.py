"""Which nodes the scheduler would let a pod onto, and why not the others."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from descheduler.cluster.pods import Demand, HostPort, Pod, Spec
from descheduler.cluster.selectors import Taint, tolerated
from descheduler.scheduling.affinity import Affinities
from descheduler.scheduling.arrays import Ints, Mask, memo
from descheduler.scheduling.profiles import Check
from descheduler.scheduling.simulation import Simulation
from descheduler.scheduling.spread import Spreading
from descheduler.scheduling.volumes import Volumes

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_ANY_ADDRESS = "0.0.0.0"


class FilterResult(NamedTuple):
    check: Check
    failure: str
    passes: Mask


@dataclass(frozen=True)
class Fit:
    verdicts: list[FilterResult]  # in the scheduler's order; never empty

    def feasible(self, checks: Collection[Check] | None = None) -> Mask:
        mask = np.ones_like(self.verdicts[0].passes)
        for verdict in self.verdicts:
            if checks is None or verdict.check in checks:
                mask &= verdict.passes
        return mask

    def failures(self) -> Counter[tuple[Check, str]]:
        """Counts each node once, under the first filter that it fails."""
        counts: Counter[tuple[Check, str]] = Counter()
        left = np.ones_like(self.verdicts[0].passes)
        before = len(left)
        for check, failure, passes in self.verdicts:
            left &= passes
            after = int(np.count_nonzero(left))
            if after < before:
                counts[check, failure] += before - after
            before = after
        return counts


class Filters:
    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.spreading = Spreading(sim)
        self.affinities = Affinities(sim)
        self.volumes = Volumes(sim)

    def fit(self, pod: Pod, demand: Demand) -> Fit:
        """Judges a new pod like this one."""
        return Fit([*self._by_node(pod), *self._by_room(pod, demand), *self._by_company(pod)])

    def _by_node(self, pod: Pod) -> Iterator[FilterResult]:
        nodes, spec = self._sim.nodes, pod.shape.spec
        if not tolerated(_CORDON, spec.tolerations):
            yield FilterResult(Check.SCHEDULABLE, "cordoned", ~nodes.cordoned)
        yield FilterResult(Check.TAINTS, "untolerated taint", nodes.tolerable(spec.tolerations))
        yield FilterResult(
            Check.SELECTOR, "node selector", nodes.selected(spec.node_rules.selector)
        )
        yield FilterResult(Check.AFFINITY, "node affinity", nodes.matching(spec.node_rules.terms))

    def _by_room(self, pod: Pod, demand: Demand) -> Iterator[FilterResult]:
        sim, spec = self._sim, pod.shape.spec
        for port in self._ports(spec):
            taken = sim.nodes.mask(sim.held_at[self._rivals(port)])
            yield FilterResult(Check.PORTS, "host port taken", ~taken)
        for resource, wanted in (("pods", 1), *sorted(demand.requests.items())):
            if wanted > 0:
                failure = "too many pods" if resource == "pods" else f"insufficient {resource}"
                free = sim.nodes.allocatable(resource) - sim.requested(resource)
                yield FilterResult(Check.RESOURCES, failure, free >= wanted)
        if spec.claims or spec.ephemeral_claims or spec.disks:
            for failure, passes in self.volumes.verdicts(pod):
                yield FilterResult(Check.VOLUMES, failure, passes)

    def _by_company(self, pod: Pod) -> Iterator[FilterResult]:
        shape = pod.shape
        if shape.spec.spread:
            yield FilterResult(Check.SPREAD, "topology spread", self.spreading.feasible(shape))
        if shape.spec.affinity:
            yield FilterResult(Check.POD_AFFINITY, "pod affinity", self.affinities.attracted(shape))
        yield FilterResult(
            Check.POD_AFFINITY, "pod anti-affinity", self.affinities.unopposed(shape)
        )

    @memo
    def _rivals(self, port: HostPort) -> Ints:
        pods = self._sim.pods
        shapes = pods.having("host_ports")
        return pods.slots([s for s in shapes if any(_clash(port, p) for p in self._ports(s.spec))])

    def _ports(self, spec: Spec) -> Sequence[HostPort]:
        if self._sim.release.checks_sidecar_ports:
            return spec.host_ports
        return [port for port in spec.host_ports if not port.sidecar]


def _clash(a: HostPort, b: HostPort) -> bool:
    same_address = a.ip == b.ip or _ANY_ADDRESS in (a.ip, b.ip)
    return a.port == b.port and a.protocol == b.protocol and same_address
