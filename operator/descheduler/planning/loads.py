"""Node load before and after a plan. Most plans are never asked for it, so rows are made late."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from descheduler.cluster.objects import ZONE
from descheduler.planning.plan import NodeLoad
from descheduler.scheduling.arrays import Floats
from descheduler.scheduling.nodes import NodeTable
from descheduler.scheduling.simulation import Simulation

_RESOURCES = ("cpu", "memory", "pods")


def percentages(sim: Simulation) -> Floats:
    capacity = np.array([sim.nodes.allocatable(resource) for resource in _RESOURCES])
    load = np.array([sim.load(resource) for resource in _RESOURCES])
    return np.where(capacity > 0, 100.0 * load / np.maximum(capacity, 1), 0)


class Loads(Sequence[NodeLoad]):
    def __init__(self, nodes: NodeTable, before: Floats, after: Floats) -> None:
        self._nodes, self._before, self._after = nodes.records, before, after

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
            dict(zip(_RESOURCES, levels[:, i].tolist(), strict=True))
            for levels in (self._before, self._after)
        )
        return NodeLoad(node.name, node.labels.get(ZONE, ""), before, after)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
