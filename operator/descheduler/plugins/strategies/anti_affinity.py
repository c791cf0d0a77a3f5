"""Restores required pod anti-affinity."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from descheduler.cluster.pods import Key, Pod
from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Goal, Proposal, Proposals, Take
from descheduler.scheduling.affinity import HeldTerm
from descheduler.scheduling.arrays import NOWHERE, Ints, count_by
from descheduler.scheduling.simulation import Simulation


@dataclass(frozen=True, kw_only=True)
class Apart(Goal):
    """The pod shares a domain with none of its rivals."""

    rivals: tuple[tuple[Key, str], ...]  # each with the label of the domain
    required: bool = True

    def is_unmet(self, context: Context, pod: Pod) -> bool:
        for key, label in self.rivals:
            rival = context.snapshot.pods.get(key)
            if rival and rival.live and rival.node in context.snapshot.nodes:
                domains = context.sim.nodes.domains(label).of
                if domains[context.home(rival)] == domains[context.home(pod)] != NOWHERE:
                    return True
        return False


class _Rule:
    """One term: a pod that holds it must not share a domain with one that it selects."""

    def __init__(self, sim: Simulation, held: HeldTerm) -> None:
        self._sim, self._holders = sim, held.holders
        self.key = held.term.topology_key
        self._domains = sim.nodes.domains(self.key)
        self._targets = sim.pods.matching(held.namespaces, held.term.selector)

    def _places(self, slots: Ints) -> Ints:
        return self._domains.of[self._sim.live_at[slots]]

    def breaches(self) -> Iterator[tuple[int, int]]:
        """The slot of each holder that has someone to object to, and how many there are."""
        counts = count_by(self._places(self._targets), len(self._domains))
        nearby, selected = counts[self._places(self._holders)], set(self._targets.tolist())
        for slot, count in zip(self._holders.tolist(), nearby.tolist(), strict=True):
            if (others := count - (slot in selected)) > 0:
                yield slot, others

    def rivals(self, slot: int) -> Ints:
        domain = self._domains.of[self._sim.live_at[slot]]
        near = self._places(self._targets) == domain
        rivals: Ints = self._targets[near & (self._targets != slot) & (domain != NOWHERE)]
        return rivals


class RemovePodsViolatingInterPodAntiAffinity(Strategy[ScopedArgs]):
    """Moves pods that run beside a pod which required anti-affinity forbids."""

    Args = ScopedArgs
    phase = "deschedule"

    def propose(self, context: Context) -> Proposals:
        context.idle = "no pod runs beside one that its anti-affinity forbids"
        table = context.sim.pods
        broken: dict[int, list[_Rule]] = defaultdict(list)
        conflicts: Counter[int] = Counter()
        for held in context.scheduler.filters.affinities.anti_terms:
            rule = _Rule(context.sim, held)
            for slot, count in rule.breaches():
                broken[slot].append(rule)
                conflicts[slot] += count

        def rivals(pod: Pod) -> dict[Pod, str]:
            slot = table.slot[pod]
            return {rival: r.key for r in broken[slot] for rival in table.at(r.rivals(slot))}

        def why(pod: Pod) -> str:
            rival, key = min(rivals(pod).items(), key=lambda found: found[0].key)
            return f"its anti-affinity forbids it to share a {key} with {rival}"

        def apart(pod: Pod) -> Goal:
            return Apart(rivals=tuple(sorted((r.key, label) for r, label in rivals(pod).items())))

        holders = np.array(list(broken), np.int64)
        pods = sorted(context.candidates(holders), key=lambda pod: -conflicts[table.slot[pod]])
        staying = _most_that_can_stay(context, pods, broken)
        pods.sort(key=lambda pod: table.slot[pod] in staying)
        yield Proposal(pods, why, apart, still=lambda pod: bool(rivals(pod)))
        # The scheduler applies a rule both ways, so the others can make way for a protected holder.
        for holder in sorted(table.at(holders), key=lambda pod: pod.key):
            others = [] if context.may_evict(holder) else sorted(rivals(holder), key=str)
            if any(context.covers(pod.shape) and table.slot[pod] not in broken for pod in others):
                reason = f"the anti-affinity of {holder}, which must stay, forbids it to be there"
                labels = sorted(set(rivals(holder).values()))
                goal = Apart(rivals=tuple((holder.key, label) for label in labels))
                yield Proposal(others, reason, goal, Take.ALL)


def _most_that_can_stay(
    context: Context, pods: list[Pod], broken: dict[int, list[_Rule]]
) -> set[int]:
    """The slots of pods that are at peace once the others go. `pods` has the most conflicts first.

    To move those with the most conflicts would take three pods of a chain of five, where two do.
    """
    slot = context.sim.pods.slot
    movable = {slot[pod] for pod in pods if context.may_evict(pod)}
    staying, leaving = set[int](), set[int]()
    for holder in (slot[pod] for pod in reversed(pods)):
        if holder not in leaving:
            rivals = {rival for rule in broken[holder] for rival in rule.rivals(holder).tolist()}
            if rivals <= movable:
                staying.add(holder)
                movable.discard(holder)
                leaving |= rivals
    return staying
