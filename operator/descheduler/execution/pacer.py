"""Tells `pacing` how things stand for one run, and knows what is worth waiting for."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Set

from descheduler.execution import outcomes, pacing
from descheduler.execution.brakes import Brakes
from descheduler.execution.ports import Clock
from descheduler.execution.request import RunRequest
from descheduler.execution.state import RunState
from descheduler.execution.tracked import TrackedEviction
from descheduler.execution.tracker import Tracker


class Pacer:
    def __init__(
        self,
        request: RunRequest,
        state: RunState,
        tracker: Tracker,
        brakes: Brakes,
        clock: Clock,
    ) -> None:
        self._request, self._state, self._policy = request, state, state.id.policy
        self._tracker, self._brakes, self._clock = tracker, brakes, clock
        self._leaving: dict[str, TrackedEviction] = {}  # evicted, and perhaps not gone

    def situation(
        self,
        ceiling: int,
        queuing: Set[Hashable],
        occupying: Set[str] = frozenset(),
        without: TrackedEviction | None = None,
    ) -> pacing.Situation:
        now, state = self._clock.monotonic(), self._state
        groups = defaultdict[Hashable, list[pacing.InFlight]](list)
        for tracked in self._tracker:
            if tracked is not without:
                groups[tracked.run.policy].append(tracked.in_flight(now))
        return pacing.Situation(
            ceiling,
            state.proven,
            own=groups.pop(self._policy, []),
            others=groups,
            peers=len(self._request.peers()),
            queuing=queuing - {self._policy},
            occupying=occupying,
            confirmed=state.confirmed,
            halted=state.halted,
            missing=self._brakes.of(self._policy).missing,
            short={lost.record.workload for lost in self._tracker.missing if lost.holds},
            incident=self._brakes.incident,
            relapse=self._tracker.relapse(self._policy),
        )

    def note_eviction(self, tracked: TrackedEviction) -> None:
        self._leaving[tracked.record.uid] = tracked

    def leaving(self, patience: float | None = None) -> set[str]:
        """The UIDs of pods that this run evicted, that still hold their room, and that should
        cease to: within `patience` seconds of their eviction, or else their grace period."""
        now, found = self._clock.monotonic(), set()
        for uid, tracked in list(self._leaving.items()):
            old = self._tracker.old_pod(tracked)
            limit = patience or tracked.expected.grace_seconds + outcomes.TO_STOP
            stayed = old and tracked.settled and not tracked.record.made
            if old is None or old.state.finished or stayed:
                del self._leaving[uid]
            elif (not tracked.settled and old.live) or now - tracked.sent < limit:
                found.add(uid)
        return found

    def vacating(self) -> bool:
        """Whether room is about to come free, which may change what can be moved."""
        return bool(self.leaving(pacing.USUAL_GRACE))

    def awaited(self) -> list[TrackedEviction]:
        """The policy's evictions whose outcome is worth waiting for."""
        now = self._clock.monotonic()
        return [each for each in self._tracker.of(self._policy) if not self._can_leave(each, now)]

    def _can_leave(self, tracked: TrackedEviction, now: float) -> bool:
        if not tracked.holds and tracked.run != self._state.id:
            return True
        if not tracked.lingers(now):
            return False
        guided = tracked.move and (tracked.move.directed or tracked.move.steer)
        long = now - tracked.sent > pacing.USUAL_GRACE or not tracked.expected.at_risk
        return self._request.next_is_due() or (long and not guided)

    def only_lingering(self) -> bool:
        """Whether all that the run can be waiting for is slow, while its next one is due."""
        now, own = self._clock.monotonic(), self._tracker.of(self._policy)
        slow = all(each.lingers(now) for each in own) and not self.vacating()
        return slow and bool(own or self.leaving()) and self._request.next_is_due()

    def will_free(self, budgets: Iterable[Hashable]) -> bool:
        """Whether an eviction that is in flight, or just over, draws on one of these."""
        drawn = {budget for tracked in self._tracker for budget in tracked.budgets}
        return not drawn.isdisjoint(budgets) or self.just_freed(budgets)

    def just_freed(self, budgets: Iterable[Hashable]) -> bool:
        return any(map(self._tracker.just_freed, budgets))
