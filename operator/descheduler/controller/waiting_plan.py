"""The one plan of a policy that waits for consent, as a DeschedulerRun.

Consent is `spec.approved` of that very object, and reaches only the pods that its status lists by
UID. Only the operator writes that status, and it never changes the plan of a run that waits.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable

from descheduler.controller import run_status
from descheduler.controller.history import describe
from descheduler.controller.run_objects import RunObjects
from descheduler.controller.run_record import RunRecord, new_name
from descheduler.controller.tasks import Complaint
from descheduler.errors import UserError
from descheduler.execution.events import PolicyId, RunId
from descheduler.execution.ports import Clock
from descheduler.policy import status
from descheduler.policy.history import Metadata, RunObject, RunSpec, RunStatus
from descheduler.policy.status import RunResult

log = logging.getLogger(__name__)

_POLL = 2
_POLL_BYTES_PER_SECOND = 100_000


class WaitingPlan:
    def __init__(
        self,
        policy: PolicyId,
        run: RunObject | None,
        objects: RunObjects,
        clock: Clock,
        changed: Callable[[RunObject | None], None],
    ) -> None:
        """`run` is the one that an earlier leader left waiting."""
        self._policy, self._objects, self._clock, self._changed = policy, objects, clock, changed
        self._complaint = Complaint(log, f"Policy {policy.name}: cannot follow its waiting plan")
        self._set(run)

    def _set(self, run: RunObject | None) -> None:
        self._run = run
        self._changed(run)

    @property
    def approved(self) -> bool:
        return bool(self._run and self._run.spec.approved)

    @property
    def unapproved(self) -> status.PendingApproval | None:
        """As the policy's status shows it."""
        run = self._run
        if not run or not run.status or not run.status.expiry_time or run.spec.approved:
            return None
        return status.PendingApproval(
            run=run.metadata.name, evictions=run.status.planned, expiry_time=run.status.expiry_time
        )

    async def follow(self, generation: int) -> float:
        """Learns of consent, or lets the plan lapse. Returns in how long to look again."""
        if not (run := self._run):
            return float("inf")
        try:
            await self._follow(run, generation)
        except UserError as error:
            self._complaint.set(describe(error))
            self._set_approved(False)
        return _POLL + self._objects.size_of(run.metadata.name) / _POLL_BYTES_PER_SECOND

    async def _follow(self, run: RunObject, generation: int) -> None:
        assert run.status
        expiry = run.status.expiry_time
        if run.status.generation != generation:
            await self._lapse(RunResult.SUPERSEDED, "its policy was changed")
        elif not expiry or expiry.timestamp() <= self._clock.now():
            await self._lapse(RunResult.EXPIRED, "it was not approved and begun in time")
        elif (spec := await self._objects.spec_of(run)) is None:
            log.info("Policy %s: run %s was deleted", self._policy.name, run.metadata.name)
            self._set(None)
        else:
            self._set_approved(spec.approved)

    def _set_approved(self, approved: bool) -> None:
        if self._run:
            spec = RunSpec(policy=self._policy.name, approved=approved)
            self._run = self._run.model_copy(update={"spec": spec})

    async def _lapse(self, result: RunResult, why: str, approved: bool | None = None) -> bool:
        run = self._run
        assert run
        assert run.status
        lapsed = run_status.lapsed(run.status, result, why, self._clock.now())
        if not await self._objects.put_if(run, approved, lapsed) and approved is not None:
            return False
        log.info("Policy %s: run %s is %s: %s", self._policy.name, run.metadata.name, result, why)
        self._set(None)
        return True

    async def replace(self, plan: RunStatus | None) -> str:
        """Makes `plan` the one that waits. Returns its run's name, unless that is no news."""
        if (old := self._run) and old.status:
            if plan and _moves(old.status.evictions) == _moves(plan.evictions):
                return ""
            why = "a newer plan took its place" if plan else "its evictions are no longer needed"
            if not await self._lapse(RunResult.SUPERSEDED, why, approved=False):
                await self._follow(old, old.status.generation)
                if self._run:
                    return ""  # It has just been approved, and so comes first.
        if plan is None:
            return ""
        name = new_name(self._policy.name, self._clock.now())
        try:
            uid = await self._objects.put(name, self._policy.name, plan)
        except BaseException:
            self._objects.discard(name)  # Nobody would heed consent to it.
            raise
        spec = RunSpec(policy=self._policy.name)
        self._set(RunObject(metadata=Metadata(name=name, uid=uid), spec=spec, status=plan))
        return name

    async def claim(self, id: RunId, head: status.Run) -> RunRecord | None:
        """Uses the consent up, and gives the record of the run that carries the plan out."""
        run = self._run
        assert run
        assert run.status
        fields = {"name": run.metadata.name, "result": RunResult.RUNNING}
        record = RunRecord(id, head.model_copy(update=fields))
        record.add(run.status.evictions)
        try:
            claimed = await self._objects.put_if(run, True, run_status.of_record(record))
        except UserError as error:
            self._complaint.set(describe(error))
            claimed = False
        if not claimed:
            await asyncio.sleep(_POLL)  # The consent was withdrawn, or cannot be confirmed yet.
            return None
        log.info("Policy %s: run %s was approved", self._policy.name, run.metadata.name)
        self._set(None)
        return record


def _moves(evictions: Iterable[status.Eviction]) -> set[object]:
    """What a person consents to. A predicted landing can vary without the plan being another."""
    return {(each.uid, each.strategy, each.downtime) for each in evictions}
