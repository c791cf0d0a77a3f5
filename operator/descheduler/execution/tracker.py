"""Follows every eviction of the process in the cache, and reports what becomes of it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.execution import outcomes, replicas
from descheduler.execution.activity import NodeActivity
from descheduler.execution.events import (
    Begun,
    Evicted,
    Landed,
    Listener,
    Outcome,
    PolicyId,
    Result,
    Retracted,
    RunId,
    Settled,
)
from descheduler.execution.outcomes import Seen, Settlement
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.signal import Signal
from descheduler.execution.tracked import Manner, Stage, StoredEviction, TrackedEviction
from descheduler.planning.plan import Move

MISSING_SECONDS = 86400  # the longest that a replacement that never came holds its policy
PROBATION_SECONDS = 120  # a replacement that fails this soon after it came has not come at all
RELAPSE_SECONDS = 30  # how long it may be unready meanwhile
BUDGET_LAG = 10  # seconds for a PodDisruptionBudget's status to show a recovery
COUNT_SECONDS = 2  # between two counts of an owner's pods, which cost a pass over the cluster


class Tracker:
    def __init__(self, cluster: ClusterView, clock: Clock, changes: Signal, emit: Listener) -> None:
        self._cluster, self._clock, self._changes, self._emit = cluster, clock, changes, emit
        # These are by the old pod's UID, oldest first.
        self._open: dict[str, TrackedEviction] = {}
        self._missing: dict[str, TrackedEviction] = {}  # settled, but the pod is still lost
        self._on_probation: dict[str, TrackedEviction] = {}  # its replacement came, a moment ago
        self._counted: dict[str, float] = {}
        self._by_owner: dict[str, list[TrackedEviction]] = {}
        self._freed: dict[Hashable, float] = {}  # when each budget last got a pod back
        self.activity = NodeActivity(clock)

    def __iter__(self) -> Iterator[TrackedEviction]:
        return iter(self._open.values())

    def __len__(self) -> int:
        return len(self._open)

    def get(self, uid: str) -> TrackedEviction | None:
        return self._open.get(uid)

    def of(self, policy: PolicyId) -> list[TrackedEviction]:
        return [tracked for tracked in self if tracked.run.policy == policy]

    @property
    def missing(self) -> list[TrackedEviction]:
        return list(self._missing.values())

    def relapse(self, policy: PolicyId) -> str:
        """Names a replacement that was available a moment ago and is not now, if there is one."""
        for tracked in self._on_probation.values():
            if tracked.relapsed is not None and tracked.holds and tracked.run.policy == policy:
                return f"the replacement of {tracked.record} is no longer Ready"
        return ""

    def just_freed(self, budget: Hashable) -> bool:
        """Whether its status may not yet show that an eviction is over."""
        return budget in self._freed and self._clock.monotonic() - self._freed[budget] < BUDGET_LAG

    def old_pod(self, tracked: TrackedEviction) -> Pod | None:
        pod = self._cluster.pod(tracked.key)
        return pod if pod and pod.uid == tracked.record.uid else None

    def snapshot(self, without: TrackedEviction | None = None) -> Snapshot:
        """The cluster, with every pod in flight shown as leaving even where it does not say so."""
        snapshot = self._cluster.snapshot()
        pods = (self.old_pod(tracked) for tracked in self if tracked is not without)
        staying = [pod for pod in pods if pod and not pod.state.terminating]
        return snapshot.with_pods(map(_terminating, staying), drop=staying) if staying else snapshot

    # What the process does

    def add(self, tracked: TrackedEviction) -> None:
        """From now on it counts against budgets, though nothing has been sent."""
        self._open[tracked.record.uid] = tracked
        if owner := tracked.expected.owner:
            self._by_owner.setdefault(owner.uid, []).append(tracked)

    @contextmanager
    def asking(self, tracked: TrackedEviction) -> Iterator[None]:
        """Surrounds a write, whose effects can be seen before its answer comes."""
        tracked.listening = tracked.asking = True
        try:
            yield
        finally:
            tracked.asking = False

    def revise(self, tracked: TrackedEviction, move: Move) -> None:
        """The landing is to be judged against this newer prediction."""
        tracked.move, tracked.checked = move, self._clock.monotonic()
        tracked.record = structs.replace(tracked.record, predicted=move.landing)

    def detached(self, tracked: TrackedEviction) -> None:
        self._begin(tracked, Manner.DETACHED)
        self._review(tracked)

    def evicted(self, tracked: TrackedEviction, result: Result, remark: str = "") -> None:
        if tracked.settled:
            return
        self._begin(tracked, Manner.MIGRATING if result == Result.BACKGROUND else Manner.EVICTED)
        tracked.record = structs.replace(tracked.record, made=True)
        self._emit(Evicted(tracked.run, tracked.record, result, remark))
        self._review(tracked)

    def give_up(self, tracked: TrackedEviction, why: str) -> None:
        """The pod was not evicted, and will not be."""
        if tracked.manner == Manner.UNSENT:
            tracked.stage = Stage.SETTLED
            self._open.pop(tracked.record.uid, None)
            self._forget(tracked)
        elif tracked.manner == Manner.DETACHED and not tracked.settled:
            self._settle(tracked, Settlement(Outcome.KEPT, why))

    def release(self, policy: PolicyId) -> None:
        """Somebody has looked, so nothing that the policy has evicted so far holds it up."""
        for tracked in self._all():
            if tracked.run.policy == policy:
                tracked.holds = False
        self._changes.notify()

    def adopt(self, policy: PolicyId, evictions: Sequence[StoredEviction]) -> None:
        """Follows on where another process left off."""
        for stored in evictions:
            if any(stored.record.uid == known.record.uid for known in self._all()):
                continue
            age = min(max(self._clock.now() - stored.record.time, 0), MISSING_SECONDS)
            tracked = TrackedEviction(
                RunId(policy, stored.run_started),
                stored.record,
                stored.expected,
                checked=self._clock.monotonic() - age,
                sent=self._clock.monotonic() - age,
                budgets=(stored.record.workload,),
                manner=stored.manner,
                holds=stored.holds,
                listening=True,
            )
            self.add(tracked)
            self._catch_up(tracked)

    def _catch_up(self, tracked: TrackedEviction) -> None:
        record, old = tracked.record, self.old_pod(tracked)
        if record.outcome != Outcome.IN_FLIGHT:
            tracked.stage = Stage.SETTLED
            self._missing[record.uid] = self._open.pop(record.uid)
        elif old and old.live and tracked.manner in (Manner.UNSENT, Manner.DETACHED):
            self.give_up(tracked, "the process that was replacing it went away")
            return
        elif not record.made:  # the request went out, and the process went away before it said so
            sent = tracked.sent
            self.evicted(tracked, Result.SUCCESS, "; by a process that went away")
            tracked.sent = sent
        if old is None:
            grace = tracked.expected.grace_seconds
            tracked.cleared = tracked.bound = min(tracked.sent + grace, self._clock.monotonic())
        tracked.bounced = bool(record.detail)
        if owner := tracked.expected.owner:
            taken = {t.replacement.uid for t in self._by_owner.get(owner.uid, ()) if t.replacement}
            pods = replicas.owned_by(self._cluster.snapshot(), owner)
            found = [pod for pod in pods if pod.uid not in taken and tracked.claims(pod)]
            siblings = tracked.expected.recent_siblings
            tracked.replacement = replicas.likeliest_replacement(found, record, siblings)
        self._review(tracked)

    def _begin(self, tracked: TrackedEviction, manner: Manner) -> None:
        first = tracked.manner == Manner.UNSENT
        tracked.manner, tracked.sent = manner, self._clock.monotonic()
        if first:
            for other in self.of(tracked.run.policy):
                other.overtaken += tracked.expected.at_risk and other is not tracked
            self._emit(Begun(tracked.run, tracked.record))

    # What the cluster does

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        if (pod := new or old) is None:
            return
        ours = self._open.get(pod.uid)
        if ours is None and pod.shape.owners:
            ours = self._see_replacement(self._by_owner.get(pod.shape.owners[0].uid, ()), old, new)
        if ours:
            self._review(ours)
        else:
            self.activity.see_pod(old, new)

    def _see_replacement(
        self, siblings: Sequence[TrackedEviction], old: Pod | None, new: Pod | None
    ) -> TrackedEviction | None:
        if old is None:
            # Those in flight come first: a pod that is long missing must not take theirs.
            wanting = (tracked for tracked in siblings if new and tracked.claims(new))
            if found := min(wanting, key=lambda tracked: tracked.settled, default=None):
                found.replacement = new
            return found
        for tracked in siblings:
            if tracked.replacement and tracked.replacement.uid == old.uid:
                tracked.replacement = new
                if new is None or new.state.terminating:
                    self._lose_replacement(tracked)
                return tracked
        return None

    def _lose_replacement(self, tracked: TrackedEviction) -> None:
        tracked.replacement, tracked.bound = None, None
        if tracked.cleared is not None:
            tracked.cleared = self._clock.monotonic()

    def tick(self) -> None:
        """Deadlines pass with no event."""
        now = self._clock.monotonic()
        due = (
            tracked
            for tracked in self._on_probation.values()
            if tracked.relapsed is not None or now - tracked.ended > PROBATION_SECONDS
        )
        for tracked in [*self, *self._missing.values(), *due]:
            self._review(tracked, changed=False)
        self._freed = {budget: at for budget, at in self._freed.items() if self.just_freed(budget)}

    def _all(self) -> list[TrackedEviction]:
        return [*self, *self._missing.values(), *self._on_probation.values()]

    def _review(self, tracked: TrackedEviction, changed: bool = True) -> None:
        if tracked.manner == Manner.UNSENT or tracked.asking or not self._cluster.fresh:
            return
        now, was_available = self._clock.monotonic(), tracked.available
        tracked.available = self._is_available(tracked)
        if tracked.record.uid in self._missing:
            self._review_missing(tracked, now)
        elif tracked.record.uid in self._on_probation:
            self._review_probation(tracked, now)
        elif not tracked.settled:
            reference = tracked.expected.owner
            owner = self._cluster.owner(reference.uid) if reference else None
            seen = Seen(self.old_pod(tracked), owner, lambda: self._owed(tracked))
            self._advance(tracked, seen, now)
            if ending := self._ending(tracked, seen, now):
                self._settle(tracked, ending)
        if changed or tracked.available != was_available:
            tracked.changes.notify()
            self._changes.notify()

    def _review_missing(self, tracked: TrackedEviction, now: float) -> None:
        new = tracked.replacement
        if new and new.state.finished:
            tracked.replacement = None  # its owner may try again
        expired = now - tracked.sent >= MISSING_SECONDS
        if tracked.available or expired or not (tracked.replacement or self._owed(tracked)):
            del self._missing[tracked.record.uid]
            self._forget(tracked)

    def _review_probation(self, tracked: TrackedEviction, now: float) -> None:
        uid, new = tracked.record.uid, tracked.replacement
        if new and not tracked.available:
            tracked.relapsed = now if tracked.relapsed is None else tracked.relapsed
            if now - tracked.relapsed > RELAPSE_SECONDS:
                detail = f"its replacement {new.name} on {new.node} did not stay Ready"
                tracked.record = structs.replace(tracked.record, detail=detail)
                self._missing[uid] = self._on_probation.pop(uid)
            return
        tracked.relapsed = None
        if new is None or now - tracked.ended > PROBATION_SECONDS:
            del self._on_probation[uid]
            self._forget(tracked)

    def _advance(self, tracked: TrackedEviction, seen: Seen, now: float) -> None:
        old, new, detached = seen.old, tracked.replacement, tracked.manner == Manner.DETACHED
        stuck = now - tracked.sent > tracked.expected.grace_seconds + outcomes.TO_STOP
        gone = old is None or old.state.finished
        if old and EVICTION_IN_PROGRESS in old.shape.annotations:
            tracked.migration_seen = True
        if tracked.cleared is None and (gone or detached or (stuck and tracked.placed)):
            tracked.cleared = now
        if old and old.live and not detached:
            tracked.stage = Stage.REQUESTED
        elif new is None:
            tracked.stage = Stage.TERMINATING
        else:
            tracked.stage = Stage.BOUND if new.node else Stage.CREATED
        uncreated = new is None and gone and seen.owner
        behind = replicas.lower_ordinal(self._cluster, seen.owner, tracked.key) if uncreated else ""
        if tracked.behind and not behind:
            tracked.cleared = now
        tracked.behind = behind
        if new and new.node:
            tracked.bound = now if tracked.bound is None else tracked.bound
            if not tracked.record.landed:
                self._land(tracked, new)

    def _land(self, tracked: TrackedEviction, new: Pod) -> None:
        """A bounce counts from the moment of binding, so that no further pod follows it."""
        record, node, since = tracked.record, self._cluster.node(new.node), tracked.checked
        raced = (
            self.activity.filled_since(record.predicted, since)
            or self.activity.vacated_since(new.node, since)
            or self._cluster.node(record.predicted) is None
        )
        unforeseen = node is not None and node.created > record.time
        miss = None if unforeseen else outcomes.judge_landing(tracked, new.node, raced)
        tracked.bounced = miss is not None
        tracked.record = structs.replace(
            record, replacement=new.name, landed=new.node, detail=miss[1] if miss else ""
        )
        kind = miss[0] if miss else None
        self._emit(Landed(tracked.run, tracked.record, tracked.move, kind, tracked.risk))

    def _ending(self, tracked: TrackedEviction, seen: Seen, now: float) -> Settlement | None:
        ending, bounce = outcomes.judge(tracked, seen, now), None
        if tracked.bounced:
            bounce = Settlement(Outcome.BOUNCED, tracked.record.detail)
        if tracked.manner != Manner.DETACHED:
            return bounce if bounce and ending == Settlement(Outcome.IMPROVED) else ending
        if not (seen.old and seen.old.live):
            return Settlement(Outcome.KEPT, "it ended before it could be evicted")
        if bounce or ending is None or ending.outcome == Outcome.IMPROVED:
            return bounce  # otherwise it is for replace first to evict the pod
        if ending.outcome == Outcome.REMOVED:
            return Settlement(Outcome.KEPT, "its ReplicaSet was scaled down or deleted meanwhile")
        return ending

    def _is_available(self, tracked: TrackedEviction) -> bool:
        new, wait = tracked.replacement, tracked.expected.min_ready_seconds
        if new is None or not new.state.ready:
            return bool(new and new.state.phase == "Succeeded")
        return not wait or new.ready_changed + wait <= self._clock.now()

    def _owed(self, tracked: TrackedEviction) -> bool:
        """Whether the owner may be short of a pod. One that we cannot read always may."""
        reference, now = tracked.expected.owner, self._clock.monotonic()
        if reference is None:
            return False
        owner = self._cluster.owner(reference.uid)
        if owner is None or owner.deleting:
            return owner is None and not tracked.expected.owner_seen
        counted = self._counted.get(tracked.record.uid, tracked.sent)
        if owner.replicas is None or now - counted < COUNT_SECONDS:
            return True  # nearly every replacement comes sooner
        self._counted[tracked.record.uid] = now
        return replicas.is_short(self.snapshot(), owner, reference, tracked.record.pod)

    def _settle(self, tracked: TrackedEviction, ending: Settlement) -> None:
        record = tracked.record
        if record.made and ending.outcome == Outcome.KEPT:
            record = structs.replace(record, made=False)
            self._emit(Retracted(tracked.run, record))
        name = tracked.replacement.name if tracked.replacement else record.replacement
        tracked.record = record = structs.replace(
            record, outcome=ending.outcome, detail=ending.detail, replacement=name
        )
        tracked.stage, tracked.ended = Stage.SETTLED, self._clock.monotonic()
        del self._open[record.uid]
        self._freed.update(dict.fromkeys(tracked.budgets, self._clock.monotonic()))
        lost = ending.outcome in (Outcome.STRANDED, Outcome.NOT_READY)
        if lost and record.made and tracked.expected.at_risk:
            # A StatefulSet that waits for a pod of its own says nothing about other workloads.
            tracked.holds &= not tracked.behind
            self._missing[record.uid] = tracked
        elif tracked.available and record.made and tracked.expected.at_risk:
            self._on_probation[record.uid] = tracked
        else:
            self._forget(tracked)
        tracked.changes.notify()
        self._changes.notify()
        self._emit(Settled(tracked.run, record))

    def _forget(self, tracked: TrackedEviction) -> None:
        self._counted.pop(tracked.record.uid, None)
        if (owner := tracked.expected.owner) and tracked in self._by_owner.get(owner.uid, ()):
            self._by_owner[owner.uid].remove(tracked)
            if not self._by_owner[owner.uid]:
                del self._by_owner[owner.uid]
        tracked.changes.notify()
        self._changes.notify()


def _terminating(pod: Pod) -> Pod:
    return structs.replace(pod, state=structs.replace(pod.state, terminating=True, ready=False))
