"""Restores node affinity after nodes' labels change or better nodes appear."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import ANYWHERE, Pod, Shape, Spec
from descheduler.cluster.selectors import NodeTerm
from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals
from descheduler.scheduling.arrays import NONE, Ints, Mask

AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
]
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeAffinityArgs(ScopedArgs):
    node_affinity_type: list[AffinityType] = Field(
        min_length=1, description="The kinds of node affinity to restore, in this order."
    )


@dataclass(frozen=True)
class MeetNodeAffinity(Goal):
    miss: str = "it does not meet them either"
    required: bool = True

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return not context.sim.nodes.allowed(pod.shape.spec.node_rules)[context.home(pod)]

    def destinations(self, context: Context, pod: Pod) -> Mask | None:
        # With no check at all, upstream still wants a node that matches. Otherwise the filters
        # see to that, or the policy has turned one off so that an autoscaler can add the node.
        return None if context.checks else context.sim.nodes.allowed(pod.shape.spec.node_rules)


@dataclass(frozen=True)
class OnPreferredNode(Goal):
    miss: str = "it does not prefer that node to its own"

    def destinations(self, context: Context, pod: Pod) -> Mask:
        return _lead_over_home(context, pod) > 0

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return _lead_over_home(context, pod) >= 0


def _lead_over_home(context: Context, pod: Pod) -> Ints:
    weights = context.sim.nodes.preference(pod.shape.spec.preferred_nodes)
    return weights - int(weights[context.home(pod)])


class RemovePodsViolatingNodeAffinity(Strategy[NodeAffinityArgs]):
    """Moves pods whose node no longer meets their node affinity, or that prefer another."""

    Args = NodeAffinityArgs
    phase = "deschedule"

    def propose(self, context: Context) -> Proposals:
        context.idle = "every pod is on a node that meets its node affinity"
        for kind in self.args.node_affinity_type:
            yield self._preferred(context) if kind == _PREFERRED else self._required(context)

    def _required(self, context: Context) -> Proposal:
        nodes = context.sim.nodes
        rules = _grouped(context, lambda spec: spec.node_rules != ANYWHERE and spec.node_rules)
        pods = _on(context, ((shapes, ~nodes.allowed(r)) for r, shapes in rules.items()))
        why = "its node no longer meets its nodeSelector or required node affinity"
        return Proposal(pods, why, MeetNodeAffinity())

    def _preferred(self, context: Context) -> Proposal:
        def outdone(terms: tuple[tuple[int, NodeTerm], ...]) -> Mask:
            weights = context.sim.nodes.preference(terms)
            return weights < int(weights.max(where=context.nodes, initial=0))

        preferences = _grouped(context, lambda spec: spec.preferred_nodes)
        pods = _on(context, ((shapes, outdone(terms)) for terms, shapes in preferences.items()))
        why = "its preferred node affinity rates another node higher"
        return Proposal(pods, why, OnPreferredNode())

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        if _PREFERRED not in self.args.node_affinity_type or not context.covers(pod.shape):
            return False
        return bool((_lead_over_home(context, pod)[landings] < 0).any())


def _grouped(context: Context, rule_of: Callable[[Spec], Any]) -> dict[Any, list[Shape]]:
    groups = defaultdict(list)
    for shape in context.sim.pods.shapes:
        # Each DaemonSet pod has a rule of its own, and its controller removes it when that fails.
        if (rule := rule_of(shape.spec)) and not controller_kind(shape).same_node:
            groups[rule].append(shape)
    return groups


def _on(context: Context, wrong: Iterable[tuple[list[Shape], Mask]]) -> list[Pod]:
    """The pods of each list of shapes that are on the nodes paired with it."""
    pods, found = context.sim.pods, [NONE]
    for shapes, nodes in wrong:
        slots = pods.slots(shapes)
        found.append(slots[np.append(nodes, False)[pods.home[slots]]])
    return context.candidates(np.concatenate(found))
