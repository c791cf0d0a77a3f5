"""Ready, Reconciling and Stalled, settled in one place and in the form that kstatus reads."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from descheduler.controller.state import Ending, PolicyState
from descheduler.controller.summary import BAD, clip, moment, stamp
from descheduler.policy import status, timing

RUN_REQUEST = "descheduler.io/run-requested-at"


class Health(Enum):
    READY = auto()
    RECONCILING = auto()  # the operator is retrying, and may well get there by itself
    STALLED = auto()  # somebody should look


class Verdict(NamedTuple):
    health: Health
    reason: str
    message: str


def judge(state: PolicyState, obstacle: str, now: float) -> Verdict:
    """`obstacle` says why the cluster cannot be seen at present, if it cannot."""
    policy, run = state.revision.policy, state.last_run
    if not policy:
        return Verdict(Health.STALLED, "InvalidPolicy", state.revision.problem)
    if policy.spec.suspend:
        return Verdict(Health.READY, "Suspended", "spec.suspend is true, so nothing is evicted.")
    if pause := state.history.paused(now):
        return Verdict(
            Health.STALLED,
            "Paused",
            f"{pause.message.rstrip('.')}. Paused until {stamp(pause.until)}; "
            f"to resume sooner, edit the policy or change its annotation {RUN_REQUEST}.",
        )
    if obstacle:
        return Verdict(Health.RECONCILING, "ClusterUnreadable", obstacle)
    if run and run.generation == state.revision.generation:
        return _judge_run(run)
    if not timing.window_open(policy.spec, now):
        return Verdict(Health.READY, "Scheduled", "Waiting for a window to open.")
    return Verdict(Health.READY, "Scheduled", "Waiting for the next run.")


def _judge_run(run: status.Run) -> Verdict:
    if run.result == Ending.FAILED:
        return Verdict(Health.RECONCILING, "RunFailed", run.message or "")
    for result in run.strategies:
        if result.error:
            return Verdict(Health.STALLED, "PluginFailed", f"{result.strategy}: {result.error}")
    sentences = [run.summary, run.message]
    if run.evictions and (worst := run.evictions[0]).outcome in BAD:
        sentences.append(f"{worst.outcome}: {worst.namespace}/{worst.pod}: {worst.message}")
    message = " ".join(f"{text.rstrip('.')}." for text in sentences if text)
    return Verdict(Health.READY, f"Run{run.result}".replace("RunRunning", "Running"), message)


def conditions(
    verdict: Verdict, generation: int, previous: Sequence[status.Condition], now: float
) -> list[status.Condition]:
    since = {(old.type, old.status): old.last_transition_time for old in previous}
    result = []
    for health in Health:
        name, holds = health.name.title(), health == verdict.health
        result.append(
            status.Condition(
                type=name,
                status=str(holds),
                reason=verdict.reason,
                message=clip(verdict.message, 2048) if holds or health == Health.READY else "",
                last_transition_time=since.get((name, str(holds)), moment(now)),
                observed_generation=generation,
            )
        )
    return result
