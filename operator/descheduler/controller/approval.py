"""Makes a run so that the evictions which need consent wait for it, and no others do."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from descheduler.cluster.snapshot import Snapshot
from descheduler.controller import entries, run_status
from descheduler.controller.history import describe
from descheduler.controller.run_record import PlanHeld, RunRecord
from descheduler.controller.schedule import Trigger
from descheduler.controller.waiting_plan import WaitingPlan
from descheduler.errors import UserError
from descheduler.execution.events import Finished, RunEvent
from descheduler.execution.executor import Executor
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.request import ApprovedMove, RunRequest
from descheduler.kube.events import Events, Reference, policy_ref
from descheduler.planning.plan import Command, Move, Plan
from descheduler.policy import status
from descheduler.policy.approval import needing_approval
from descheduler.policy.history import RunStatus
from descheduler.policy.status import PLANNED, RunResult, moment
from descheduler.privacy import for_namespace
from descheduler.text import listed, plural

log = logging.getLogger(__name__)

MAX_PLAN_MOVES = 1000
_MAX_PLAN_BYTES = 576 * 1024  # leaves room in the run for the outcomes


class Approvals:
    def __init__(
        self,
        waiting: WaitingPlan,
        *,
        executor: Executor,
        events: Events,
        cluster: ClusterView,
        clock: Clock,
        publish: Callable[[RunEvent], None],
    ) -> None:
        self._waiting, self._executor, self._events = waiting, executor, events
        self._cluster, self._clock, self._publish = cluster, clock, publish

    async def run(self, request: RunRequest, record: RunRecord) -> Finished:
        spec = request.policy.spec
        if record.head.trigger == Trigger.APPROVAL:
            left = (entry for entry in record.unmade.values() if entry.outcome == PLANNED)
            return await self._executor.run(replace(request, approved=_consent(left)))
        if spec.approval == "Automatic" or request.dry_run:
            return await self._executor.run(request)

        def held(plan: Plan | None) -> list[Command]:
            return needing_approval(spec, plan.commands, record.evicted) if plan else []

        finished = await self._executor.run(
            replace(request, needs_approval=lambda plan, _evicted: bool(held(plan)))
        )
        waiting = _moves(held(finished.awaiting))
        if free := _others(finished.awaiting, waiting):
            self._publish(PlanHeld(record.id, waiting, ""))
            finished = await self._make_first(request, free)
        if finished.error or finished.stopped:
            return finished
        try:
            await self._hold(request, record, held(finished.awaiting))
        except UserError as error:
            problem = f"nothing is evicted until its plan can be stored: {describe(error)}"
            return replace(finished, error=problem)
        return finished

    async def _make_first(self, request: RunRequest, moves: Sequence[Move]) -> Finished:
        """Makes moves that need no consent, and plans again on the cluster that they leave."""
        consent = _consent(map(entries.of_move, moves))
        finished = await self._executor.run(replace(request, approved=consent))
        if finished.error or finished.stopped:
            return finished
        return await self._executor.run(replace(request, needs_approval=lambda *_: True))

    async def _hold(self, request: RunRequest, record: RunRecord, commands: list[Command]) -> None:
        moves = _moves(commands)
        shown = _first_part(commands)
        plan = self._plan(request, record, shown, len(moves)) if shown else None
        if moves:
            made = f"{plural(record.evicted, 'pod')} evicted; " if record.evicted else ""
            summary = f"{made}{plural(len(moves), 'eviction')} held for approval"
            self._publish(PlanHeld(record.id, moves, summary))
        if name := await self._waiting.replace(plan):
            self._announce(request, name, shown)

    def _plan(
        self, request: RunRequest, record: RunRecord, moves: Sequence[Move], total: int
    ) -> RunStatus:
        now, later = self._clock.now(), total - len(moves)
        strategies = listed(move.step.strategy for move in moves)
        return RunStatus(
            policy_uid=record.id.policy.uid,
            generation=record.head.generation,
            trigger=record.head.trigger,
            start_time=moment(now),
            expiry_time=moment(now + request.policy.spec.approval_expires_after.seconds),
            result=RunResult.AWAITING_APPROVAL,
            summary=f"{plural(len(moves), 'pod')} to evict, by {strategies}",
            planned=len(moves),
            evictions=list(map(entries.of_move, moves)),
            refusals=entries.of_refusals(record.refusals or ()),
            notices=[f"{later} more do not fit in one run, and are left for the next"]
            * (later > 0),
        )

    def _announce(self, request: RunRequest, name: str, moves: Sequence[Move]) -> None:
        policy = request.id.policy
        note = f"{plural(len(moves), 'eviction')} planned; to consent: descheduler approve {name}"
        log.info("Policy %s: %s", policy.name, note, extra={"policy": policy.name, "run": name})
        self._events.emit(policy_ref(policy.name, policy.uid), RunResult.AWAITING_APPROVAL, note)
        try:
            snapshot = self._cluster.snapshot()
        except UserError:
            return  # Events are best effort, and the plan is stored.
        by_workload: dict[Reference, list[Move]] = {}
        for move in moves:
            by_workload.setdefault(_workload_of(move, snapshot), []).append(move)
        for about, own in by_workload.items():
            pods = listed(move.pod.name for move in own)
            note = f"Run {name} would evict {pods}, if approved ({own[0].step.strategy}): "
            why = for_namespace(own[0].why, about.namespace, snapshot.namespaces)
            self._events.emit(about, RunResult.AWAITING_APPROVAL, note + why)


def _moves(commands: Iterable[Command]) -> list[Move]:
    return [move for command in commands for move in command.moves]


def _others(plan: Plan | None, moves: Sequence[Move]) -> list[Move]:
    uids = {move.pod.uid for move in moves}
    return [move for move in plan.moves if move.pod.uid not in uids] if plan else []


def _first_part(commands: Sequence[Command]) -> list[Move]:
    """As many whole commands as one run can list, since nobody can consent to what is unseen."""
    candidates = map(entries.of_move, _moves(commands)[:MAX_PLAN_MOVES])
    room = len(run_status.fitting(candidates, _MAX_PLAN_BYTES))
    moves: list[Move] = []
    for command in commands:
        if len(moves) + len(command.moves) <= room:
            moves += command.moves
    return moves


def _consent(evictions: Iterable[status.Eviction]) -> dict[str, ApprovedMove]:
    return {e.uid: ApprovedMove(e.strategy, bool(e.downtime)) for e in evictions if e.uid}


def _workload_of(move: Move, snapshot: Snapshot) -> Reference:
    pod = move.pod
    if lineage := snapshot.lineage(pod.shape):
        top = lineage[-1]
        return Reference(top.api_version, top.kind, pod.namespace, top.name, top.uid)
    return Reference("v1", "Pod", pod.namespace, pod.name, pod.uid)
