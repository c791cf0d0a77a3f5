"""Plans one strategy: every pod that it proposes is accepted or refused here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from descheduler.cluster.pods import Pod, Spec
from descheduler.cluster.usage import UsageQuery
from descheduler.planning.budgets import Budgets, replaces_first
from descheduler.planning.limits import Ledger
from descheduler.planning.placement import Landing, Landings
from descheduler.planning.plan import Intent, Move, Progress, Refusal, Step
from descheduler.planning.settings import Profile, Settings
from descheduler.planning.terms import Terms
from descheduler.plugins.context import Context, plugin_failed
from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.plugins.proposal import START_OVER, Proposal, Take
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import NOWHERE
from descheduler.scheduling.nodes import NodeSet
from descheduler.scheduling.profiles import Allocation, LoadRisk, Scoring
from descheduler.text import span

MISSES_JUDGED_SINGLY = 2000
_ORDERS, _PREDICTIONS = 8, 600  # the most that the search for a better order may cost


@dataclass
class Draft:
    """What the steps of one plan share."""

    settings: Settings
    progress: Progress
    budgets: Budgets
    ledger: Ledger
    landings: Landings
    goals: list[Context] = field(default_factory=list)  # every strategy that a move must not undo
    moves: list[Move] = field(default_factory=list)


def evictor_args(profile: Profile) -> DefaultEvictorArgs | None:
    """nodeFit is DefaultEvictor's, and applies while that is a preEvictionFilter."""
    found = (evictor.args for evictor in profile.pre_eviction_filter)
    return next((args for args in found if isinstance(args, DefaultEvictorArgs)), None)


class StepPlanner:
    def __init__(self, draft: Draft, step: Step, profile: Profile, context: Context) -> None:
        self.step, self.context = step, context
        self.refusals: dict[Pod, Refusal] = {}
        self.selected = False
        self.first: Pod | None = None  # in a group, the pod that is about to be evicted
        self._draft, self._profile, self._sim = draft, profile, context.sim
        self._args = evictor_args(profile)
        self._keys: dict[tuple[Pod, bool], Any] = {}
        self._start = 0, 0
        self._before: dict[Pod, tuple[int, int]] = {}  # where to roll back to, for each move
        self._misses: set[Pod] = set()
        self._missed: dict[Spec, Objection] = {}

    def run(self) -> None:
        """If the strategy raises, whatever it had moved is put back."""
        self._start = self._sim.mark(), len(self._draft.moves)
        try:
            proposals = self.context.strategy.propose(self.context)
            proposal = next(proposals)
            while True:
                proposal = proposals.send(self._consider(proposal))
        except StopIteration:
            pass
        except Exception:
            self._start_over()
            raise
        finally:
            self._sim.steered = None

    def _start_over(self) -> None:
        self._roll_back(*self._start)
        self.refusals.clear()
        self._missed.clear()
        self._misses.clear()

    def _roll_back(self, mark: int, moves: int) -> None:
        self._sim.undo(mark)
        while len(self._draft.moves) > moves:
            pod = self._draft.moves.pop().pod
            self._book(pod, -1)
            del self._before[pod]

    def _take_back(self, pods: Sequence[Pod]) -> None:
        if points := [self._before[pod] for pod in pods if pod in self._before]:
            self._roll_back(*min(points))
        for pod in pods:
            self.refusals.pop(pod, None)
            self._misses.discard(pod)

    def _book(self, pod: Pod, change: int) -> None:
        self._draft.ledger.spend(pod, change)
        self.context.evicted[pod.node] += change
        self.context.available[self._sim.pods.slot[pod]] = change < 0

    def _consider(self, proposal: Proposal) -> bool:
        if proposal is START_OVER:
            self._start_over()
        elif proposal.take is Take.BACK:
            self._take_back(proposal.pods)
        if proposal.take is Take.BACK or not proposal.pods:
            return False
        self.context.moving = proposal.goal is not None
        self._sim.steered = proposal.steer if self.context.steering else None
        available, slot = self.context.available, self._sim.pods.slot
        if proposal.take is Take.ALL:
            return any(available[slot[pod]] for pod in proposal.pods) and self._take_all(proposal)
        # A pod that was refused is not tried again, or n pods would cost n * n predictions.
        pods = [p for p in proposal.pods if available[slot[p]] and p not in self.refusals]
        pods = self._in_order(pods, proposal)
        if proposal.take is Take.ONE:
            return any(self._offer(pod, proposal) for pod in pods)
        return self._take_most(pods, proposal)

    def _offer(self, pod: Pod, proposal: Proposal) -> bool:
        return (proposal.still is None or proposal.still(pod)) and self._take(pod, proposal)

    def _take_each(self, pods: list[Pod], proposal: Proposal) -> int:
        return sum(self._offer(pod, proposal) for pod in pods)

    def _take_most(self, pods: list[Pod], proposal: Proposal) -> bool:
        """In the order given, unless another finds room for more of them.

        The scheduler spreads small pods over the gaps that large or choosy ones needed, so those
        left without room go first in the next try. Smallest first suits room for only some.
        """
        best, most = pods, self._take_each(pods, proposal)
        if not (most and proposal.goal and proposal.still is None and self._roomless(pods)):
            return bool(most)
        order, tried = pods, [pods]
        by_size = sorted(pods, key=lambda pod: pod.shape.spec.demand.scored)
        for given in [None, by_size, by_size[::-1], *[None] * _ORDERS]:
            left = self._roomless(pods)
            if not left or len(tried) >= min(_ORDERS, _PREDICTIONS // len(pods)):
                break
            if (other := given or sorted(order, key=lambda pod: pod not in left)) not in tried:
                self._take_back(pods)
                tried.append(order := other)
                if (count := self._take_each(order, proposal)) > most:
                    best, most = order, count
        if best is not order:
            self._take_back(pods)
            self._take_each(best, proposal)
        return True

    def _roomless(self, pods: list[Pod]) -> set[Pod]:
        refusals = filter(None, map(self.refusals.get, pods))
        return {r.pod for r in refusals if r.objection.reason is Reason.NO_ROOM}

    def _take_all(self, proposal: Proposal) -> bool:
        mark, group = self._sim.mark(), len(self._draft.moves)
        pods = sorted(
            self._in_order(proposal.pods, proposal), key=lambda pod: pod is not self.first
        )
        # Protections are cheap to ask, and spare the predictions for a group that cannot go.
        held = next((pod for pod in proposal.pods if self._held(pod, proposal)), None)
        held = held or next((pod for pod in pods if not self._take(pod, proposal, group)), None)
        if held is None:
            return True
        self._roll_back(mark, group)
        detail = f"it must go together with {held}, which stays: "
        objection = self.refusals[held].objection
        incomplete = Objection(Reason.GROUP_INCOMPLETE, detail + objection.detail, objection.remedy)
        for pod in proposal.pods:
            if pod is not held:
                self._refuse(pod, proposal, incomplete)
        return False

    def _in_order(self, pods: Sequence[Pod], proposal: Proposal) -> list[Pod]:
        profile = self._profile
        points = [(evictor, evictor.pre_eviction_sort) for evictor in profile.pre_eviction_sort]
        points += [(evictor, evictor.sort) for evictor in profile.sort if not proposal.ranked]
        keys = {}
        for pod in pods:
            if (key := self._keys.get((pod, proposal.ranked))) is None:
                key = self._keys[pod, proposal.ranked] = self._sort_key(pod, points)
            if isinstance(key, Objection):
                self._refuse(pod, proposal, key)
            else:
                keys[pod] = key
        return sorted(keys, key=keys.__getitem__)

    def _sort_key(
        self, pod: Pod, points: Sequence[tuple[Any, Callable[[Context, Pod], Any]]]
    ) -> list[Any] | Objection:
        key = []
        for evictor, sort in points:
            try:
                key.append(sort(self.context, pod))
            except Exception as error:
                return plugin_failed(evictor, error)
        return key

    def _refuse(self, pod: Pod, proposal: Proposal, objection: Objection) -> None:
        self.selected = True
        self.refusals[pod] = Refusal(pod, self.step, proposal.reason(pod), objection)

    def _held(self, pod: Pod, proposal: Proposal) -> bool:
        """Refuses the pod if anything but its landing speaks against evicting it."""
        objection = next(filter(None, self._objections(pod, proposal)), None)
        if objection:
            self._refuse(pod, proposal, objection)
        return objection is not None

    def _objections(self, pod: Pod, proposal: Proposal) -> Iterator[Objection | None]:
        context, draft, progress = self.context, self._draft, self._draft.progress
        if not context.covers(pod.shape) or not self._on_policy_node(pod):
            yield Objection(Reason.OUT_OF_SCOPE, "it is outside the strategy's scope")
        yield context.objection(pod)
        if isinstance(key := self._keys.get((pod, proposal.ranked)), Objection):
            yield key
        yield proposal.futile
        if progress.first and getattr(progress.first.pods.get(pod.key), "uid", None) != pod.uid:
            yield Objection(Reason.TOO_NEW, "it was created after this run began")
        yield progress.failed.get(pod.uid)
        if progress.backoffs and not pod.state.finished:
            wait = progress.backoffs.get(context.snapshot.workload(pod), 0) - context.snapshot.time
            if wait > 0:
                detail = f"its workload's last eviction went badly; the next try is in {span(wait)}"
                yield Objection(Reason.BACKED_OFF, detail)
        yield draft.ledger.objection(pod)
        yield draft.budgets.objection(pod)

    def _on_policy_node(self, pod: Pod) -> bool:
        node = self.context.snapshot.nodes.get(pod.node)
        selector = self._draft.settings.nodes
        return selector.matches(node.labels) if node else not selector.requirements

    def _take(self, pod: Pod, proposal: Proposal, group: int | None = None) -> bool:
        if self._held(pod, proposal):
            return False
        sim, why = self._sim, proposal.reason(pod)
        slot, mark = sim.pods.slot[pod], sim.mark()
        if sim.first_held_at[slot] == NOWHERE:
            sim.remove(slot)
            workload = sim.snapshot.workload(pod)
            move = Move(pod, workload, self.step, Intent.CLEANUP, why, group=group)
        else:
            verdict = self._missed.get(pod.shape.spec) or self._judge(pod, proposal)
            if isinstance(verdict, Objection):
                sim.undo(mark)
                self._note_miss(pod, verdict)
                self._refuse(pod, proposal, verdict)
                return False
            sim.place(slot, verdict.node, verdict.demand)
            move = self._move(pod, proposal, verdict, why, group)
        self.selected = True
        self._before[pod] = mark, len(self._draft.moves)
        self._draft.moves.append(move)
        self._book(pod, +1)
        return True

    def _note_miss(self, pod: Pod, objection: Objection) -> None:
        """Where thousands of pods have nowhere to go, one of each kind answers for the rest."""
        self._misses.add(pod)
        if len(self._misses) > MISSES_JUDGED_SINGLY and pod.shape.spec not in self._missed:
            detail = f"as for {pod}, which is like it: {objection.detail}"
            self._missed[pod.shape.spec] = replace(objection, detail=detail)

    def _judge(self, pod: Pod, proposal: Proposal) -> Landing | Objection:
        self._sim.terminate(self._sim.pods.slot[pod])
        args, nodes, goal = self._args, self._sim.nodes, proposal.goal
        checks = self.context.checks if proposal.checks is None else proposal.checks
        destinations = nodes.ready
        if args and args.node_fit.checks:
            destinations = destinations & nodes.selected(args.node_selector.selector)
        elsewhere = bool(args and args.node_fit.elsewhere)
        terms = Terms(goal, destinations, checks, elsewhere, self.context.strategy.presumes)
        verdict = self._draft.landings.judge(pod, terms)
        if isinstance(verdict, Landing) and goal and not goal.required:
            return self._undoing(pod, verdict) or verdict
        return verdict

    def _undoing(self, pod: Pod, landing: Landing) -> Objection | None:
        winners = np.flatnonzero(landing.winners & landing.acceptable)
        for other in self._draft.goals:
            if other is not self.context and len(winners) and _would_undo(other, pod, winners):
                name = other.strategy.name
                detail = f"moving it to {self._sim.nodes.names[landing.node]} works against {name}"
                return Objection(Reason.WOULD_BE_UNDONE, detail, f"loosen or disable {name}")
        return None

    def _move(
        self, pod: Pod, proposal: Proposal, landing: Landing, why: str, group: int | None
    ) -> Move:
        sim, goal, settings = self._sim, proposal.goal, self._draft.settings
        presumed = self._draft.landings.presumption(pod, self.context.strategy.presumes)
        return Move(
            pod,
            sim.snapshot.workload(pod),
            self.step,
            Intent.MOVE if goal else Intent.RESTART,
            why,
            goal,
            landing="" if landing.assumed else sim.nodes.names[landing.node],
            winners=() if landing.assumed else NodeSet(sim.nodes, landing.winners),
            acceptable=NodeSet(sim.nodes, landing.acceptable if goal else sim.nodes.every),
            gain=goal.gain(pod) if goal and goal.gain else "",
            group=group,
            presumed=_scoring_name(presumed) if presumed else "",
            steer=self._steered(),
            replace_first=replaces_first(sim.snapshot, settings, pod),
            load=self._load(pod),
        )

    def _steered(self) -> frozenset[str]:
        if (mask := self._sim.steered) is None:
            return frozenset()
        names = NodeSet(self._sim.nodes, mask)
        return self.context.once(frozenset[str], names, key=mask.tobytes())

    def _load(self, pod: Pod) -> Mapping[UsageQuery, Mapping[str, float]]:
        slot, home = self._sim.pods.slot[pod], self.context.home(pod)
        loads: dict[UsageQuery, dict[str, float]] = {}
        for query, usage in self._sim.usage.items():
            for resource in usage.nodes.get(pod.node, ()):
                load = self.context.scheduler.measured(query, resource)
                share = load.sizes[slot] / max(load.capacity[home], 1)
                loads.setdefault(query, {})[resource] = float(share)
        return loads


def _would_undo(other: Context, pod: Pod, winners: np.ndarray) -> bool:
    try:
        return other.strategy.would_undo(other, pod, winners)
    except Exception:
        return False  # a broken strategy fails its own step, and so undoes nothing


def _scoring_name(scoring: Scoring) -> str:
    if isinstance(scoring, Allocation):
        return scoring.type
    return "LoadVariationRiskBalancing" if isinstance(scoring, LoadRisk) else "TargetLoadPacking"
