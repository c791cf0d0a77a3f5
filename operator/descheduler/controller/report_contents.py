"""What each namespace is told: its evictions, what is planned there, and why pods stay. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.controller import entries
from descheduler.controller.sizes import clip, shrink
from descheduler.execution.events import Outcome
from descheduler.planning.plan import Refusal
from descheduler.policy.history import Report, ReportedEviction, Staying
from descheduler.policy.status import Eviction, Stored, moment
from descheduler.privacy import for_namespace

MOVES, CLEANUPS, PLANNED, STAYING = 100, 50, 100, 100  # the most entries in one report
_POD_NAMES = 50

S = TypeVar("S", bound=Stored)
Finding = ReportedEviction | Staying  # a planned eviction, or pods that stay


class FindingSource(NamedTuple):
    """Where a list of findings comes from. Each replaces only its own."""

    policy: str
    kind: str


DRY_RUN, WAITING, REFUSALS = "dry run", "waiting plan", "refusals"


class ReportContents:
    def __init__(self) -> None:
        self.changed: set[str] = set()  # namespaces whose report is out of date
        self._evictions: dict[str, dict[str, ReportedEviction]] = defaultdict(dict)
        self._totals: Counter[str] = Counter()
        # Up to this time, an eviction that a stored report lacks was counted and then cut.
        self._cut_until: dict[str, datetime] = {}
        self._findings: dict[FindingSource, dict[str, list[Finding]]] = {}  # by namespace

    def restore(self, stored: dict[str, Report]) -> None:
        """Adds what was stored to what has happened since, which is newer."""
        known = set(self._findings)
        for namespace, report in stored.items():
            self._totals[namespace] += report.total_evicted
            if report.update_time and report.total_evicted > len(report.evictions):
                self._cut_until[namespace] = report.update_time
            older = {entries.key(entry): entry for entry in reversed(report.evictions)}
            self._evictions[namespace] = older | self._evictions[namespace]
            found: list[tuple[str, Finding]] = [(REFUSALS, each) for each in report.staying]
            found += [(WAITING if each.run else DRY_RUN, each) for each in report.planned]
            for kind, entry in found:
                if (source := FindingSource(entry.policy, kind)) not in known:
                    self._findings.setdefault(source, {}).setdefault(namespace, []).append(entry)
                else:
                    self.changed.add(namespace)

    def add_eviction(self, entry: ReportedEviction) -> None:
        """A pod counts once, however often a new leader hears of it, and not if it was Kept."""
        own, key = self._evictions[entry.namespace], entries.key(entry)
        if known := own.get(key):
            entry = entry.model_copy(update={"run": entry.run or known.run})
            self._totals[entry.namespace] -= known.outcome != Outcome.KEPT
        own[key] = entry
        self._totals[entry.namespace] += entry.outcome != Outcome.KEPT
        self.changed.add(entry.namespace)
        if len(own) % (2 * (MOVES + CLEANUPS)) == 0:
            in_flight = {k: e for k, e in own.items() if e.outcome == Outcome.IN_FLIGHT}
            self._evictions[entry.namespace] = _latest(own) | in_flight

    def catch_up(self, evictions: Iterable[ReportedEviction]) -> None:
        """Takes what a run's record has, and its leader had not yet written here as it went."""
        for entry in evictions:
            known = self._evictions[entry.namespace].get(entries.key(entry))
            missed = not known and _time(entry) > self._cut_until.get(entry.namespace, moment(0))
            if missed or (known and known.outcome == Outcome.IN_FLIGHT != entry.outcome):
                self.add_eviction(entry)

    def set_planned(
        self, source: FindingSource, run: str | None, planned: Iterable[Eviction]
    ) -> None:
        by_namespace: dict[str, list[Finding]] = defaultdict(list)
        for entry in planned:
            by_namespace[entry.namespace].append(ReportedEviction.of(entry, source.policy, run))
        self._replace(source, by_namespace)

    def set_staying(self, policy: str, refusals: Iterable[Refusal], snapshot: Snapshot) -> None:
        groups: dict[tuple[Workload, str, str], list[Refusal]] = defaultdict(list)
        for refusal in refusals:
            workload = snapshot.workload(refusal.pod)
            groups[workload, refusal.step.strategy, refusal.objection.reason].append(refusal)
        by_namespace: dict[str, list[Finding]] = defaultdict(list)
        for (workload, _, _), group in sorted(groups.items(), key=lambda item: item[0]):
            by_namespace[workload.namespace].append(_staying(policy, workload, group))
        self._replace(FindingSource(policy, REFUSALS), by_namespace)

    def clear_findings(self, stale: Container[str]) -> None:
        """Forgets what these policies planned and refused. Their evictions stay."""
        for source in [source for source in self._findings if source.policy in stale]:
            self.changed.update(self._findings.pop(source))

    @property
    def policies(self) -> set[str]:
        return {source.policy for source in self._findings}

    def expire(self, before: float) -> None:
        for namespace, own in self._evictions.items():
            for key in [key for key, entry in own.items() if _time(entry) < moment(before)]:
                del own[key]
                self.changed.add(namespace)

    def forget(self, namespace: str) -> None:
        """Its report is gone, and would start from nothing."""
        self._evictions.pop(namespace, None)
        self._totals.pop(namespace, None)
        for by_namespace in self._findings.values():
            by_namespace.pop(namespace, None)

    def render(
        self, namespace: str, namespaces: Container[str], limit: int, now: float
    ) -> dict[str, Any] | None:
        """The report as JSON data of at most `limit` bytes, or None if there is nothing to say."""
        found = [entry for each in self._findings.values() for entry in each.get(namespace, ())]
        planned = [entry for entry in found if isinstance(entry, ReportedEviction)]
        staying = [entry for entry in found if isinstance(entry, Staying)]
        # Protections are as the policy wants them, so any other refusal is the likelier surprise.
        staying.sort(key=lambda entry: entry.reason in ("Protected", "OutOfScope"))
        evictions = list(reversed(_latest(self._evictions.get(namespace, {})).values()))
        if not (evictions or found):
            return None

        def private(entries: list[S]) -> list[S]:
            return [_private(entry, namespace, namespaces) for entry in entries]

        data = Report(
            update_time=moment(now),
            total_evicted=self._totals[namespace],
            total_planned=len(planned),
            total_staying=sum(entry.count for entry in staying),
            evictions=private(evictions),
            planned=private(planned[:PLANNED]),
            staying=private(staying[:STAYING]),
        ).as_json()
        shrink(data, limit, [data["evictions"], data["planned"], data["staying"]])
        return data

    def _replace(self, source: FindingSource, new: dict[str, list[Finding]]) -> None:
        old = self._findings.get(source, {})
        for namespace in old.keys() | new.keys():
            if _gist(old.get(namespace, [])) != _gist(new.get(namespace, [])):
                self.changed.add(namespace)
        self._findings[source] = new


def _gist(found: list[Finding]) -> set[object]:
    """What is worth a write. Ages and loads in the messages differ at every run."""
    return {
        (entry.uid, entry.strategy, entry.run)
        if isinstance(entry, ReportedEviction)
        else (
            entry.strategy,
            entry.reason,
            entry.count,
            *entry.pods,
            re.sub(r"\d+\S*", "", entry.message),
        )
        for entry in found
    }


def _time(entry: Eviction) -> datetime:
    return entry.time or moment(0)


def _latest(evictions: dict[str, ReportedEviction]) -> dict[str, ReportedEviction]:
    """The oldest first. Cleanups are bounded apart, so that thousands crowd out no move."""
    ordered = sorted(evictions.items(), key=lambda item: _time(item[1]))
    cleanups = [key for key, entry in ordered if entry.outcome == Outcome.REMOVED]
    moves = [key for key, entry in ordered if entry.outcome != Outcome.REMOVED]
    kept = {*cleanups[-CLEANUPS:], *moves[-MOVES:]}
    return {key: entry for key, entry in ordered if key in kept}


def _staying(policy: str, workload: Workload, group: list[Refusal]) -> Staying:
    group.sort(key=lambda refusal: refusal.pod.name)
    first = group[0]
    return Staying(
        policy=policy,
        strategy=first.step.strategy,
        workload=clip(str(workload)),
        count=len(group),
        pods=[refusal.pod.name for refusal in group[:_POD_NAMES]],
        why=clip(first.why),
        reason=first.objection.reason.value,
        message=clip(first.objection.detail),
        remedy=clip(first.objection.remedy) or None,
    )


def _private(entry: S, namespace: str, namespaces: Container[str]) -> S:
    texts = {field: getattr(entry, field, None) for field in ("why", "message", "remedy")}
    return entry.model_copy(
        update={f: for_namespace(text, namespace, namespaces) for f, text in texts.items() if text}
    )
