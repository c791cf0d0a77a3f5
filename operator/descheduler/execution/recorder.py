"""Tells people what was done, in the log and in Kubernetes Events."""

import logging
from collections.abc import Container

from descheduler.execution.events import (
    BrakeChanged,
    BrakeState,
    CommandSettled,
    Event,
    Evicted,
    Eviction,
    Finished,
    Outcome,
    Planned,
    PolicyId,
    Refused,
    Result,
    Settled,
    WouldEvict,
)
from descheduler.kube.events import Events, Reference, policy_ref
from descheduler.planning.plan import Intent, Refusal
from descheduler.plugins.reasons import Reason
from descheduler.privacy import for_namespace

log = logging.getLogger("descheduler.execution")

_LIMITS = (Reason.TOTAL_LIMIT, Reason.NODE_LIMIT, Reason.NAMESPACE_LIMIT)


class EventRecorder:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._namespaces: Container[str] = ()
        self._brakes: dict[PolicyId, BrakeState] = {}

    def on_event(self, event: Event) -> None:
        match event:
            case Planned():
                self._planned(event)
            case WouldEvict():
                self._would_evict(event)
            case Evicted():
                self._evicted(event)
            case Settled():
                self._settled(event)
            case Refused(run=run, refusal=refusal):
                detail = refusal.objection.detail
                fields = {"policy": run.policy.name, "namespace": refusal.pod.namespace}
                fields |= {"pod": refusal.pod.name, "strategy": refusal.step.strategy}
                log.warning("Could not evict %s: %s", refusal.pod, detail, extra=fields)
            case CommandSettled():
                self._command_settled(event)
            case BrakeChanged():
                self._brake_changed(event)

    def on_failure(self, event: Refused | Finished) -> None:
        """For a policy that has evictionFailureEventNotification."""
        if isinstance(event, Refused):
            self._failed(event.refusal, event.run.policy)
            return
        for refusal in event.refusals:
            if refusal.objection.reason in _LIMITS:
                self._failed(refusal)

    def _failed(self, refusal: Refusal, policy: PolicyId | None = None) -> None:
        pod = refusal.pod
        note = f"Could not evict {pod}: {refusal.objection.detail}"
        subjects = [Reference("v1", "Pod", pod.namespace, pod.name, pod.uid)]
        self._post(subjects + (_policy(policy) if policy else []), "EvictionFailed", note, True)

    def _planned(self, event: Planned) -> None:
        self._namespaces, policy = event.namespaces, event.run.policy.name
        for report in event.plan.steps:
            if report.traceback:
                strategy, fields = report.step.strategy, {"policy": policy}
                log.error(
                    "Policy %s: %s raised: %s", policy, strategy, report.traceback, extra=fields
                )

    def _would_evict(self, event: WouldEvict) -> None:
        policy, eviction = event.run.policy, event.eviction
        log.info("Would evict %s", _describe(eviction), extra=_fields(policy, eviction))
        # A dry run from a file may be somebody's experiment, and so writes nothing at all.
        if policy.uid:
            note = f"A dry run of the policy {policy.name} would evict {_describe(eviction)}"
            self._post(_subjects(eviction)[-1:], "WouldEvict", note)

    def _evicted(self, event: Evicted) -> None:
        policy, eviction = event.run.policy, event.eviction
        verb = "Migrating" if event.result == Result.BACKGROUND else "Evicted"
        note = f"{verb} {_describe(eviction)}{event.remark}"
        log.info("%s", note, extra=_fields(policy, eviction))
        self._post(_subjects(eviction) + _policy(policy), eviction.step.strategy, note)

    def _settled(self, event: Settled) -> None:
        policy, eviction = event.run.policy, event.eviction
        outcome = eviction.outcome.value
        fields = _fields(policy, eviction) | {"outcome": outcome, "actualNode": eviction.landed}
        if eviction.detail:
            log.warning("%s: %s: %s", outcome, eviction, eviction.detail, extra=fields)
            note = f"{eviction}: {eviction.detail}"
            self._post(_subjects(eviction) + _policy(policy), outcome, note, warning=True)
        elif eviction.outcome == Outcome.IMPROVED:
            where = f"{eviction.replacement} on {eviction.landed}"
            log.info("%s: %s was replaced by %s", outcome, eviction, where, extra=fields)
        else:
            owed = "needs no" if eviction.intent == Intent.CLEANUP else "was owed no"
            log.info("%s: %s %s replacement", outcome, eviction, owed, extra=fields)

    def _command_settled(self, event: CommandSettled) -> None:
        command, policy = event.command, event.run.policy
        pods = ", ".join(str(each.pod) for each in command.reservations)
        if event.failure:
            aim = f"empty {command.empties}" if command.empties else f"make room for {pods}"
            reason, note = "GoalMissed", f"Could not {aim}: {event.failure}"
        elif command.empties:
            reason, note = "NodeEmptied", f"Emptied {command.empties}"
        else:
            reason, note = "RoomMade", f"Made room for {pods}"
        level = logging.WARNING if event.failure else logging.INFO
        log.log(level, "%s", note, extra={"policy": policy.name})
        self._post(_policy(policy), reason, note, warning=bool(event.failure))

    def _brake_changed(self, event: BrakeChanged) -> None:
        policy, brake = event.policy, event.brake
        before = self._brakes.pop(policy, BrakeState())
        if brake.pause or brake.missing or brake.incident:
            self._brakes[policy] = brake
        for reason, verb, was, now in (
            ("Paused", "is paused", before.pause, brake.pause and brake.pause.message),
            ("ReplacementMissing", "holds its evictions", before.missing, brake.missing),
            ("Incident", "sees an incident", before.incident, brake.incident),
        ):
            if now and not was:
                fields = {"policy": policy.name}
                log.warning("Policy %s %s: %s", policy.name, verb, now, extra=fields)
                self._post(_policy(policy), reason, now, warning=True)

    def _post(
        self, subjects: list[Reference], reason: str, note: str, warning: bool = False
    ) -> None:
        for subject in subjects:
            namespace = subject.namespace
            shown = for_namespace(note, namespace, self._namespaces) if namespace else note
            self._events.emit(subject, reason, shown, warning)


def _describe(eviction: Eviction) -> str:
    where = f" from {eviction.node}" if eviction.node else ""
    verb = "is directed to" if eviction.directed else "should land on"
    landing = f"; the replacement {verb} {eviction.predicted}" if eviction.predicted else ""
    return f"{eviction}{where} ({eviction.step.strategy}): {eviction.why}{landing}"


def _subjects(eviction: Eviction) -> list[Reference]:
    """The pod, and then its workload if it has one."""
    namespace = eviction.namespace
    subjects = [Reference("v1", "Pod", namespace, eviction.pod, eviction.uid)]
    if top := eviction.top_owner:
        subjects.append(Reference(top.api_version, top.kind, namespace, top.name, top.uid))
    return subjects


def _policy(policy: PolicyId) -> list[Reference]:
    return [policy_ref(policy.name, policy.uid)] if policy.uid else []


def _fields(policy: PolicyId, eviction: Eviction) -> dict[str, str]:
    return {
        "policy": policy.name,
        "profile": eviction.step.profile,
        "strategy": eviction.step.strategy,
        "namespace": eviction.namespace,
        "pod": eviction.pod,
        "workload": f"{eviction.workload.kind}/{eviction.workload.name}",
        "node": eviction.node,
        "reason": eviction.why,
    }
