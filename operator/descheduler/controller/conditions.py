"""Ready, Reconciling and Stalled, settled in one place and in the form that kstatus reads."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from descheduler.controller.sizes import clip
from descheduler.controller.status import PolicyState
from descheduler.policy import status, timing
from descheduler.policy.status import BAD_OUTCOMES, RunResult, moment, stamp
from descheduler.text import plural, shorten

RUN_REQUEST = "descheduler.io/run-requested-at"
_RESUME = f"edit the policy or change its annotation {RUN_REQUEST}"
_BRIEF = 200  # characters of a run's summary; `lastRun.summary` has the rest


class ConditionType(Enum):
    READY = auto()
    RECONCILING = auto()  # the operator is retrying, and may well get there by itself
    STALLED = auto()  # somebody should look


class TrueCondition(NamedTuple):
    """Exactly one of the three is true."""

    type: ConditionType
    reason: str
    message: str


def true_condition(state: PolicyState, cache_error: str, now: float) -> TrueCondition:
    """`cache_error` says why the cluster cannot be seen at present, if it cannot."""
    policy, run = state.revision.policy, state.last_run
    if run and run.generation != state.revision.generation:
        run = None
    if not policy:
        return TrueCondition(ConditionType.STALLED, "InvalidPolicy", state.revision.problem)
    if policy.spec.suspend:
        return _ready("Suspended", "spec.suspend is true, so nothing is evicted")
    if trouble := _braked(state, now) or _failing(run, cache_error):
        return trouble
    if waiting := state.waiting:
        return _ready(
            "AwaitingApproval",
            f"A plan of {plural(waiting.evictions, 'eviction')} awaits approval until "
            f"{stamp(waiting.expiry_time.timestamp())}: descheduler approve {waiting.run}",
            state.brake.incident,
        )
    if state.brake.incident:
        return _ready("Incident", "Optional moves are held", state.brake.incident)
    if run:
        return _of_run(run)
    if not timing.window_open(policy.spec, now):
        return _ready("Scheduled", "Waiting for a window to open")
    return _ready("Scheduled", "Waiting for the next run")


def _ready(reason: str, *sentences: str | None) -> TrueCondition:
    message = " ".join(f"{text.rstrip('.')}." for text in sentences if text)
    return TrueCondition(ConditionType.READY, reason, message)


def _braked(state: PolicyState, now: float) -> TrueCondition | None:
    if pause := state.pause(now):
        resume = f"Paused until {stamp(pause.until)}; to resume sooner, {_RESUME}."
        return TrueCondition(
            ConditionType.STALLED, "Paused", f"{pause.message.rstrip('.')}. {resume}"
        )
    if missing := state.brake.missing:
        resume = f"No pod is moved until it is available; to resume sooner, {_RESUME}."
        message = f"{missing.rstrip('.')}. {resume}"
        return TrueCondition(ConditionType.STALLED, "ReplacementMissing", message)
    return None


def _failing(run: status.Run | None, cache_error: str) -> TrueCondition | None:
    if cache_error:
        return TrueCondition(ConditionType.RECONCILING, "ClusterUnreadable", cache_error)
    if run and run.result == RunResult.FAILED:
        return TrueCondition(ConditionType.RECONCILING, "RunFailed", run.message or "")
    for result in run.strategies if run else ():
        if result.error:
            message = f"{result.strategy}: {result.error}"
            return TrueCondition(ConditionType.STALLED, "PluginFailed", message)
    return None


def _of_run(run: status.Run) -> TrueCondition:
    sentences = [shorten(run.summary, _BRIEF), run.message]
    if run.evictions and (worst := run.evictions[0]).outcome in BAD_OUTCOMES:
        sentences.append(f"{worst.outcome}: {worst.namespace}/{worst.pod}: {worst.message}")
    return _ready("Running" if run.result == RunResult.RUNNING else f"Run{run.result}", *sentences)


def conditions(
    current: TrueCondition, generation: int, previous: Sequence[status.Condition], now: float
) -> list[status.Condition]:
    since = {(old.type, old.status): old.last_transition_time for old in previous}
    result = []
    for each in ConditionType:
        name, holds = each.name.title(), each == current.type
        result.append(
            status.Condition(
                type=name,
                status=str(holds),
                reason=current.reason,
                message=clip(current.message, 2048) if holds or each == ConditionType.READY else "",
                last_transition_time=since.get((name, str(holds)), moment(now)),
                observed_generation=generation,
            )
        )
    return result
