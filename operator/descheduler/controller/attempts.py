"""An eviction attempt as upstream's metrics and traces count it."""

from typing import NamedTuple

from descheduler.execution import events
from descheduler.execution.events import Result, RunEvent
from descheduler.planning.plan import Step


class EvictionAttempt(NamedTuple):
    namespace: str
    pod: str
    node: str
    step: Step
    result: str


def attempt_of(event: RunEvent) -> EvictionAttempt | None:
    """A dry run's moves count as successes."""
    match event:
        case events.Evicted(eviction=it) | events.WouldEvict(eviction=it):
            result = event.result if isinstance(event, events.Evicted) else Result.SUCCESS
            return EvictionAttempt(it.namespace, it.pod, it.node, it.step, result.value)
        case events.Refused(refusal=refusal):
            pod = refusal.pod
            return EvictionAttempt(
                pod.namespace, pod.name, pod.node, refusal.step, Result.ERROR.value
            )
    return None
