"""Spreads the replicas of a workload over nodes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.args import NamespacedArgs, OwnerKind
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy, owner_kinds
from descheduler.plugins.proposal import Goal, Proposal, Take
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask, count_by
from descheduler.scheduling.pods import family
from descheduler.scheduling.profiles import Check
from descheduler.text import plural


class RemoveDuplicatesArgs(NamespacedArgs):
    exclude_owner_kinds: list[OwnerKind] = Field(
        [], description="No pods with an owner, or top owner, of one of these kinds."
    )


@dataclass(frozen=True, kw_only=True)
class WithinShare(Goal):
    """No node holds more than this many of the pod's siblings."""

    share: int
    miss: str = "that node has its share of replicas already"

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return bool(_replica_counts(context, pod)[context.home(pod)] > self.share)

    def destinations(self, context: Context, pod: Pod) -> Mask:
        return _replica_counts(context, pod) < self.share

    def harmless(self, context: Context, pod: Pod) -> Mask:
        counts = _replica_counts(context, pod)
        return counts <= int(counts[context.home(pod)])

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return f"{_replica_counts(context, pod)[context.home(pod)]} left on {pod.node}"


class RemoveDuplicates(Strategy[RemoveDuplicatesArgs]):
    """Moves replicas off nodes that hold more than their share of a workload."""

    Args = RemoveDuplicatesArgs
    phase = "balance"

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        excluded = owner_kinds(snapshot, shape).intersection(self.args.exclude_owner_kinds)
        return bool(shape.owners) and not excluded and super().covers(snapshot, shape)

    def plan(self, context: Context, transaction: Transaction) -> None:
        context.idle = "no node holds more than its share of a workload's replicas"
        for owner in _crowded_owners(context):
            for slots in _replica_sets(context, owner).values():
                if pods := context.candidates(slots):
                    context.unmet += not _thin_out(context, transaction, pods)
        if context.unmet:
            workloads = plural(context.unmet, "workload")
            context.shortfall = f"some node still holds more than its share of {workloads}"

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        if not context.covers(pod.shape):
            return False
        counts = _replica_counts(context, pod)
        most = counts[landings].max()
        return bool(most > counts[context.home(pod)] and most >= _share(context, counts, pod, 1))


def _images(shape: Shape) -> tuple[str, ...]:
    return tuple(sorted(container.image for container in shape.spec.containers))


def _replica_sets(context: Context, owner: tuple[str, str, str]) -> dict[tuple[str, ...], Ints]:
    """An owner's pods, by their images."""
    groups = defaultdict(list)
    for shape in context.sim.pods.families[owner]:
        groups[_images(shape)].append(shape)
    return {images: context.sim.pods.slots(groups[images]) for images in sorted(groups)}


def _crowded_owners(context: Context) -> list[tuple[str, str, str]]:
    """The owners that have two live pods on one node."""
    sim, owners = context.sim, list(context.sim.pods.families)
    ids = {shape: i for i, shapes in enumerate(sim.pods.families.values()) for shape in shapes}
    owner_of = np.array([ids.get(s, NOWHERE) for s in sim.pods.shapes], np.int64)[sim.pods.shape_of]
    counted = (owner_of != NOWHERE) & (sim.live_at != NOWHERE)
    pairs = np.sort(owner_of[counted] * len(sim.nodes) + sim.live_at[counted])
    repeated = pairs[1:][pairs[1:] == pairs[:-1]] // max(len(sim.nodes), 1)
    return sorted(owners[i] for i in set(repeated.tolist()))


def _replica_counts(context: Context, pod: Pod) -> Ints:
    owner = family(pod.shape)
    slots = context.once(_replica_sets, context, owner, key=owner)[_images(pod.shape)]
    return count_by(context.sim.live_at[slots], len(context.sim.nodes))[:-1]


def _share(context: Context, counts: Ints, pod: Pod, lifted: int = 0) -> int:
    """The most replicas that a node holds when they are even over the nodes that can take them."""
    fit = context.scheduler.filters.fit(pod, pod.shape.spec.demand)
    # Which nodes a spread constraint admits changes with every move, so it cannot set the share.
    full = ~fit.feasible(context.checks - {Check.SPREAD})[context.nodes]
    held, share = counts[context.nodes], 1
    # A node with no room holds no more than it does, and the others must make up for that.
    while True:
        short = full & (held < share)
        rest = int(held[~short].sum()) + lifted
        needed = -(-rest // max(int(np.count_nonzero(~short)), 1))
        if needed <= share:
            return share
        share = needed


def _thin_out(context: Context, transaction: Transaction, pods: list[Pod]) -> bool:
    """Says whether every node has its share. That rises when a move takes a node's last room."""
    share, start = 0, transaction.savepoint()
    while (now := _share(context, _replica_counts(context, pods[0]), pods[0])) > share:
        if share:
            transaction.forget_refusals(start)
        share = now
        moved, stuck = _down_to(share, context, transaction, pods)
        if not (moved and stuck):
            break
    return bool(_replica_counts(context, pods[0])[context.nodes].max() <= share)


def _down_to(
    share: int, context: Context, transaction: Transaction, pods: list[Pod]
) -> tuple[bool, bool]:
    """Returns whether some pods moved, and whether some node is still over its share."""
    counts, name = _replica_counts(context, pods[0]), "/".join(family(pods[0].shape)[1:])
    moved = stuck = False
    if (share - 1) * np.count_nonzero(context.nodes) >= counts.sum():
        context.idle = f"{name} is as even as it can be over the nodes that it fits"
    on_node = defaultdict(list)
    for pod in pods:
        on_node[context.home(pod)].append(pod)
    for node in sorted(on_node, key=lambda node: (-counts[node], node)):
        for count in range(counts[node], share, -1):
            where = context.sim.nodes.names[node]
            why = f"{where} holds {count} replicas of {name}, and its share is {share}"
            if not transaction.offer(
                Proposal(on_node[node], why, WithinShare(share=share), Take.ONE)
            ):
                stuck = True
                break
            moved = True
    return moved, stuck
