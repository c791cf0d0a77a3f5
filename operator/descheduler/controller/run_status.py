"""A run's record as the status of its DeschedulerRun. No I/O."""

from collections.abc import Iterable
from datetime import UTC, datetime

from descheduler.controller.run_record import RunRecord
from descheduler.controller.sizes import clip, size
from descheduler.execution.events import Outcome
from descheduler.policy import status
from descheduler.policy.history import RunStatus
from descheduler.policy.status import BAD_OUTCOMES, DROPPED, PLANNED, RunResult

MAX_RUN_BYTES = 768 * 1024  # half of what etcd takes by default
_FROM_RUN = status.Run.model_fields.keys() - {"evictions"}
_LAST = datetime.max.replace(tzinfo=UTC)
# Where not all fit, these come last, in this order.
_LEAST_TELLING = (Outcome.REMOVED.value, DROPPED)


def of_record(record: RunRecord) -> RunStatus:
    run = record.render().model_copy(update={"evictions": [], "name": None})
    room = MAX_RUN_BYTES - size(run.as_json()) - 2048
    entries = [*record.evictions.values(), *record.unmade.values()]
    listed = fitting(sorted(entries, key=_priority), room)
    begun = record.outcomes.total()
    unlisted = begun - sum(entry.outcome not in (PLANNED, DROPPED) for entry in listed)
    return RunStatus(
        **{name: value for name, value in run if name in _FROM_RUN},
        evictions=sorted(listed, key=lambda entry: entry.time or _LAST),
        policy_uid=record.id.policy.uid,
        planned=begun + len(record.unmade),
        bad_outcomes=sum(record.outcomes[outcome] for outcome in BAD_OUTCOMES),
        unlisted=unlisted if unlisted > 0 else None,
    )


def _priority(entry: status.Eviction) -> int:
    if entry.outcome in _LEAST_TELLING:
        return 2 + _LEAST_TELLING.index(entry.outcome)
    return int(entry.outcome not in BAD_OUTCOMES)


def fitting(entries: Iterable[status.Eviction], room: int) -> list[status.Eviction]:
    """The first of them, as many as fit in that many bytes."""
    taken = []
    for entry in entries:
        if (room := room - size(entry.as_json()) - 2) < 0:
            break
        taken.append(entry)
    return taken


def lapsed(plan: RunStatus, result: RunResult, why: str, now: float) -> RunStatus:
    """A plan that waited, and will not be carried out."""
    return plan.model_copy(
        update={
            "result": result,
            "message": clip(why),
            "completion_time": status.moment(now),
            "evictions": [e.model_copy(update={"outcome": DROPPED}) for e in plan.evictions],
        }
    )


def may_go_on(run: RunStatus) -> bool:
    """Whether a new leader may add to it, and so must know what it lists."""
    return is_open(run) or run.result in (RunResult.INTERRUPTED, RunResult.FAILED)


def is_open(run: RunStatus) -> bool:
    """Whether it speaks of something as still to come."""
    open_ended = any(entry.outcome in (PLANNED, Outcome.IN_FLIGHT) for entry in run.evictions)
    return open_ended or run.result == RunResult.RUNNING or Outcome.IN_FLIGHT in run.outcomes
