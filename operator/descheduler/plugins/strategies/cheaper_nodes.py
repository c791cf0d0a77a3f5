"""Moves pods back to a cheaper tier of nodes, such as spot, once it has room again."""

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Spec
from descheduler.cluster.selectors import Selector, tolerated
from descheduler.plugins.args import ScopedArgs, SelectorText
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.goals import Goal
from descheduler.plugins.proposal import Proposal, Proposals
from descheduler.plugins.strategies.load_goals import with_every_other_replica
from descheduler.plugins.strategies.tenants import is_tenant
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask

_SPOT_LABELS = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "SPOT",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
}


class CheaperNodesArgs(ScopedArgs):
    cheaper_nodes: SelectorText = Field(
        SelectorText(""),
        description="The labels of the cheaper tier: a=b. Unless set, the tier is the nodes that "
        "AWS, Azure, Google or Karpenter label as spot.",
    )
    require_toleration: bool = Field(
        True,
        description="Move a pod only to a tainted node, and only if it tolerates that taint by "
        "name. Otherwise every pod that can run on the tier is moved.",
    )


class MoveToCheaperNodes(Strategy[CheaperNodesArgs]):
    """Moves pods to a cheaper tier of nodes, such as spot, that they tolerate."""

    Args = CheaperNodesArgs
    phase = "balance"

    def propose(self, context: Context) -> Proposals:
        sim, tier = context.sim, context.once(self._tier, context)
        if not tier.any():
            context.idle = "no ready node is in the cheaper tier"
            return
        context.idle = "every pod that tolerates the cheaper tier is on it"
        shapes = [
            s for s in sim.pods.shapes if self._usable(context, s.spec).any() and is_tenant(s)
        ]
        slots = sim.pods.slots(shapes)
        slots = slots[(sim.live_at[slots] != NOWHERE) & ~tier[sim.live_at[slots]]]
        pods = [pod for pod in context.candidates(slots) if self._better(context, pod).any()]
        goal = Goal(
            lambda pod: self._better(context, pod) & ~with_every_other_replica(context, pod),
            "that node is not in the cheaper tier, or has all its other replicas",
            lambda _: "runs on the cheaper tier",
        )
        yield Proposal(pods, lambda pod: f"{pod.node} is not in the cheaper tier", goal)

    def _tier(self, context: Context) -> Mask:
        nodes = context.sim.nodes
        selectors = [Selector.of({key: value}) for key, value in _SPOT_LABELS.items()]
        if self.args.cheaper_nodes:
            selectors = [self.args.cheaper_nodes.selector]
        tier: Mask = (
            np.logical_or.reduce([nodes.selected(each) for each in selectors]) & nodes.ready
        )
        return tier

    def _usable(self, context: Context, spec: Spec) -> Mask:
        return context.once(
            self._find_usable, context, spec, key=(spec.tolerations, spec.node_rules)
        )

    def _find_usable(self, context: Context, spec: Spec) -> Mask:
        nodes = context.sim.nodes
        usable = context.once(self._tier, context) & nodes.tolerable(spec.tolerations)
        if self.args.require_toleration:
            # A pod that tolerates everything has not asked to run where it may be reclaimed.
            named = tuple(toleration for toleration in spec.tolerations if toleration.key)
            invited = ~nodes.every
            for taint, carriers in nodes.taints.items():
                passing = taint.key.startswith("node.kubernetes.io/")
                invited[carriers] |= tolerated(taint, named) and not passing
            usable &= invited
        return usable & nodes.allowed(spec.node_rules)

    def _better(self, context: Context, pod: Pod) -> Mask:
        """A pod is not taken from a node that it prefers."""
        preference = context.sim.nodes.preference(pod.shape.spec.preferred_nodes)
        better: Mask = preference >= preference[context.home(pod)]
        return better & self._usable(context, pod.shape.spec)

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        """Another strategy may not take a pod off the tier that this one would bring back."""
        tier, home = context.once(self._tier, context), context.home(pod)
        leaves = tier[home] and not tier[landings].all()
        return bool(
            leaves and self._usable(context, pod.shape.spec)[home] and context.covers(pod.shape)
        )
