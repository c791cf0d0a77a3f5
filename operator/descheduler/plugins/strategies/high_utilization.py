"""Packs pods onto fewer nodes."""

from collections.abc import Generator
from typing import Literal

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import METRIC, UsageQuery
from descheduler.plugins.context import Context
from descheduler.plugins.proposal import START_OVER, Goal, Proposal, Proposals, Take
from descheduler.plugins.strategies.load_args import UtilizationArgs
from descheduler.plugins.strategies.overload import LoadStrategy
from descheduler.plugins.strategies.removal import why_kept, why_not_now
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.plugins.strategies.utilization import NodeUtilization
from descheduler.scheduling.arrays import Ints, Mask
from descheduler.scheduling.profiles import Allocation, Scoring

_MOVES_TRIED_TWICE = 300  # larger plans make do with the first order


class HighNodeUtilizationArgs(UtilizationArgs):
    eviction_modes: list[Literal["OnlyThresholdingResources"]] = Field(
        [], description="With this mode, only pods that request a listed resource are evicted."
    )
    skip_cordoned_nodes: bool = Field(False, description="Leave the pods of a cordoned node alone.")


class HighNodeUtilization(LoadStrategy[HighNodeUtilizationArgs]):
    """Empties under-used nodes, so that an autoscaler can remove them."""

    Args = HighNodeUtilizationArgs
    phase = "balance"

    @property
    def usage_query(self) -> UsageQuery | None:
        return self.args.usage_query

    @property
    def presumes(self) -> Scoring:
        return Allocation("MostAllocated")

    def gauge(self, context: Context) -> NodeUtilization:
        return NodeUtilization(
            context, self.args.thresholds, self.usage_query, self.args.node_selector.selector
        )

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        containers = shape.spec.containers + shape.spec.init_containers
        requested = {resource for container in containers for resource in container.requests}
        if self.args.eviction_modes and requested.isdisjoint(self.args.thresholds):
            return False
        return super().covers(snapshot, shape)

    def propose(self, context: Context) -> Proposals:
        gauge, low = self.gauged(context), self.args.thresholds
        quiet = gauge.under(low) & gauge.judged
        too_few = gauge.too_few(quiet, low, self.args.number_of_nodes)
        context.idle = gauge.problem or too_few or "no under-used node has a pod to move"
        if gauge.problem or (too_few and not context.begun):
            return
        fullness = sum(gauge.percent(resource) for resource in gauge.resources)
        order = [int(node) for node in np.argsort(fullness, kind="stable") if quiet[node]]
        order = [node for node in order if self._removable(context, node)]
        steer = _to_empty(context, gauge, order) if context.steering else None
        before = context.evicted.total()
        emptied, kept = yield from self._pack(context, order, order, steer)
        moves = context.evicted.total() - before
        if not (emptied and kept and moves <= _MOVES_TRIED_TWICE):
            return
        # There is room for only some nodes, and those with the fewest pods are the cheapest.
        yield START_OVER
        cheapest = sorted(order, key=lambda node: len(_tenants(context, node)))
        others, _ = yield from self._pack(context, order, cheapest, steer)
        if (-others, context.evicted.total() - before) >= (-emptied, moves):
            yield START_OVER
            yield from self._pack(context, order, order, steer)

    def _removable(self, context: Context, index: int) -> bool:
        nodes = context.sim.nodes.records
        node, oldest = nodes[index], context.once(min, (node.created for node in nodes))
        if why := why_kept(node) or why_not_now(node, context.snapshot.time, oldest):
            context.idle = f"{node.name} is under-used, but it {why}"
        return not (why or (node.cordoned and self.args.skip_cordoned_nodes))

    def _pack(
        self, context: Context, by_load: list[int], order: list[int], steer: Mask | None
    ) -> Generator[Proposal, bool, tuple[int, int]]:
        """Returns how many nodes it emptied, and how many it could not."""
        gauge, emptied, kept = self.gauged(context), 0, 0
        rank = np.full(len(context.sim.nodes), len(by_load))
        rank[by_load] = range(len(by_load))
        for node in order:
            if not (pods := _tenants(context, node)):
                continue
            # Pods only ever go to a fuller node, so that none is moved twice.
            fuller = gauge.known & (rank > rank[node])
            if (yield self._empty(context, gauge, pods, fuller, steer)):
                emptied, rank[node] = emptied + 1, -1
            else:
                kept += 1
        return emptied, kept

    def _empty(
        self,
        context: Context,
        gauge: NodeUtilization,
        pods: list[Pod],
        fuller: Mask,
        steer: Mask | None,
    ) -> Proposal:
        node, slot = context.home(pods[0]), context.sim.pods.slot
        load = gauge.describe(node, gauge.resources)
        why = f"{pods[0].node} is under-used, at {load}, and can be emptied"
        pods.sort(key=lambda pod: -sum(gauge.shares(slot[pod], node).values()))
        full = dict.fromkeys(gauge.resources, 100)
        goal = Goal(
            lambda pod: fuller & gauge.room_for(slot[pod], full) & ~_with_the_rest(context, pod),
            "that node is no fuller than its own",
            lambda pod: f"empties {pod.node}",
        )
        return Proposal(pods, why, goal, Take.ALL, steer=steer)

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        gauge, slot = self.gauged(context), context.sim.pods.slot[pod]
        quiet = gauge.room_for(slot, self.args.thresholds) & gauge.judged
        enough = np.count_nonzero(gauge.under(self.args.thresholds)) > self.args.number_of_nodes
        return bool(enough and quiet[landings].any() and context.covers(pod.shape))


def _tenants(context: Context, node: int) -> list[Pod]:
    """The pods that keep a node from being empty. None where this plan has just put one there."""
    sim, slots = context.sim, context.sim.residents(node)
    if len(slots) < sim.load("pods")[node] or not context.available[slots].any():
        return []
    return Tenants.of(context).on(node)


def _with_the_rest(context: Context, pod: Pod) -> Mask:
    """The node that has all the other replicas of the pod's workload, if one does."""
    sim = context.sim
    members = context.workloads.members(context.snapshot.workload(pod))
    hosts = {int(sim.live_at[sim.pods.slot[other]]) for other in members if other is not pod} - {-1}
    return sim.nodes.mask(list(hosts) if len(hosts) == 1 else [])


def _to_empty(context: Context, gauge: NodeUtilization, order: list[int]) -> Mask:
    """The quiet nodes, less as many of the fullest as are needed to take the others' pods."""
    sim = context.sim
    leaving = sim.nodes.mask(order)
    for node in reversed(order):
        staying = gauge.open & ~leaving
        if all(
            sim.load(r)[leaving].sum() <= (sim.nodes.allocatable(r) - sim.load(r))[staying].sum()
            for r in {"cpu", "memory", "pods", *gauge.resources} - {METRIC}
        ):
            break
        leaving[node] = False
    return leaving
