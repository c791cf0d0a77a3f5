"""A policy's state to its stored status and back."""

import json
import logging
from heapq import nlargest
from typing import Any

from pydantic import ValidationError

from descheduler.cluster.snapshot import Workload
from descheduler.controller import summary
from descheduler.controller.conditions import conditions, judge
from descheduler.controller.state import Ending, PolicyState, Revision, Trigger
from descheduler.controller.summary import clip, moment
from descheduler.execution import history
from descheduler.execution.report import Outcome
from descheduler.policy import status
from descheduler.policy.status import PolicyStatus

log = logging.getLogger(__name__)

MAX_BYTES = 60 * 1024
BACKOFFS = 200


def render(state: PolicyState, obstacle: str, previous: PolicyStatus, now: float) -> PolicyStatus:
    policy, generation = state.revision.policy, state.revision.generation
    # The next leader takes this time for a new run's, so a retry of the last one is left out.
    due = state.next_time(now, ignoring=(Trigger.RESUME, Trigger.NODE_CHANGE))
    pause = state.history.paused(now)
    backoffs = nlargest(BACKOFFS, state.history.backoffs.items(), key=lambda item: item[1].until)
    return PolicyStatus(
        observed_generation=generation,
        conditions=conditions(judge(state, obstacle, now), generation, previous.conditions, now),
        cadence=clip(policy.spec.cadence) if policy else None,
        total_evicted=state.total_evicted,
        next_run_time=moment(due) if due else None,
        last_run=state.last_run,
        last_handled_run_request=state.handled_request,
        notices=summary.notices(policy.notices if policy else ()),
        backoffs=[
            status.Backoff(
                **workload._asdict(),
                failures=backoff.failures,
                until=moment(backoff.until),
                outcome=backoff.outcome.value,
            )
            for workload, backoff in backoffs
        ],
        consecutive_bad_outcomes=state.history.streak or None,
        pause=status.Pause(
            until=moment(pause.until),
            outcome=pause.outcome.value,
            message=clip(pause.message, 1024),
        )
        if pause
        else None,
    )


def encode(current: PolicyStatus) -> dict[str, Any]:
    """The status as JSON data that fits MAX_BYTES. What the next leader needs is cut last."""
    data = current.model_dump(mode="json", exclude_none=True)
    run = data.get("lastRun", {})
    samples = [data["notices"], *(run.get(key, []) for key in ("evictions", "notices"))]
    samples += [group["examples"] for group in run.get("refusals", ())]
    for lists in (samples, [run.get("strategies", [])], [data["backoffs"]]):
        while any(lists) and _size(data) > MAX_BYTES:
            longest = max(lists, key=_size)
            del longest[len(longest) * 3 // 4 :]
    return data


def _size(data: object) -> int:
    """The most that it can take: the API server writes <, > and & as six-byte escapes."""
    text = json.dumps(data)
    return len(text) + 5 * sum(map(text.count, "<>&"))


def decode(data: object, name: str) -> PolicyStatus:
    """Leaves out a field that does not parse, as after an edit by hand, and keeps the others."""
    fields = data if isinstance(data, dict) else {}
    try:
        return PolicyStatus.model_validate(fields)
    except ValidationError as error:
        broken = {str(problem["loc"][0]) for problem in error.errors()}
        log.warning("Policy %s: dropping unreadable status: %s", name, ", ".join(sorted(broken)))
        return PolicyStatus.model_validate({k: v for k, v in fields.items() if k not in broken})


def restore(
    name: str, uid: str, revision: Revision, saved: PolicyStatus, now: float
) -> PolicyState:
    state = PolicyState(
        name,
        uid,
        Revision(saved.observed_generation),
        _history(saved),
        total_evicted=saved.total_evicted or 0,
        last_run=saved.last_run,
        handled_request=saved.last_handled_run_request,
    )
    if saved.observed_generation == revision.generation:
        due = saved.next_run_time
        state.take_over(revision, due.timestamp() if due else None, now)
    else:
        state.edit(revision, now)
    if (run := state.last_run) and run.result == Ending.RUNNING:
        ending = {"result": Ending.INTERRUPTED, "message": "the operator that ran it went away"}
        # With no completionTime it stays plain that its count may be short.
        state.last_run = run.model_copy(update=ending)
    return state


def _history(saved: PolicyStatus) -> history.History:
    pause = saved.pause
    return history.History(
        backoffs={
            Workload(b.namespace, b.kind, b.name): history.Backoff(
                b.until.timestamp(), b.failures, _outcome(b.outcome)
            )
            for b in saved.backoffs
        },
        streak=saved.consecutive_bad_outcomes or 0,
        pause=history.Pause(pause.until.timestamp(), _outcome(pause.outcome), pause.message)
        if pause
        else None,
    )


def _outcome(word: str) -> Outcome:
    """A later release may have stored a bad outcome that this one does not know."""
    return Outcome(word) if word in summary.BAD else Outcome.NOT_READY
