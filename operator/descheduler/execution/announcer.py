"""Tells people what was done: a log line, Events, and the run's observer."""

import logging
from collections.abc import Iterable

from descheduler.execution.history import Pause
from descheduler.execution.report import Eviction, Result
from descheduler.execution.request import Run
from descheduler.kube.cache import Cache
from descheduler.kube.events import Events, Reference, policy_ref
from descheduler.planning.plan import Move, Refusal
from descheduler.plugins.reasons import Reason

log = logging.getLogger("descheduler.execution")

_LIMITS = (Reason.TOTAL_LIMIT, Reason.NODE_LIMIT, Reason.NAMESPACE_LIMIT)


class Announcer:
    def __init__(self, events: Events, cache: Cache) -> None:
        self._events, self._cache = events, cache

    def evicted(self, run: Run, move: Move, result: Result, remark: str = "") -> None:
        verb = "Migrating" if result == Result.BACKGROUND else "Evicted"
        where = f" from {move.pod.node}" if move.pod.node else ""
        landing = f"; the replacement should land on {move.landing}" if move.landing else ""
        text = f"{move.pod}{where} ({move.step.strategy}): {move.why}{landing}{remark}"
        log.info("%s %s", "Would evict" if run.dry_run else verb, text, extra=_fields(run, move))
        if not run.dry_run:
            self._emit(run, move, move.step.strategy, f"{verb} {text}", warning=False)
        run.observer.requested(move, result)
        run.observer.changed()

    def refused(self, run: Run, move: Move, message: str) -> None:
        log.warning("Could not evict %s: %s", move.pod, message, extra=_fields(run, move))
        if run.policy.spec.eviction_failure_event_notification:
            self._emit(run, move, "EvictionFailed", f"Could not evict {move.pod}: {message}")
        run.observer.requested(move, Result.ERROR)

    def limited(self, run: Run, refusals: Iterable[Refusal]) -> None:
        if not run.policy.spec.eviction_failure_event_notification:
            return
        for refusal in refusals:
            if refusal.objection.reason in _LIMITS:
                pod = refusal.pod
                about = Reference("v1", "Pod", pod.namespace, pod.name, pod.uid)
                note = f"Could not evict {pod}: {refusal.objection.detail}"
                self._events.emit(about, "EvictionFailed", note, warning=True)

    def went_wrong(self, run: Run, eviction: Eviction) -> None:
        move, outcome = eviction.move, eviction.outcome.value
        fields = _fields(run, move) | {"outcome": outcome}
        log.warning("%s: %s: %s", outcome, move.pod, eviction.detail, extra=fields)
        self._emit(run, move, outcome, f"{move.pod}: {eviction.detail}")

    def paused(self, run: Run, pause: Pause) -> None:
        log.warning("Policy %s is paused: %s", run.name, pause.message, extra={"policy": run.name})
        if run.uid:
            self._events.emit(policy_ref(run.name, run.uid), "Paused", pause.message, warning=True)

    def _emit(self, run: Run, move: Move, reason: str, note: str, warning: bool = True) -> None:
        pod = move.pod
        subjects = [Reference("v1", "Pod", pod.namespace, pod.name, pod.uid)]
        if pod.shape.owners:
            top = pod.shape.owners[0]
            if (owner := self._cache.owner(top.uid)) and owner.parent:
                top = owner.parent
            subjects.append(Reference(top.api_version, top.kind, pod.namespace, top.name, top.uid))
        if run.uid:
            subjects.append(policy_ref(run.name, run.uid))
        for subject in subjects:
            self._events.emit(subject, reason, note, warning)


def _fields(run: Run, move: Move) -> dict[str, str]:
    return {
        "policy": run.name,
        "profile": move.step.profile,
        "strategy": move.step.strategy,
        "namespace": move.pod.namespace,
        "pod": move.pod.name,
        "node": move.pod.node,
        "reason": move.why,
    }
