"""The goals of the strategies that go by load, as data that the re-check can ask again."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from descheduler.cluster.pods import Key, Pod
from descheduler.plugins.context import Context
from descheduler.plugins.goals import Goal
from descheduler.plugins.strategies.gpus import needless_gpu_nodes
from descheduler.plugins.strategies.removal import why_kept
from descheduler.plugins.strategies.utilization import LoadStrategy, NodeUtilization, Percents
from descheduler.scheduling.arrays import NOWHERE, Mask


@dataclass(frozen=True, kw_only=True)
class Within(Goal):
    """The pod lands on a node that stays within these percentages, and is not to be avoided."""

    bounds: Percents = field(hash=False)
    avoid: Collection[str] = field(default=(), hash=False)

    def destinations(self, context: Context, pod: Pod) -> Mask:
        room = _gauge(context).room_for(context.sim.pods.slot[pod], self.bounds)
        return room & ~_mask(context, self.avoid)


@dataclass(frozen=True, kw_only=True)
class Relieved(Within):
    """The pod's own node comes down to the bounds."""

    over: tuple[str, ...]  # the resources that it was short of

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        home = context.home(pod)
        return any(points[home] for points in _gauge(context).excess(self.bounds).values())

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return _no_fuller(context, pod, self.bounds) & ~_mask(context, self.avoid)

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return f"{pod.node} falls to {_gauge(context).describe(context.home(pod), self.over)}"


@dataclass(frozen=True, kw_only=True)
class Fills(Within):
    """The pod goes to a node that is far below the mean."""

    targets: Percents = field(hash=False)

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return _no_fuller(context, pod, self.targets)

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return "fills an emptier node"


@dataclass(frozen=True, kw_only=True)
class MakesWay(Within):
    """The pod leaves so that another fits, for the sake of a third node."""

    purpose: str

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return f"makes way, {self.purpose}"


@dataclass(frozen=True, kw_only=True)
class Emptied(Within):
    node: str

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        node = context.snapshot.nodes.get(self.node)
        return node is not None and not why_kept(node)

    def destinations(self, context: Context, pod: Pod) -> Mask:
        barred = with_every_other_replica(context, pod) | needless_gpu_nodes(context, pod)
        return super().destinations(context, pod) & ~barred

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return self.destinations(context, pod)

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return f"empties {self.node}" if pod.node == self.node else f"helps to empty {self.node}"


@dataclass(frozen=True, kw_only=True)
class RoomFor(Goal):
    """The pod leaves so that Pending pods fit, and stays off the room that is kept for them."""

    waiting: tuple[Key, ...]
    avoid: Collection[str] = field(hash=False)

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        pods = filter(None, map(context.snapshot.pods.get, self.waiting))
        return any(other.live and not other.node for other in pods)

    def destinations(self, context: Context, pod: Pod) -> Mask:
        return ~_mask(context, self.avoid)

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return self.destinations(context, pod)

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return "makes room for a Pending pod"


def with_every_other_replica(context: Context, pod: Pod) -> Mask:
    """The node that has all the other replicas of the pod's workload, if one does."""
    sim, hosts = context.sim, set[int]()
    for other in context.workloads.members(context.snapshot.workload(pod)):
        if other is not pod and (slot := sim.pods.slot.get(other)) is not None:
            hosts |= {int(sim.live_at[slot])} - {NOWHERE}
        if len(hosts) > 1:
            return ~sim.nodes.every
    return sim.nodes.mask(list(hosts))


def _no_fuller(context: Context, pod: Pod, targets: Percents) -> Mask:
    """The nodes that are within the targets, or no fuller than the pod's own node was.

    A pod that misses and lands on one has only changed places among like nodes.
    """
    gauge, slot, home = _gauge(context), context.sim.pods.slot[pod], context.home(pod)
    shares = gauge.shares(slot, home)
    levels = {r: max(gauge.percent(r)[home] + shares[r], targets[r]) for r in gauge.resources}
    return gauge.under(levels) & gauge.room_for(slot, dict.fromkeys(levels, 100))


def _gauge(context: Context) -> NodeUtilization:
    assert isinstance(context.strategy, LoadStrategy)
    return context.strategy.gauged(context)


def _mask(context: Context, names: Collection[str]) -> Mask:
    """The moves of a plan share their sets of names, which can be long."""
    nodes = context.sim.nodes
    if not names:
        return ~nodes.every
    _, mask = context.once(_with_mask, context, names, key=id(names))
    return mask


def _with_mask(context: Context, names: Collection[str]) -> tuple[object, Mask]:
    """It returns the names too, so that their id stays theirs for as long as it is a key."""
    index = context.sim.nodes.index
    return names, context.sim.nodes.mask(np.array([index.get(n, NOWHERE) for n in names], np.int64))
