"""A policy's status to JSON and back, and the state that a new leader takes from it."""

import json
import logging
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from descheduler.cluster.snapshot import Workload
from descheduler.controller.run_record import RunRecord
from descheduler.controller.schedule import Schedule
from descheduler.controller.sizes import shrink
from descheduler.controller.status import PolicyState, Revision
from descheduler.execution import backoffs
from descheduler.execution.events import Backoff, BrakeState, Outcome, Pause, PolicyId, RunId
from descheduler.policy import status
from descheduler.policy.status import BAD_OUTCOMES, PolicyStatus, RunResult

log = logging.getLogger(__name__)

MAX_BYTES = 60 * 1024
FORMER_STATUS = "descheduler.io/former-status"


def encode(current: PolicyStatus) -> dict[str, Any]:
    """The status as JSON data that fits MAX_BYTES. What the next leader needs is cut last."""
    data = current.as_json()
    run = data.get("lastRun", {})
    samples = [data["notices"], *(run.get(key, []) for key in ("evictions", "notices"))]
    samples += [group["examples"] for group in run.get("refusals", ())]
    for lists in (samples, [run.get("strategies", [])], [data["backoffs"]]):
        shrink(data, MAX_BYTES, lists)
    return data


def of_policy(body: dict[str, Any]) -> PolicyStatus:
    """Where the chart had to make a policy anew, it hands the totals over in an annotation."""
    name, annotations = body["metadata"]["name"], body["metadata"].get("annotations") or {}
    saved = decode(body.get("status"), name)
    if saved.observed_generation < 0 and FORMER_STATUS in annotations:
        with suppress(ValueError, RecursionError):
            former = decode(json.loads(annotations[FORMER_STATUS]), name)
            return PolicyStatus(total_evicted=former.total_evicted, backoffs=former.backoffs)
    return saved


def decode(data: object, name: str) -> PolicyStatus:
    """Leaves out a field that does not parse, as after an edit by hand, and keeps the others."""
    fields = data if isinstance(data, dict) else {}
    try:
        return PolicyStatus.model_validate(fields)
    except ValidationError as error:
        broken = {str(problem["loc"][0]) for problem in error.errors()}
        log.warning("Policy %s: dropping unreadable status: %s", name, ", ".join(sorted(broken)))
        return PolicyStatus.model_validate({k: v for k, v in fields.items() if k not in broken})


def restore(id: PolicyId, saved: PolicyStatus, now: float) -> PolicyState:
    """The state as the last leader left it. Its revision has a generation, and no spec yet."""
    state = PolicyState(
        id,
        Revision(saved.observed_generation),
        Schedule(handled_request=saved.last_handled_run_request),
        _brake(saved, now),
        total_evicted=saved.total_evicted or 0,
    )
    if run := saved.last_run:
        state.open(record_of(id, run))
        if run.result == RunResult.COMPLETED and run.completion_time:
            state.last_success = _between(0, run.completion_time, now)
    return state


def record_of(policy: PolicyId, run: status.Run, name: str = "") -> RunRecord:
    """Of a run that another process stored, and so is not running."""
    record = RunRecord(RunId(policy, max(int(run.start_time.timestamp()), 0)), run, name)
    record.interrupt()
    return record


def _between(earliest: float, time: datetime, latest: float) -> float:
    """A stored time may come from a wrong clock or an edit by hand."""
    return min(max(earliest, time.timestamp()), latest)


def _brake(saved: PolicyStatus, now: float) -> BrakeState:
    def until(time: datetime) -> float:
        return _between(0, time, now + backoffs.LONGEST)

    pause = saved.pause
    return BrakeState(
        backoffs={
            Workload(b.namespace, b.kind, b.name): Backoff(
                until(b.until), max(b.failures, 0), _outcome(b.outcome)
            )
            for b in saved.backoffs
        },
        streak=max(saved.consecutive_bad_outcomes or 0, 0),
        pause=Pause(until(pause.until), _outcome(pause.outcome), pause.message) if pause else None,
    )


def _outcome(word: str) -> Outcome:
    """A later release may have stored a bad outcome that this one does not know."""
    return Outcome(word) if word in BAD_OUTCOMES else Outcome.NOT_READY
