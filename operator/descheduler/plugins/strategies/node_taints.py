"""Moves pods off nodes that were tainted after they arrived."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from descheduler.cluster.objects import STEERING_TAINT
from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import Taint, Toleration, tolerated
from descheduler.plugins.args import KEY_PATTERN, VALUE_PATTERN, ScopedArgs, matching
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals
from descheduler.scheduling.arrays import Ints, Mask

TaintName = Annotated[
    str,
    matching(
        f"{KEY_PATTERN}(?:={VALUE_PATTERN})?",
        "a taint's key or key=value",
        "leave out any effect; there are no wildcards",
    ),
]

# System components set these for a while, and whoever sets one evicts the pods if they must go.
_PASSING = re.compile(
    r"""(?x)
    node\.kubernetes\.io/(?!unschedulable$|out-of-service$).+
    | node\.(cloudprovider\.kubernetes\.io|cluster\.x-k8s\.io)/.+
    | .+[/.-]not-ready | readiness\.k8s\.io/.+
    | (ToBeDeletedBy|DeletionCandidateOf)ClusterAutoscaler
    | (startup|status|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/.+
    | karpenter\.sh/(disrupted|disruption|unregistered)
    | descheduler\.io/.+
    """
)


class NodeTaintsArgs(ScopedArgs):
    include_prefer_no_schedule: bool = Field(
        False, description="Heed PreferNoSchedule taints as well as NoSchedule ones."
    )
    excluded_taints: list[TaintName] = Field(
        [],
        description="Taints to ignore, as key or key=value, besides those that system "
        "components set for a while.",
    )
    included_taints: list[TaintName] = Field(
        [], description="Heed only these taints, passing ones included: key or key=value."
    )

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        self._exclusive("excluded_taints", "included_taints")
        return self


@dataclass(frozen=True, kw_only=True)
class OffTaints(Goal):
    """The pod is on a node that has none of these taints."""

    taints: frozenset[Taint]
    miss: str = "it is tainted too"

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return not self.taints.isdisjoint(context.snapshot.nodes[pod.node].taints)

    def destinations(self, context: Context, pod: Pod) -> Mask | None:
        # The scheduler itself keeps a pod off the NoSchedule ones.
        return None if self.required else _without(context, self.taints)


def _without(context: Context, taints: Iterable[Taint]) -> Mask:
    nodes = context.sim.nodes
    mask = nodes.every.copy()
    for taint in taints:
        mask[nodes.taints.get(taint, [])] = False
    return mask


class RemovePodsViolatingNodeTaints(Strategy[NodeTaintsArgs]):
    """Moves pods off nodes whose taints they do not tolerate."""

    Args = NodeTaintsArgs
    phase = "deschedule"

    def propose(self, context: Context) -> Proposals:
        context.idle = "no pod is on a node whose taints it does not tolerate"
        sim = context.sim
        tainted = np.zeros(len(sim.nodes) + 1, bool)
        for taint, nodes in sim.nodes.taints.items():
            tainted[nodes] |= self._heeds(taint)
        slots = np.flatnonzero(tainted[sim.live_at])
        hard, soft = list[Pod](), list[Pod]()
        for pod in context.candidates(slots):
            if taints := self._offending(context, pod):
                (hard if taints[0].effect == "NoSchedule" else soft).append(pod)
        why = partial(self._why, context)
        yield Proposal(hard, why, partial(self._off_hard_taints, context))
        yield Proposal(soft, why, lambda pod: OffTaints(taints=self._avoided(context, pod)))

    def _off_hard_taints(self, context: Context, pod: Pod) -> Goal:
        hard = (taint for taint in self._offending(context, pod) if taint.effect == "NoSchedule")
        return OffTaints(taints=frozenset(hard), required=True)

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        if not self.args.include_prefer_no_schedule or not context.covers(pod.shape):
            return False
        untainted = _without(context, self._avoided(context, pod))
        return bool(untainted[context.home(pod)] and not untainted[landings].all())

    def _heeds(self, taint: Taint) -> bool:
        args = self.args
        soft = args.include_prefer_no_schedule and taint.effect == "PreferNoSchedule"
        names = {taint.key, f"{taint.key}={taint.value}"}
        if not (soft or taint.effect == "NoSchedule"):
            return False
        if args.included_taints:
            return not names.isdisjoint(args.included_taints) and taint.key != STEERING_TAINT.key
        return names.isdisjoint(args.excluded_taints) and not _PASSING.fullmatch(taint.key)

    def _breaches(
        self, taints: Iterable[Taint], tolerations: tuple[Toleration, ...]
    ) -> list[Taint]:
        found = (t for t in taints if self._heeds(t) and not tolerated(t, tolerations))
        return sorted(found, key=lambda taint: taint.effect != "NoSchedule")

    def _offending(self, context: Context, pod: Pod) -> list[Taint]:
        key = context.snapshot.nodes[pod.node].taints, pod.shape.spec.tolerations
        return context.once(self._breaches, *key, key=key)

    def _why(self, context: Context, pod: Pod) -> str:
        return f"it does not tolerate the taint {self._offending(context, pod)[0]} on {pod.node}"

    def _avoided(self, context: Context, pod: Pod) -> frozenset[Taint]:
        """Those of all the cluster's taints that the pod is to keep off."""
        tolerations = pod.shape.spec.tolerations
        return frozenset(
            context.once(self._breaches, context.sim.nodes.taints, tolerations, key=tolerations)
        )
