"""Writes each run that evicts to a DeschedulerRun, in the background. Evicting never waits."""

import asyncio
import logging

from descheduler.controller import run_status, stored
from descheduler.controller.run_objects import RunObjects
from descheduler.controller.run_record import RunEnded, RunRecord
from descheduler.controller.tasks import Complaint, wait
from descheduler.errors import UserError
from descheduler.execution.events import PolicyId, RunEvent
from descheduler.execution.ports import Clock
from descheduler.kube.client import ApiError
from descheduler.policy.history import NOT_INSTALLED, RunObject
from descheduler.policy.status import RunResult

log = logging.getLogger(__name__)

BYTES_PER_SECOND = 20_000  # of rewriting one run, which bounds the load on etcd
_SHORTEST_WAIT = 2
_RETRY = 15
_BACKLOG = 100  # runs that are remembered while none can be written
_IDLE = 60


def describe(error: UserError) -> str:
    """What to do about a failure to read or write history."""
    if isinstance(error, ApiError) and error.status == 404:
        return NOT_INSTALLED
    if isinstance(error, ApiError) and error.status == 403:
        return f"{error}; upgrade the chart, or apply crds/ and deploy/operator.yaml"
    return str(error)


class History:
    def __init__(self, objects: RunObjects, clock: Clock) -> None:
        self._objects, self._clock = objects, clock
        self._loaded = False
        self._unclaimed: dict[str, RunObject] = {}  # what an earlier leader left unfinished
        self._waiting: dict[PolicyId, RunObject] = {}
        self._unwritten: dict[str, RunRecord] = {}
        self._written: dict[str, float] = {}  # when each run under way may be written again
        self._wake = asyncio.Event()
        self._complaint = Complaint(log, "Cannot keep the history")

    @property
    def problem(self) -> str:
        return self._complaint.text

    async def load(self) -> None:
        try:
            unfinished = await self._objects.load(run_status.may_go_on)
        except UserError as error:
            self._complaint.set(describe(error))
            return
        ours = {
            *self._unwritten,
            *self._written,
            *(r.metadata.name for r in self._waiting.values()),
        }
        self._unclaimed = {r.metadata.name: r for r in unfinished if r.metadata.name not in ours}
        self._loaded = True
        self._complaint.set("")

    def claim_unfinished(self, policy: PolicyId) -> list[RunObject]:
        """The runs that the policy's worker now answers for. Its latest plan goes on waiting."""
        runs = []
        for run in sorted(
            self._unclaimed.values(), key=lambda run: run.metadata.name, reverse=True
        ):
            if not run.status or run.status.policy_uid != policy.uid:
                continue
            if run.status.result != RunResult.AWAITING_APPROVAL:
                runs.append(self._unclaimed.pop(run.metadata.name))
            elif policy not in self._waiting:
                self._waiting[policy] = self._unclaimed.pop(run.metadata.name)
        return runs

    def waiting(self, policy: PolicyId) -> RunObject | None:
        return self._waiting.get(policy)

    def set_waiting(self, policy: PolicyId, run: RunObject | None) -> None:
        if run:
            self._waiting[policy] = run
        else:
            self._waiting.pop(policy, None)
        self._wake.set()

    def policy_deleted(self, policy: PolicyId) -> None:
        if run := self._waiting.pop(policy, None):
            self._unclaimed[run.metadata.name] = run
            self._wake.set()

    def on_event(self, event: RunEvent, record: RunRecord) -> None:
        if not record.name or not (record.outcomes.total() or record.head.name):
            return
        ended = record.head.result != RunResult.RUNNING
        prompt = isinstance(event, RunEnded) or (ended and not record.in_flight)
        if prompt:
            self._written.pop(record.name, None)
        if prompt or record.name not in self._unwritten:
            self._wake.set()
        self._unwritten[record.name] = record
        if len(self._unwritten) > _BACKLOG:
            del self._unwritten[next(iter(self._unwritten))]

    async def loop(self) -> None:
        while True:
            self._wake.clear()
            try:
                if not self._loaded:
                    await self.load()
                await self._write(self._clock.monotonic())
                if self._loaded:
                    await self._tidy()
                    self._complaint.set("")
            except UserError as error:
                self._complaint.set(describe(error))
            except Exception as error:  # No fault in the history may stop the evictions.
                self._complaint.set(f"internal error: {error!r}", traceback=True)
            if self.problem:
                await asyncio.sleep(_RETRY)
            else:
                await wait(self._wake, _SHORTEST_WAIT / 2 if self._unwritten else _IDLE)

    async def flush(self) -> None:
        try:
            await self._write(float("inf"))
        except UserError as error:
            self._complaint.set(describe(error))

    async def _write(self, now: float) -> None:
        for name, record in list(self._unwritten.items()):
            if self._written.get(name, 0) > now:
                continue
            version = record.version
            await self._objects.put(name, record.id.policy.name, run_status.of_record(record))
            if record.version == version:
                del self._unwritten[name]
            record.show_name()
            if record.head.result == RunResult.RUNNING or record.in_flight:
                pause = max(self._objects.size_of(name) / BYTES_PER_SECOND, _SHORTEST_WAIT)
                self._written[name] = self._clock.monotonic() + pause

    async def _tidy(self) -> None:
        """Closes the runs that no worker has claimed, and deletes old ones."""
        now = self._clock.now()
        for name, run in list(self._unclaimed.items()):
            assert run.status
            if not run_status.is_open(run.status):
                del self._unclaimed[name]
                continue
            if run.status.result == RunResult.AWAITING_APPROVAL:
                why = "its policy was deleted, or has a newer plan"
                status = run_status.lapsed(run.status, RunResult.SUPERSEDED, why, now)
            else:
                record = stored.record_of(
                    PolicyId(run.spec.policy, run.status.policy_uid), run.status
                )
                record.give_up(())
                record.drop_unmade()
                status = run_status.of_record(record)
            await self._objects.put_if(run, None, status)
            del self._unclaimed[name]
        waiting = (run.metadata.name for run in self._waiting.values())
        await self._objects.prune({*self._unwritten, *self._written, *waiting}, now)
