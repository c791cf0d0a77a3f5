"""Past and planned evictions, read from as much of the history as the user may see."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from descheduler.cli.kinds import kind_named
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError
from descheduler.kube.history import each
from descheduler.policy.history import (
    NOT_INSTALLED,
    RUNS,
    Report,
    ReportedEviction,
    ReportObject,
    RunObject,
    RunStatus,
    reports_path,
)
from descheduler.policy.status import DROPPED, PLANNED, RunResult
from descheduler.text import plural

_LONG_AGO = datetime.fromtimestamp(0, UTC)


class WorkloadName(NamedTuple):
    """A workload as it is named on a command line."""

    kind: str  # in lower case; "" for any
    name: str

    @classmethod
    def parse(cls, text: str) -> "WorkloadName":
        """Takes NAME, deploy/NAME, deployments.apps/NAME or, for any other owner, Kind/NAME."""
        prefix, _, name = text.rpartition("/")
        return cls(kind_named(prefix.rpartition("/")[2]), name)

    def matches(self, workload: str | None) -> bool:
        """`workload` is NAMESPACE/KIND/NAME."""
        other = self.parse(workload or "")
        return self.name == other.name and self.kind in ("", other.kind)


@dataclass
class Past:
    evictions: list[ReportedEviction] = field(default_factory=list)  # the oldest first
    planned: list[ReportedEviction] = field(default_factory=list)
    dropped: list[ReportedEviction] = field(default_factory=list)
    report: Report = field(default_factory=Report)  # of the namespace, if one was named
    notices: list[str] = field(default_factory=list)


async def read(api: Api, namespace: str | None) -> Past:
    """Someone who may not list runs gets a namespace's report: by default, their context's."""
    past = Past()
    if namespace is not None and not re.fullmatch("[a-z0-9][-a-z0-9]{0,62}", namespace):
        raise UserError(f"{namespace!r} is not a namespace's name")
    denied = await _add_runs(api, past, namespace)
    if denied and not namespace:
        namespace = api.namespace or "default"
        past.notices.append(f"you may not list DeschedulerRuns, so this is namespace {namespace}")
    if namespace:
        await _add_report(api, past, namespace, only_source=denied)
    past.evictions.sort(key=lambda eviction: eviction.time or _LONG_AGO)
    return past


async def _add_runs(api: Api, past: Past, namespace: str | None) -> bool:
    """Returns whether that is forbidden."""
    try:
        async for run in each(api, RUNS, RunObject):
            if run.status:
                _add_run(past, run, run.status, namespace)
    except ApiError as error:
        if error.status == 404:
            raise UserError(NOT_INSTALLED) from None
        if error.status != 403:
            raise
        return True
    return False


def _add_run(past: Past, run: RunObject, status: RunStatus, namespace: str | None) -> None:
    name = run.metadata.name
    lists = {PLANNED: past.planned, DROPPED: past.dropped}
    for entry in status.evictions:
        if namespace in (None, entry.namespace):
            found = ReportedEviction.of(entry, run.spec.policy, name)
            lists.get(entry.outcome or "", past.evictions).append(found)
    if status.unlisted:
        past.notices.append(f"run {name} also evicted {plural(status.unlisted, 'pod')} not listed")
    if status.result == RunResult.AWAITING_APPROVAL and not run.spec.approved:
        past.notices.append(f"run {name} is awaiting approval")


async def _add_report(api: Api, past: Past, namespace: str, only_source: bool) -> None:
    try:
        async for found in each(api, reports_path(namespace), ReportObject):
            past.report = found.report
    except ApiError as error:
        if error.status == 404:
            raise UserError(NOT_INSTALLED) from None
        if only_source or error.status != 403:
            raise
    report = past.report
    # A report has a dry run's plan, and may have what did not fit in a very large run.
    for known, more in ((past.evictions, report.evictions), (past.planned, report.planned)):
        seen = {(entry.uid, entry.run) for entry in known}
        known += [entry for entry in more if (entry.uid, entry.run) not in seen]
    if only_source and report.total_evicted > len(report.evictions):
        shown = len(report.evictions)
        past.notices.append(f"only the latest {shown} of {report.total_evicted} evictions are kept")
    if report.total_planned > len(past.planned):
        shown = len(past.planned)
        past.notices.append(f"only {shown} of {report.total_planned} planned evictions are listed")
