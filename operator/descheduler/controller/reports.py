"""Keeps a DeschedulerReport in each namespace that has something to be told, in the background."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from descheduler.controller import entries
from descheduler.controller.history import describe
from descheduler.controller.report_contents import DRY_RUN, WAITING, FindingSource, ReportContents
from descheduler.controller.run_record import RunEnded, RunInherited, RunRecord
from descheduler.controller.status_writer import JSON_PATCH
from descheduler.controller.tasks import Complaint, wait
from descheduler.errors import UserError
from descheduler.execution import events
from descheduler.execution.ports import Clock, ClusterView
from descheduler.kube.client import Api, ApiError
from descheduler.kube.history import each
from descheduler.policy.document import API_VERSION
from descheduler.policy.history import (
    REPORT_KIND,
    REPORT_NAME,
    REPORTS,
    ReportedEviction,
    ReportObject,
    RunObject,
    reports_path,
)
from descheduler.policy.status import RunResult

log = logging.getLogger(__name__)

MAX_REPORT_BYTES, MIN_REPORT_BYTES = 128 * 1024, 4 * 1024
MAX_TOTAL_BYTES = 32 * 2**20  # shared out evenly, where there are many reports
_BETWEEN_WRITES = 0.05
_WHILE_EVICTING = 30  # seconds between rounds of writes; the end of a run starts one at once
_RETRY = 15


class Reports:
    def __init__(
        self,
        api: Api,
        cluster: ClusterView,
        clock: Clock,
        leading: Callable[[], bool],
        retention: float,
    ) -> None:
        self._api, self._cluster, self._clock, self._leading = api, cluster, clock, leading
        self._retention = retention
        self._contents = ReportContents()
        self._existing: set[str] | None = None  # namespaces with a report; None until listed
        self._wake = asyncio.Event()
        self._complaint = Complaint(log, "Cannot keep the namespaces' reports")

    def on_event(self, event: events.RunEvent, record: RunRecord) -> None:
        policy = event.run.policy.name
        match event:
            case events.Evicted() | events.Settled():
                entry = entries.of_eviction(event.eviction)
                self._contents.add_eviction(ReportedEviction.of(entry, policy, record.name or None))
                if record.head.result != RunResult.RUNNING and not record.in_flight:
                    self._wake.set()
            case RunInherited() if not record.head.dry_run:
                run = record.name or None
                known = (ReportedEviction.of(e, policy, run) for e in record.evictions.values())
                self._contents.catch_up(known)
                self._wake.set()
            case RunEnded():
                if event.result == RunResult.COMPLETED:
                    self._set_findings(policy, record)
                self._wake.set()

    def _set_findings(self, policy: str, record: RunRecord) -> None:
        planned = record.evictions.values() if record.head.dry_run else ()
        self._contents.set_planned(FindingSource(policy, DRY_RUN), None, planned)
        with suppress(UserError):  # While the cache is being filled again, the old ones stand.
            self._contents.set_staying(policy, record.refusals or (), self._cluster.snapshot())

    def set_waiting(self, policy: str, run: RunObject | None) -> None:
        planned = run.status.evictions if run and run.status else ()
        name = run.metadata.name if run else None
        self._contents.set_planned(FindingSource(policy, WAITING), name, planned)
        self._wake.set()

    def wake(self) -> None:
        """A policy has stopped, so what it planned and refused no longer holds."""
        self._wake.set()

    async def loop(self, is_active: Callable[[str], bool]) -> None:
        while True:
            self._wake.clear()
            try:
                await self.load()
                self._contents.clear_findings(
                    {p for p in self._contents.policies if not is_active(p)}
                )
                self._contents.expire(max(self._clock.now() - self._retention, 0))
                await self._write_changed()
            except UserError as error:
                self._complaint.set(describe(error))
                await asyncio.sleep(_RETRY)
            except Exception as error:  # No fault in a report may stop the evictions.
                self._complaint.set(f"internal error: {error!r}", traceback=True)
                await asyncio.sleep(_RETRY)
            else:
                await wait(self._wake, _WHILE_EVICTING)

    async def flush(self) -> None:
        with suppress(UserError):  # The loop has said why, and the process is leaving.
            await self._write_changed()

    async def load(self) -> None:
        if self._existing is None:
            stored = {
                found.metadata.namespace: found.report
                async for found in each(self._api, REPORTS, ReportObject)
                if found.metadata.name == REPORT_NAME
            }
            self._contents.restore(stored)
            self._existing = set(stored)

    async def _write_changed(self) -> None:
        contents, existing = self._contents, self._existing
        if existing is None or not contents.changed:
            return
        namespaces = self._cluster.snapshot().namespaces
        share = MAX_TOTAL_BYTES // len(existing | contents.changed)
        limit = min(max(share, MIN_REPORT_BYTES), MAX_REPORT_BYTES)
        problem = ""
        for namespace in sorted(contents.changed):
            if not self._leading():
                return
            contents.changed.discard(namespace)
            report = contents.render(namespace, namespaces, limit, self._clock.now())
            if report is None or namespace not in namespaces:
                contents.forget(namespace)
                report = None
            try:
                await self._write(namespace, report, existing)
            except BaseException as error:
                contents.changed.add(namespace)
                # One namespace that refuses its report, as by a quota, must not hold up the rest.
                if not isinstance(error, ApiError):
                    raise
                problem = problem or describe(error)
            await asyncio.sleep(_BETWEEN_WRITES)
        self._complaint.set(problem)

    async def _write(self, namespace: str, report: Any, existing: set[str]) -> None:
        collection = reports_path(namespace)
        path, patch = (
            f"{collection}/{REPORT_NAME}",
            [{"op": "add", "path": "/report", "value": report}],
        )
        try:
            if report is None:
                await self._api.request("DELETE", path, retry=False)
                existing.discard(namespace)
            else:
                await self._api.request("PATCH", path, patch, content_type=JSON_PATCH, retry=False)
        except ApiError as error:
            if error.status != 404:
                raise
            existing.discard(namespace)
            if report is not None:
                head = {"apiVersion": API_VERSION, "kind": REPORT_KIND}
                body = head | {"metadata": {"name": REPORT_NAME}, "report": report}
                await self._api.request("POST", collection, body, retry=False)
                existing.add(namespace)
