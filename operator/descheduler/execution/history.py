"""What a policy remembers between runs, so that it does not repeat what went badly."""

from dataclasses import dataclass, field

from descheduler.cluster.snapshot import Workload
from descheduler.execution.report import Eviction, Outcome

FIRST_BACKOFF = 600
FIRST_PAUSE = 3600
LONGEST = 86400
FAILURES_TO_PAUSE = 3


def _doubled(first: int, times: int) -> int:
    return min(first << min(times, 16), LONGEST)


@dataclass(frozen=True)
class Backoff:
    until: float
    failures: int
    outcome: Outcome


@dataclass(frozen=True)
class Pause:
    until: float
    outcome: Outcome
    message: str  # names the likely cause


@dataclass
class History:
    """Keep one for each policy and hand it to every run, which changes it in place."""

    backoffs: dict[Workload, Backoff] = field(default_factory=dict)
    streak: int = 0  # bad outcomes in a row
    pause: Pause | None = None

    def paused(self, now: float) -> Pause | None:
        return self.pause if self.pause and now < self.pause.until else None

    def resume(self) -> None:
        """Lifts the pause, as when the policy was edited. Workloads stay backed off."""
        self.streak, self.pause = 0, None

    def expire(self, now: float) -> None:
        """A lapsed back-off is remembered for a day, so that the next one is longer."""
        self.backoffs = {w: b for w, b in self.backoffs.items() if now < b.until + LONGEST}
        self.pause = self.paused(now)

    def record(self, eviction: Eviction, now: float) -> None:
        if eviction.outcome.bad:
            self._back_off(eviction, now)
            # A pod that was broken before says nothing about the policy by staying broken.
            if eviction.outcome != Outcome.NOT_READY or eviction.move.pod.state.ready:
                self._lengthen_streak(eviction, now)
        elif eviction.outcome == Outcome.IMPROVED and not self.paused(now):
            backoff = self.backoffs.get(eviction.move.workload)
            if backoff is None or backoff.until <= eviction.time:
                self.backoffs.pop(eviction.move.workload, None)
                self.streak = 0

    def _back_off(self, eviction: Eviction, now: float) -> None:
        last = self.backoffs.get(eviction.move.workload)
        if last and now < last.until:
            return  # replicas that were in flight together fail together
        failures = last.failures if last else 0
        until = now + _doubled(FIRST_BACKOFF, failures)
        self.backoffs[eviction.move.workload] = Backoff(until, failures + 1, eviction.outcome)

    def _lengthen_streak(self, eviction: Eviction, now: float) -> None:
        if self.paused(now):
            return
        self.streak += 1
        if self.streak >= FAILURES_TO_PAUSE:
            self.pause = Pause(
                now + _doubled(FIRST_PAUSE, self.streak - FAILURES_TO_PAUSE),
                eviction.outcome,
                f"{self.streak} evictions in a row went badly. "
                f"The last, of {eviction.move.pod}: {eviction.detail}",
            )
