"""What a move is for. A goal is data, so a move is re-checked without running its strategy."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import Labels, Taint
from descheduler.plugins.context import Context
from descheduler.scheduling.arrays import Mask


@dataclass(frozen=True)
class Goal:
    """The replacement must land on another node that serves the goal.

    Either give functions, whose answers the plan keeps, or derive a frozen dataclass that holds
    only data and overrides the methods. The re-check then asks those again.
    """

    nodes: Callable[[Pod], Mask] | None = None  # None means any other node
    miss: str = "that is no better"  # completes "it may land on n2, but ..."
    gain: Callable[[Pod], str] | None = None
    # It restores a rule that the scheduler enforces, so no other strategy gets a say.
    required: bool = False

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        """Whether the pod still has a reason to go. It is asked while the pod is on its node."""
        return True

    def destinations(self, context: Context, pod: Pod) -> Mask | None:
        """The nodes that serve it, or None for any. It is asked while the pod is live nowhere."""
        return self.nodes(pod) if self.nodes else None

    def harmless(self, context: Context, pod: Pod) -> Mask | None:
        """The nodes where a miss leaves nothing worse than before, or None for any."""
        return None

    def describe_gain(self, context: Context, pod: Pod) -> str:
        """It is asked once the move is in the simulation."""
        return self.gain(pod) if self.gain else ""


@dataclass(frozen=True, kw_only=True)
class AmongNodes(Goal):
    """What a plan keeps of a goal that was given as functions."""

    names: Collection[str] = field(hash=False)
    labels: Labels = field(hash=False)  # of the pod's node, as the strategy saw it
    taints: frozenset[Taint]

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        node = context.snapshot.nodes[pod.node]
        return node.labels == self.labels and self.taints <= set(node.taints)

    def destinations(self, context: Context, pod: Pod) -> Mask:
        index = context.sim.nodes.index
        return context.sim.nodes.mask([index[name] for name in self.names if name in index])
