"""What each policy has learned from its evictions, in memory and in the journal."""

import logging
from dataclasses import replace
from heapq import nlargest

from descheduler.cluster.objects import Node
from descheduler.execution import backoffs, incident
from descheduler.execution.events import (
    BrakeChanged,
    BrakeState,
    CommandSettled,
    Event,
    Eviction,
    EvictionEvent,
    Landed,
    Listener,
    Miss,
    Outcome,
    PolicyId,
    RunId,
    Settled,
)
from descheduler.execution.journal import Entry, Journal
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.state import RunState
from descheduler.execution.tracker import Tracker

log = logging.getLogger("descheduler.execution")

JOURNALLED_BACKOFFS = 200


class Brakes:
    def __init__(
        self, cluster: ClusterView, tracker: Tracker, journal: Journal, clock: Clock, emit: Listener
    ) -> None:
        self._cluster, self._tracker, self._journal = cluster, tracker, journal
        self._clock, self._emit = clock, emit
        self._brakes: dict[PolicyId, BrakeState] = {}
        self._runs: dict[PolicyId, RunState] = {}  # the latest of each policy
        self._unsaved: set[PolicyId] = set()
        self._short: dict[PolicyId, int] = {}  # how many replacements each one lacks
        self._incident: str | None = None  # None once the nodes have changed

    def __contains__(self, policy: PolicyId) -> bool:
        return policy in self._brakes

    def of(self, policy: PolicyId) -> BrakeState:
        return self._brakes.get(policy) or BrakeState()

    def run_state(self, policy: PolicyId) -> RunState | None:
        return self._runs.get(policy)

    @property
    def incident(self) -> str:
        if self._incident is None and self._cluster.fresh:
            self._incident = incident.describe(self._cluster.snapshot().nodes.values())
        return self._incident or ""

    async def adopt(self, policy: PolicyId, stored: BrakeState | None) -> None:
        entry = await self._journal.read(policy)
        stored = stored or BrakeState(dict(entry.backoffs), entry.streak, entry.pause)
        self._brakes[policy] = backoffs.expire(stored, self._clock.now())
        known = self._runs.get(policy)
        # A process that leads again knows more than the journal, unless another led meanwhile.
        if entry.run and (known is None or _newer(entry, known)):
            try:
                self._runs[policy] = RunState(RunId(policy, entry.run.started), entry.run)
            except ValueError:
                log.warning("Policy %s: ignoring the unreadable run in the journal", policy.name)
        self._tracker.adopt(policy, entry.evictions)
        if entry.evictions:
            self._unsaved.add(policy)
        self.refresh(policy)

    def start(self, run: RunId) -> RunState:
        """The state to go on from: a new one, unless the run is being resumed."""
        state = self._runs.get(run.policy)
        if state is None or state.id != run:
            state = self._runs[run.policy] = RunState(run)
        state.resume()
        self._set(run.policy, backoffs.expire(self.of(run.policy), self._clock.now()))
        self.refresh(run.policy)
        return state

    def resume(self, policy: PolicyId) -> None:
        """Lifts the pause and the hold. Workloads stay backed off."""
        self._tracker.release(policy)
        if self._tracker.of(policy) or self._short.get(policy):
            self._unsaved.add(policy)
        self._set(policy, replace(self.of(policy), streak=0, pause=None, missing=""))

    def forget(self, policy: PolicyId) -> None:
        self._tracker.release(policy)
        self._brakes.pop(policy, None)
        self._runs.pop(policy, None)
        self._short.pop(policy, None)
        self._unsaved.add(policy)

    def see_node(self, old: Node | None, new: Node | None) -> None:
        if incident.may_change(old, new):
            self._incident = None

    def tick(self) -> None:
        for policy in list(self._brakes):
            self.refresh(policy)

    def refresh(self, policy: PolicyId) -> None:
        """Takes in what changes with no event of ours: the time, nodes and late replacements."""
        brake = self.of(policy)
        if brake.pause and self._clock.now() >= brake.pause.until:
            brake = replace(brake, pause=None)
        lost = [each for each in self._tracker.missing if each.run.policy == policy]
        if len(lost) != self._short.get(policy, 0):
            self._short[policy] = len(lost)
            self._unsaved.add(policy)
        missing = _describe([each.record for each in lost if each.holds])
        self._set(policy, replace(brake, missing=missing, incident=self.incident))

    def on_event(self, event: Event) -> None:
        if isinstance(event, CommandSettled):
            self._learn_from_command(event)
        if not isinstance(event, EvictionEvent) or event.run.policy not in self._brakes:
            return
        policy, eviction = event.run.policy, event.eviction
        if eviction.outcome == Outcome.PLANNED:
            return
        self._unsaved.add(policy)
        state = self._runs.get(policy)
        if state and state.id == event.run:
            state.apply(event)
        if isinstance(event, Landed) and event.miss:
            if event.miss != Miss.FORESEEN or (state and state.misses_too_often):
                self._fail(policy, eviction, Outcome.BOUNCED, counts=event.miss != Miss.RACED)
        elif isinstance(event, Settled):
            self._learn_from_outcome(policy, eviction)

    def _learn_from_outcome(self, policy: PolicyId, eviction: Eviction) -> None:
        if eviction.outcome == Outcome.IMPROVED:
            self._set(policy, backoffs.forgive(self.of(policy), eviction.workload, eviction.time))
        elif eviction.outcome in (Outcome.STRANDED, Outcome.NOT_READY):
            # A pod that was broken before says nothing about the policy by staying broken.
            self._fail(policy, eviction, eviction.outcome, counts=eviction.was_ready)
            self.refresh(policy)

    def _learn_from_command(self, event: CommandSettled) -> None:
        """Room that its Pending pod did not take must not be made again and again."""
        policy, command, now = event.run.policy, event.command, self._clock.now()
        if policy not in self._brakes or not (event.in_vain and command.reservations):
            return
        brake = self.of(policy)
        for move in command.moves:
            brake = backoffs.back_off(brake, move.workload, Outcome.BOUNCED, now)
        if (state := self._runs.get(policy)) and state.id == event.run:
            state.halted[command.moves[0].step.index] = f"stopped after {event.failure}"
        self._set(policy, brake)

    def _fail(self, policy: PolicyId, eviction: Eviction, outcome: Outcome, counts: bool) -> None:
        now = self._clock.now()
        brake = backoffs.back_off(self.of(policy), eviction.workload, outcome, now)
        if counts:
            brake = backoffs.lengthen_streak(brake, outcome, f"{eviction}: {eviction.detail}", now)
        self._set(policy, brake)

    def _set(self, policy: PolicyId, brake: BrakeState) -> None:
        if brake != self.of(policy):
            self._brakes[policy] = brake
            self._emit(BrakeChanged(policy, brake))

    def touch(self, policy: PolicyId) -> None:
        self._unsaved.add(policy)

    async def save(self, policy: PolicyId | None = None) -> None:
        """Writes what has changed. Name a policy that is about to evict."""
        taken: set[PolicyId] = set()

        def entries() -> dict[PolicyId, Entry]:
            taken.update(self._unsaved)
            self._unsaved.clear()
            return {each: self._entry(each) for each in taken}

        if policy:
            self._unsaved.add(policy)
        saved = not self._unsaved
        try:
            saved = saved or await self._journal.write(entries)
        finally:
            if not saved:
                self._unsaved |= taken

    def _entry(self, policy: PolicyId) -> Entry:
        if policy not in self._brakes:
            return Entry()
        lost = [each for each in self._tracker.missing if each.run.policy == policy]
        flying = sorted(self._tracker.of(policy), key=lambda each: not each.expected.at_risk)
        evictions = [each.stored() for each in (*lost, *flying)]
        brake, state, now = self.of(policy), self._runs.get(policy), int(self._clock.now())
        if policy.uid:
            return Entry(policy.name, now, evictions, state.stored() if state else None)
        latest = nlargest(JOURNALLED_BACKOFFS, brake.backoffs.items(), lambda item: item[1].until)
        return Entry(policy.name, now, evictions, None, latest, brake.streak, brake.pause)


def _newer(entry: Entry, known: RunState) -> bool:
    stored, ours = entry.run, known.stored()
    return stored is not None and (
        stored.started != ours.started or sum(stored.spent.values()) > sum(ours.spent.values())
    )


def _describe(lost: list[Eviction]) -> str:
    if not lost:
        return ""
    more = f" (and {len(lost) - 1} more)" if len(lost) > 1 else ""
    return f"{lost[0]}{more} has not come back: {lost[0].detail}"
