"""Node load before and after a plan. Most plans are never asked for it, so rows are made late."""

import re
from collections.abc import Sequence
from typing import overload

import numpy as np

from descheduler.cluster.objects import ZONE
from descheduler.planning.plan import NodeLoad
from descheduler.scheduling.arrays import Floats
from descheduler.scheduling.nodes import NodeTable
from descheduler.scheduling.simulation import Simulation

_ACCELERATOR = re.compile(r".+/.*(gpu|tpu|mig-|neuron|gaudi).*")
_ALWAYS = ("cpu", "memory", "pods")


def _resources(nodes: NodeTable) -> tuple[str, ...]:
    sizes = {id(node.allocatable): node.allocatable for node in nodes.records}  # mostly shared
    names = {name for size in sizes.values() for name in size}
    return (*_ALWAYS, *sorted(filter(_ACCELERATOR.fullmatch, names)))


def percentages(sim: Simulation) -> Floats:
    resources = _resources(sim.nodes)
    capacity = np.array([sim.nodes.allocatable(resource) for resource in resources])
    load = np.array([sim.load(resource) for resource in resources])
    return np.where(capacity > 0, 100.0 * load / np.maximum(capacity, 1), 0)


class Loads(Sequence[NodeLoad]):
    def __init__(self, nodes: NodeTable, before: Floats, after: Floats) -> None:
        self._nodes, self._before, self._after = nodes.records, before, after
        self._resources = _resources(nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    @overload
    def __getitem__(self, i: int) -> NodeLoad: ...
    @overload
    def __getitem__(self, i: slice) -> list[NodeLoad]: ...
    def __getitem__(self, i: int | slice) -> NodeLoad | list[NodeLoad]:
        if isinstance(i, slice):
            return [self[k] for k in range(len(self))[i]]
        node = self._nodes[i]
        before, after = (
            {
                resource: level
                for resource, level in zip(self._resources, levels[:, i].tolist(), strict=True)
                if resource in _ALWAYS or node.allocatable.get(resource)
            }
            for levels in (self._before, self._after)
        )
        return NodeLoad(node.name, node.labels.get(ZONE, ""), before, after)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
