"""Brings pods to the company that they require or prefer, and away from what they dislike."""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, PodTerm, Shape
from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.goals import Goal
from descheduler.plugins.proposal import Proposal, Proposals
from descheduler.scheduling.arrays import NOWHERE, Ints, Mask, count_by

_REQUIRED: Final = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED: Final = "preferredDuringSchedulingIgnoredDuringExecution"
AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
]


class PodAffinityArgs(ScopedArgs):
    pod_affinity_type: list[AffinityType] = Field(
        [_REQUIRED, _PREFERRED],
        min_length=1,
        description="The required type is required pod affinity. The preferred type is preferred "
        "pod affinity and anti-affinity.",
    )


@dataclass(frozen=True, kw_only=True)
class RequiredCompany(Goal):
    """Any node that the scheduler's filter passes will do."""

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return not _attracted(context, pod)[context.home(pod)]

    def destinations(self, context: Context, pod: Pod) -> Mask:
        return _attracted(context, pod)

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return "meets its required pod affinity"


@dataclass(frozen=True, kw_only=True)
class BetterCompany(Goal):
    """The sum of all pods' preferences rises with each such move, so none can loop."""

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        return bool(_unmet_preference(context, pod)) and bool(self.destinations(context, pod).any())

    def destinations(self, context: Context, pod: Pod) -> Mask:
        return _gains(context, pod) > 0

    def harmless(self, context: Context, pod: Pod) -> Mask:
        return _gains(context, pod) >= 0

    def describe_gain(self, context: Context, pod: Pod) -> str:
        return "meets its preferences for other pods better"


class RemovePodsViolatingPodAffinity(Strategy[PodAffinityArgs]):
    """Moves pods whose pod affinity, or preferred anti-affinity, another node meets better."""

    Args = PodAffinityArgs

    def propose(self, context: Context) -> Proposals:
        context.idle = "no other node meets a pod's affinity better"
        if _REQUIRED in self.args.pod_affinity_type:
            goal: Goal = RequiredCompany(
                miss="its required pod affinity fails there", required=True
            )
            if pods := _unhappy(context, "affinity", goal):
                why = "no pod that its required affinity names is near it"
                yield Proposal(pods, why, goal, still=lambda pod: goal.is_unmet(context, pod))
        if _PREFERRED in self.args.pod_affinity_type:
            goal = BetterCompany(miss="that meets its preferences no better")
            if pods := _unhappy(context, "preferred_pods", goal):
                yield Proposal(
                    pods,
                    lambda pod: _unmet_preference(context, pod),
                    goal,
                    still=lambda pod: goal.is_unmet(context, pod),
                )

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        if not (_PREFERRED in self.args.pod_affinity_type and pod.shape.spec.preferred_pods):
            return False
        return context.covers(pod.shape) and bool((_gains(context, pod)[landings] < 0).any())


def _unhappy(context: Context, field: str, goal: Goal) -> list[Pod]:
    """The pods with terms in this field of their spec that fall short of the goal."""
    table, found = context.sim.pods, []
    for shape in table.having(field):
        slots = table.slots([shape])
        slots = slots[_has_cause(context, shape, slots, field)]
        keys = [term.topology_key for _, term in _terms(shape, field)]
        verdicts: dict[tuple[int, ...], bool] = {}  # replicas in the same domains fare alike
        for pod in context.candidates(slots) if len(slots) else ():
            place = tuple(int(context.sim.nodes.domains(key).of[context.home(pod)]) for key in keys)
            if place not in verdicts:
                verdicts[place] = goal.is_unmet(context, pod)
            if verdicts[place]:
                found.append(pod)
    return sorted(found, key=lambda pod: pod.key)


def _terms(shape: Shape, field: str) -> list[tuple[int, PodTerm]]:
    spec = shape.spec
    return (
        [(1, term) for term in spec.affinity] if field == "affinity" else list(spec.preferred_pods)
    )


def _has_cause(context: Context, shape: Shape, slots: Ints, field: str) -> Mask:
    """Which of these pods have no company that a term asks for, or some that one objects to."""
    found = np.zeros(len(slots), bool)
    for weight, term in _terms(shape, field):
        found |= (_company(context, shape, term, slots) > 0) != (weight > 0)
    return found


def _company(context: Context, shape: Shape, term: PodTerm, slots: Ints) -> Ints:
    """For each of these pods, how many other live pods that the term selects are in its domain."""
    sim, affinities = context.sim, context.scheduler.filters.affinities
    selected = sim.pods.matching(affinities.namespaces(term, shape.namespace), term.selector)
    domains = sim.nodes.domains(term.topology_key)
    own = domains.of[sim.live_at[slots]]
    counts = count_by(domains.of[sim.live_at[selected]], len(domains))[own]
    company: Ints = counts - (np.isin(slots, selected) & (own != NOWHERE))
    return company


def _unmet_preference(context: Context, pod: Pod) -> str:
    slots = np.array([context.sim.pods.slot[pod]])
    for weight, term in pod.shape.spec.preferred_pods:
        near = _company(context, pod.shape, term, slots)[0] > 0
        if near != (weight > 0):
            wish = "apart from a pod that shares" if near else "with a pod that is not in"
            return f"it prefers to be {wish} its {term.topology_key}"
    return ""


def _attracted(context: Context, pod: Pod) -> Mask:
    with context.sim.trial():
        context.sim.remove(context.sim.pods.slot[pod])
        return context.scheduler.filters.affinities.attracted(pod.shape)


def _gains(context: Context, pod: Pod) -> Ints:
    """How much higher than its own node the scheduler's affinity score rates each node."""
    sim = context.sim
    with sim.trial():
        sim.remove(sim.pods.slot[pod])
        every = np.arange(len(sim.nodes))
        scores = np.zeros_like(every) + context.scheduler.filters.affinities.scores(
            pod.shape, every
        )
    gains: Ints = scores - scores[context.home(pod)]
    return gains
