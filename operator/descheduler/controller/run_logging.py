"""The log line and the Event with which a run ends."""

import logging

from descheduler.controller.run_record import RunEnded, RunRecord
from descheduler.execution.events import RunEvent
from descheduler.kube.events import Events, policy_ref
from descheduler.policy.status import PLANNED, RunResult

log = logging.getLogger(__name__)


class RunLogger:
    def __init__(self, events: Events) -> None:
        self._events = events

    def on_event(self, event: RunEvent, record: RunRecord) -> None:
        if not isinstance(event, RunEnded):
            return
        policy, run = event.run.policy, record.render()
        for notice in run.notices:
            log.warning("Policy %s: %s", policy.name, notice)
        for step in record.steps:
            if step.error:
                log.error("Policy %s: %s failed: %s", policy.name, step.step.strategy, step.error)
        if log.isEnabledFor(logging.DEBUG):
            for refusal in record.refusals or ():
                detail = refusal.objection.detail
                log.debug("Policy %s: kept %s: %s", policy.name, refusal.pod, detail)
        failed = event.result == RunResult.FAILED
        note = f"{run.result}: {run.message}. {run.summary}" if run.message else run.summary
        fields = {"policy": policy.name, "result": run.result, "evicted": run.evicted}
        level = logging.ERROR if failed else logging.INFO
        log.log(level, "Policy %s: %s", policy.name, note, extra=fields)
        if policy.uid and (failed or record.evicted or record.outcomes[PLANNED]):
            about = policy_ref(policy.name, policy.uid)
            self._events.emit(about, f"Run{run.result}", note, warning=failed)
