"""What became of one evicted pod and its replacement. It is told the time and what was seen."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY, Pod
from descheduler.execution.report import Outcome
from descheduler.planning.plan import Intent, Move
from descheduler.text import span

# How long each thing may take, in seconds.
TO_TAKE_EFFECT = 45  # the API server gives up on a request well within this
TO_MIGRATE = 600
TO_STOP = 120  # beyond its grace period; a finalizer or a dead node can hold a pod for ever
TO_BE_OFFERED = 30  # by an owner that may owe no replacement, such as a Job
TO_BE_CREATED = 120
TO_BE_PLACED = 60
TO_BE_PROVISIONED = 600  # where checks are off, so that an autoscaler can add a node
TO_START = 600
TO_START_AT_MOST = 3600
CRASHES = 4


class Manner(Enum):
    EVICTED = auto()
    MIGRATING = auto()  # KubeVirt moves the VM, and the pod ends afterwards
    DETACHED = auto()  # it stays until its replacement is Ready


class Verdict(NamedTuple):
    outcome: Outcome
    detail: str = ""


@dataclass(eq=False)
class Trail:
    move: Move
    sent: float
    manner: Manner = Manner.EVICTED
    replacement: Pod | None = None
    leaving: bool = False  # the old pod was seen on its way out
    _migrating: bool = False
    _since: float | None = None  # when the old pod ceased to be in its replacement's way
    _bound: float | None = None

    @property
    def placed(self) -> bool:
        return bool(self.replacement and self.replacement.node)

    @property
    def unschedulable(self) -> bool:
        conditions = self.replacement.state.conditions if self.replacement else ()
        return any(c.type == "PodScheduled" and c.status == "False" for c in conditions)

    def claims(self, newborn: Pod) -> bool:
        """Whether a pod that has just appeared is this one's replacement."""
        old, owners = self.move.pod, newborn.shape.owners
        if self.replacement or not (owners and old.shape.owners):
            return False
        named = owners[0].kind != "StatefulSet" or newborn.name == old.name
        return named and owners[0].uid == old.shape.owners[0].uid

    def lose_replacement(self, now: float) -> None:
        self.replacement, self._bound = None, None
        self._since = None if self._since is None else now

    def judge(self, now: float, old: Pod | None, owed: Callable[[], bool | None]) -> Verdict | None:
        """None while it is too early to say. `owed` says whether the owner is short of a pod."""
        gone = old is None or old.state.finished
        self.leaving = gone or bool(old and old.state.terminating)
        if old and not self.leaving and self.manner != Manner.DETACHED:
            return self._staying(now, old)
        overdue = now - self.sent > self.move.pod.shape.spec.grace_seconds + TO_STOP
        if self._since is None and (gone or overdue or self.manner == Manner.DETACHED):
            self._since = now
        waited = 0 if self._since is None else now - self._since
        if self.replacement is None:
            return self._unborn(waited, owed)
        if not self.replacement.node:
            return self._unplaced(waited)
        self._bound = now if self._bound is None else self._bound
        # A volume or a lock that the old pod holds can keep the new one from starting.
        return self._starting(self.replacement, min(waited, now - self._bound))

    def _staying(self, now: float, old: Pod) -> Verdict | None:
        if self.manner == Manner.EVICTED:
            late = now - self.sent > TO_TAKE_EFFECT
            return Verdict(Outcome.KEPT, "the request did not take effect") if late else None
        annotations = old.shape.annotations
        was, self._migrating = self._migrating, EVICTION_IN_PROGRESS in annotations
        if REQUEST_EVICT_ONLY not in annotations or (was and not self._migrating):
            return Verdict(Outcome.KEPT, "its migration was called off")
        if now - self.sent > TO_MIGRATE:
            return Verdict(Outcome.KEPT, f"it had not migrated after {span(TO_MIGRATE)}")
        return None

    def _unborn(self, waited: float, owed: Callable[[], bool | None]) -> Verdict | None:
        owners = self.move.pod.shape.owners
        if owners and owners[0].kind == "StatefulSet" and not waited:
            return None
        due = owed()
        if due is False or (due is None and waited > TO_BE_OFFERED):
            return Verdict(Outcome.REMOVED)
        if waited > TO_BE_CREATED:
            return Verdict(
                Outcome.STRANDED,
                f"no replacement was created in {span(TO_BE_CREATED)}; a quota or an admission "
                f"rule may refuse it, which the Events of {owners[0].kind} {owners[0].name} show",
            )
        return None

    def _unplaced(self, waited: float) -> Verdict | None:
        limit = TO_BE_PLACED if self.move.landing else TO_BE_PROVISIONED
        if waited <= limit:
            return None
        if not self.move.landing:
            cause = "nodeFit lets it go unchecked, and no room appeared"
        elif self.unschedulable:
            cause = (
                f"{self.move.landing} was predicted, so another pod took the room, or the "
                "scheduler has a filter or an extender that is not modelled"
            )
        else:
            cause = f"scheduler {self.move.pod.shape.spec.scheduler} may not be running"
        return Verdict(Outcome.STRANDED, f"its replacement found no node in {span(limit)}; {cause}")

    def _starting(self, new: Pod, waited: float) -> Verdict | None:
        if new.state.ready or new.state.phase == "Succeeded":
            return Verdict(Outcome.IMPROVED)
        if new.state.finished and new.shape.owners[0].kind == "Job":
            return Verdict(Outcome.REMOVED)  # a Job's pods end as they please
        if new.state.finished:
            problem = f"failed ({new.state.reason or 'no reason given'})"
        elif any(container.restarts >= CRASHES for container in new.state.containers):
            problem = "keeps crashing"
        elif waited > (limit := _time_to_start(self.move.pod)):
            waits = [c.reason for c in new.state.containers if c.state == "waiting" and c.reason]
            problem = f"was not Ready after {span(limit)}" + (f" ({waits[0]})" if waits else "")
        else:
            return None
        return Verdict(Outcome.NOT_READY, f"its replacement {new.name} on {new.node} {problem}")


def _time_to_start(old: Pod) -> float:
    """A pod that was slow to start once gets twice as long."""
    times = dict(zip((c.type for c in old.state.conditions), old.transitions, strict=False))
    took = times.get("Ready", 0) - old.started if old.state.ready and old.started else 0
    return min(max(TO_START, 2 * took), TO_START_AT_MOST)


def bounce(move: Move, landed: str) -> str:
    """What is wrong with a landing and the likely cause, or "" if it serves the goal."""
    returned = landed == move.pod.node
    if move.intent != Intent.MOVE or (landed in move.acceptable if move.landing else not returned):
        return ""
    if not move.landing:
        return f"its replacement returned to {landed}; nodeFit lets it go unchecked"
    scheduler = move.pod.shape.spec.scheduler
    if landed in move.winners:
        cause = "the scheduler rated that node as highly, or did not look at the others"
    elif move.presumed:
        cause = (
            f"{move.step.strategy} presumed that {scheduler} scores with {move.presumed}, which it "
            "does not seem to; describe it in spec.scheduler, or turn on steering"
        )
    else:
        cause = (
            f"{scheduler} probably scores nodes differently from what the policy says; "
            "describe it in spec.scheduler"
        )
    went = "returned to" if returned else "landed on"
    return f"its replacement {went} {landed} where {move.landing} was predicted: {cause}"
