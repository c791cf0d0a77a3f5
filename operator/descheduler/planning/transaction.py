"""The transaction that a strategy plans in. Every pod that it selects is judged here."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from descheduler.cluster.pods import Pod
from descheduler.planning import offers
from descheduler.planning.draft import DraftPlan
from descheduler.planning.judge import Basis, Judge
from descheduler.planning.plan import Command, Intent, Move, Refusal, Reservation, Step
from descheduler.planning.settings import Profile
from descheduler.planning.terms import Terms
from descheduler.planning.vetoes import Vetoes
from descheduler.plugins.context import Context, plugin_failed
from descheduler.plugins.goals import AmongNodes, Goal
from descheduler.plugins.proposal import Proposal
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.transaction import Landing, Savepoint
from descheduler.scheduling.arrays import NOWHERE, Mask
from descheduler.scheduling.nodes import NodeSet
from descheduler.scheduling.profiles import Check

MISSES_JUDGED_SINGLY = 2000
_OTHER_TARGETS = 8  # how many nodes a directed move tries after another strategy has vetoed one
_TAKEN = Objection(Reason.NO_GAIN, "it is leaving already")


class StepTransaction:
    """See `plugins.transaction.Transaction` for what each method does."""

    def __init__(
        self,
        basis: Basis,
        draft: DraftPlan,
        vetoes: Vetoes,
        step: Step,
        profile: Profile,
        context: Context,
    ) -> None:
        self.step, self.context = step, context
        self.refusals: dict[Pod, Refusal] = {}
        self.selected = False
        self.wanted: set[Pod] = set()  # the pods of which the strategy wants every one to go
        self._basis, self._draft, self._vetoes = basis, draft, vetoes
        self._profile, self._sim = profile, context.sim
        self._judge = Judge(basis, profile, context)
        self._keys: dict[tuple[Pod, bool], Any] = {}
        self._shared_misses: dict[object, Objection] = {}
        self._misses: set[Pod] = set()

    def offer(self, proposal: Proposal) -> bool:
        return offers.offer(self, proposal)

    def objection(self, pod: Pod) -> Objection | None:
        context = self.context
        if not context.covers(pod.shape):
            return Objection(Reason.OUT_OF_SCOPE, "it is outside the strategy's scope")
        return self._basis.admission.objection(context, pod)

    def refuse(self, pod: Pod, why: str, objection: Objection) -> None:
        self.selected = True
        self.refusals[pod] = Refusal(pod, self.step, why, objection)

    def moves_left(self) -> int | None:
        return self._basis.admission.moves_left()

    def directable(self, pod: Pod) -> Mask:
        return self._basis.placement.directable(pod, self._judge.terms(Goal(), None, None))

    def move(
        self,
        pod: Pod,
        why: str,
        goal: Goal | None = None,
        *,
        to: int | None = None,
        steer: Mask | None = None,
        checks: frozenset[Check] | None = None,
    ) -> Landing | Objection:
        context, sim, mark = self.context, self._sim, self._sim.mark()
        context.check_cancelled()
        if not context.available[sim.pods.slot[pod]]:
            return _TAKEN
        context.moving = goal is not None
        sim.steered = steer if context.steering else None
        objection = self._sort_failure(pod) or self.objection(pod)
        verdict = objection or self._land(pod, self._judge.terms(goal, checks, to))
        if isinstance(verdict, Objection):
            sim.undo(mark)
            self.refuse(pod, why, verdict)
        else:
            self._accept(pod, why, goal, verdict, checks)
        sim.steered = None
        return verdict

    def _land(self, pod: Pod, terms: Terms) -> Landing | Objection:
        sim = self._sim
        if sim.first_held_at[sim.pods.slot[pod]] == NOWHERE:
            return Landing(NOWHERE, pod.shape.spec.demand, ~sim.nodes.every, sim.nodes.every)
        crowded = len(self._misses) >= MISSES_JUDGED_SINGLY and terms.to is None
        likeness = (self._likeness(pod), type(terms.goal)) if crowded else ()
        if shared := self._shared_misses.get(likeness):
            return shared
        sim.terminate(sim.pods.slot[pod])
        verdict = self._unvetoed(pod, terms)
        if isinstance(verdict, Objection):
            self._misses.add(pod)
            if crowded and verdict.reason in (Reason.NO_ROOM, Reason.NO_GAIN, Reason.WOULD_RETURN):
                detail = f"as for {pod}, which is like it: {verdict.detail}"
                self._shared_misses[likeness] = replace(verdict, detail=detail)
        return verdict

    def _likeness(self, pod: Pod) -> Hashable:
        """Where thousands of pods have nowhere to go, one of each kind answers for the rest."""
        return self.context.once(self._basis.placement.likeness, pod, key=pod.shape)

    def _unvetoed(self, pod: Pod, terms: Terms) -> Landing | Objection:
        """With directing, a node that works against another strategy is passed over."""
        first: Objection | None = None
        for _ in range(_OTHER_TARGETS if self.context.directing and terms.to is None else 1):
            verdict = self._judge.landing(pod, terms)
            if isinstance(verdict, Objection):
                return first or verdict
            optional = terms.goal and not terms.goal.required
            if not (optional and (veto := self._vetoes.against(self.context, pod, verdict))):
                return verdict
            first = first or veto
            others = terms.destinations & ~self._sim.nodes.mask([verdict.node])
            terms = replace(terms, destinations=others)
        assert first
        return first

    def _accept(
        self,
        pod: Pod,
        why: str,
        goal: Goal | None,
        landing: Landing,
        checks: frozenset[Check] | None,
    ) -> None:
        sim, slot = self._sim, self._sim.pods.slot[pod]
        move = Move(pod, sim.snapshot.workload(pod), self.step, Intent.CLEANUP, why)
        if sim.first_held_at[slot] == NOWHERE:
            sim.remove(slot)
        else:
            placed = landing.node != NOWHERE
            after = self._draft.makers_of_room(landing.node, landing.demand) if placed else ()
            sim.place(slot, landing.node, landing.demand)
            move = replace(
                move,
                intent=Intent.MOVE if goal else Intent.RESTART,
                goal=goal and self._as_data(goal, pod, landing),
                gain=goal.describe_gain(self.context, pod) if goal else "",
                after=after,
                steer=self._steered(),
                checks=checks,
            )
            move = self._judge.with_landing(move, landing)
        self.selected = True
        self._draft.add(move)
        self._book(pod, +1)

    def _as_data(self, goal: Goal, pod: Pod, landing: Landing) -> Goal:
        if type(goal) is not Goal:
            return goal
        home = self._sim.snapshot.nodes[pod.node]
        return AmongNodes(
            miss=goal.miss,
            required=goal.required,
            names=NodeSet(self._sim.nodes, landing.acceptable),
            labels=home.labels,
            taints=frozenset(t for t in home.taints if t in self._sim.nodes.taints),
        )

    def _steered(self) -> frozenset[str]:
        if (mask := self._sim.steered) is None:
            return frozenset()
        names = NodeSet(self._sim.nodes, mask)
        return self.context.once(frozenset[str], names, key=mask.tobytes())

    def _book(self, pod: Pod, change: int) -> None:
        self._basis.admission.spend(pod, change)
        self.context.evicted[pod.node] += change
        self.context.available[self._sim.pods.slot[pod]] = change < 0

    def in_order(self, pods: Sequence[Pod], ranked: bool = False) -> list[Pod]:
        """If they are `ranked`, the strategy's own order stands, but a primary still goes last."""
        for pod in pods:
            if (pod, ranked) not in self._keys:
                self._keys[pod, ranked] = self._sort_key(pod, ranked)
        keys = {pod: self._keys[pod, ranked] for pod in pods}
        failed = [pod for pod in pods if isinstance(keys[pod], Objection)]
        return sorted((pod for pod in pods if pod not in failed), key=keys.__getitem__) + failed

    def ranks(self, pods: Sequence[Pod]) -> list[int]:
        ordered = self.in_order(pods)
        ties = groupby(ordered, lambda pod: self._keys[pod, False])
        places = {pod: place for place, (_, tied) in enumerate(ties) for pod in tied}
        return [places[pod] for pod in pods]

    def _sort_key(self, pod: Pod, ranked: bool) -> list[Any] | Objection:
        profile, key = self._profile, list[Any]()
        points: list[tuple[Any, Callable[[Context, Pod], Any]]]
        points = [(evictor, evictor.pre_eviction_sort) for evictor in profile.pre_eviction_sort]
        points += [(evictor, evictor.sort) for evictor in profile.sort if not ranked]
        for evictor, sort in points:
            try:
                key.append(sort(self.context, pod))
            except Exception as error:
                return plugin_failed(evictor, error)
        disruption = self.context.disruption(pod)
        key.insert(len(profile.pre_eviction_sort), disruption > 1 if ranked else disruption)
        return key

    def _sort_failure(self, pod: Pod) -> Objection | None:
        keys = (self._keys.get((pod, ranked)) for ranked in (False, True))
        return next((key for key in keys if isinstance(key, Objection)), None)

    def reserve(self, pod: Pod, node: int) -> Objection | None:
        sim, demand = self._sim, pod.shape.spec.demand
        for _, failure, passes in self.context.scheduler.filters.fit(pod, demand).verdicts:
            if not passes[node]:
                return Objection(Reason.NO_ROOM, f"{pod} does not fit there: {failure}")
        sim.place(sim.pods.slot[pod], node, demand)
        self._draft.reservations.append(Reservation(pod, sim.nodes.names[node]))
        return None

    def savepoint(self) -> Savepoint:
        draft = self._draft
        lists = draft.moves, self.refusals, draft.reservations, draft.commands
        return Savepoint(self._sim.mark(), *map(len, lists))

    def roll_back(self, savepoint: Savepoint, keep_refusals: bool = False) -> None:
        draft = self._draft
        self._sim.undo(savepoint.simulation)
        while len(draft.moves) > savepoint.moves:
            self._book(draft.pop().pod, -1)
        del draft.reservations[savepoint.reservations :], draft.commands[savepoint.commands :]
        if not keep_refusals:
            self.forget_refusals(savepoint)

    def forget_refusals(self, savepoint: Savepoint) -> None:
        while len(self.refusals) > savepoint.refusals:
            self._misses.discard(self.refusals.popitem()[0])
        if len(self._misses) < MISSES_JUDGED_SINGLY:
            self._shared_misses.clear()

    def commit(
        self,
        savepoint: Savepoint,
        goal: Goal | None,
        *,
        empties: str = "",
        hourly_saving: float = 0,
        hold_seconds: float = 0,
    ) -> None:
        draft = self._draft
        moves = range(savepoint.moves, len(draft.moves))
        reserved = range(savepoint.reservations, len(draft.reservations))
        if type(goal) is Goal and moves:
            goal = draft.moves[moves[-1]].goal
        command = Command(goal, (), (), empties, hourly_saving, hold_seconds)
        draft.commands[savepoint.commands :] = [(command, moves, reserved)]
