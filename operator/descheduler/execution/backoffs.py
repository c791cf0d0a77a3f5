"""What a policy remembers between runs, so that it does not repeat what went badly."""

from dataclasses import replace

from descheduler.cluster.snapshot import Workload
from descheduler.execution.events import Backoff, BrakeState, Outcome, Pause

FIRST_BACKOFF = 600
FIRST_PAUSE = 3600
LONGEST = 86400
FAILURES_TO_PAUSE = 3


def _doubled(first: int, times: int) -> int:
    return min(first << min(max(times, 0), 16), LONGEST)


def expire(brake: BrakeState, now: float) -> BrakeState:
    """A lapsed back-off is remembered for a day, so that the next one is longer.

    A time further off than the longest wait comes from a clock that has jumped, and is cut.
    """
    latest, pause = now + LONGEST, brake.pause
    backoffs = {
        workload: backoff if backoff.until <= latest else replace(backoff, until=latest)
        for workload, backoff in brake.backoffs.items()
        if now < backoff.until + LONGEST
    }
    if pause:
        pause = replace(pause, until=min(pause.until, latest)) if now < pause.until else None
    return replace(brake, backoffs=backoffs, pause=pause)


def back_off(brake: BrakeState, workload: Workload, outcome: Outcome, now: float) -> BrakeState:
    last = brake.backoffs.get(workload)
    if last and now < last.until:
        return brake  # replicas that were in flight together fail together
    failures = last.failures if last else 0
    backoff = Backoff(now + _doubled(FIRST_BACKOFF, failures), failures + 1, outcome)
    return replace(brake, backoffs={**brake.backoffs, workload: backoff})


def lengthen_streak(brake: BrakeState, outcome: Outcome, last: str, now: float) -> BrakeState:
    """`last` says which pod it was, and what went wrong."""
    if brake.pause and now < brake.pause.until:
        return brake
    streak = brake.streak + 1
    if streak < FAILURES_TO_PAUSE:
        return replace(brake, streak=streak)
    until = now + _doubled(FIRST_PAUSE, streak - FAILURES_TO_PAUSE)
    message = f"{streak} evictions in a row went badly. The last, of {last}"
    return replace(brake, streak=streak, pause=Pause(until, outcome, message))


def forgive(brake: BrakeState, workload: Workload, evicted_at: float) -> BrakeState:
    """After an eviction that went well. One that was made before a failure proves nothing."""
    backoff = brake.backoffs.get(workload)
    if brake.pause or (backoff and backoff.until > evicted_at) or not (backoff or brake.streak):
        return brake
    others = {other: each for other, each in brake.backoffs.items() if other != workload}
    return replace(brake, backoffs=others, streak=0)
