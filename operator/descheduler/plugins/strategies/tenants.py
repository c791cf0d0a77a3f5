"""The pods that are on a node by the scheduler's choice, as opposed to those that come with it."""

import numpy as np

from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import Pod, Shape
from descheduler.plugins.context import Context, belongs_to_kubelet
from descheduler.scheduling.arrays import Ints, Mask


def is_tenant(shape: Shape) -> bool:
    """DaemonSet and static pods end with their node, and no autoscaler keeps a node for them."""
    return not (controller_kind(shape).same_node or belongs_to_kubelet(shape))


class Tenants:
    def __init__(self, context: Context) -> None:
        self._sim = sim = context.sim
        shapes = sim.pods.shapes
        self.by_shape: Mask = np.fromiter(map(is_tenant, shapes), bool, len(shapes))
        self.by_slot: Mask = self.by_shape[sim.pods.shape_of]
        ones = self.by_slot.astype(np.int64)
        self._tally = sim.tally(ones, lambda slot, _: int(ones[slot]), live=True)

    @classmethod
    def of(cls, context: Context) -> "Tenants":
        return context.once(cls, context)

    @property
    def counts(self) -> Ints:
        """By node, with those that the plan puts there."""
        return self._tally.totals[:-1]

    def on(self, node: int) -> list[Pod]:
        """Those that are really there, and that the plan has not moved."""
        slots = self._sim.residents(node)
        return sorted(self._sim.pods.at(slots[self.by_slot[slots]]), key=lambda pod: pod.key)
