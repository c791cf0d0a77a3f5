"""One run's view of the cluster: whether it may go on, and whether a move still holds."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from descheduler.cluster.pods import Key, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.errors import UserError
from descheduler.execution.brakes import Brakes
from descheduler.execution.methods.base import EvictionAttempt
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.request import RunRequest
from descheduler.execution.state import RunState
from descheduler.execution.tracked import TrackedEviction
from descheduler.execution.tracker import Tracker
from descheduler.planning import planner
from descheduler.planning.plan import Measurements, Move, Plan, Progress, Refusal
from descheduler.planning.recheck import Rechecker
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.profiles import version_notice
from descheduler.usage import meter
from descheduler.usage.meter import UsageView

STALE_SECONDS = 60  # how long a run waits for the cache to be fresh again
PEER_SECONDS = 5  # and for the measurements of other policies


class Stopped(Exception):
    """The run ends early, through no fault."""


class Braked(Stopped):
    """The policy has stopped itself."""


class RunSupervisor:
    def __init__(
        self,
        request: RunRequest,
        state: RunState,
        usage: UsageView,
        cluster: ClusterView,
        tracker: Tracker,
        brakes: Brakes,
        *,
        peer_usage: Sequence[UsageView],
        clock: Clock,
        leading: Callable[[], bool],
        own_pod: Key | None,
    ) -> None:
        self._request, self._state, self._usage = request, state, usage
        self._cluster, self._tracker, self._brakes = cluster, tracker, brakes
        self._clock, self._leading, self._own_pod = clock, leading, own_pod
        self._peer_usage = peer_usage
        self._rechecker = Rechecker(request.policy.settings)
        self._checking = asyncio.Lock()  # the re-check keeps state, and runs in a thread
        self._first: Snapshot | None = None
        self._ended = False
        self.planned_around: Sequence[Move] = ()  # what was in flight as the last plan was made

    def end(self) -> None:
        self._ended = True

    def called_off(self) -> str:
        if self._ended:
            return "its run has ended"
        if why := self._request.gate():
            return why
        return "" if self._leading() else "this process does not hold the Lease"

    async def ready(self) -> None:
        """Returns, without having yielded since it checked, once the run may write."""
        deadline = self._clock.monotonic() + STALE_SECONDS
        while True:
            if not self._request.dry_run and (why := self.called_off()):
                raise Stopped(why)
            if self._cluster.fresh:
                return
            if self._clock.monotonic() > deadline:
                raise UserError(f"the cluster's state is out of date: {self._cluster.problem}")
            await asyncio.sleep(0.1)

    def heed_pause(self) -> None:
        if pause := self._brakes.of(self._state.id.policy).pause:
            raise Braked(f"the policy is paused: {pause.message}")

    def heed_missing(self, dropped: Sequence[Refusal]) -> None:
        missing = self._brakes.of(self._state.id.policy).missing
        if missing and any(each.objection.reason == Reason.HELD for each in dropped):
            raise Braked(missing)

    def may_write(self) -> bool:
        paused = self._brakes.of(self._state.id.policy).pause
        return self._cluster.fresh and not (paused or self.called_off())

    def revise(self, tracked: TrackedEviction, move: Move) -> None:
        self._tracker.revise(tracked, move)

    def unchanged(self, pod: Pod) -> bool:
        return self._cluster.pod(pod.key) is pod

    async def plan(self) -> tuple[Plan, Snapshot, float]:
        """Also gives the snapshot that it was made on, and the seconds that it took."""
        await self.ready()  # a source cannot name nodes before the cache has them
        await self._usage.refresh()
        theirs = await self._measure_peers()
        await self.ready()
        snapshot, request = self._tracker.snapshot(), self._request
        if self._first is None:
            self._first = self._as_at_start(snapshot)
        peers = [peer.settings for peer in request.peers()]
        only = None if request.approved is None else set(request.approved)
        progress, began = self._progress(), self._clock.monotonic()
        self.planned_around = progress.in_flight
        inputs = (
            snapshot,
            request.policy.settings,
            progress,
            {**theirs, **self._usage.read()},
            peers,
        )
        plan = await self._clock.compute(partial(planner.plan, *inputs, only, lambda: self._ended))
        return plan, snapshot, self._clock.monotonic() - began

    async def _measure_peers(self) -> Measurements:
        """A policy that goes by load can only veto a move if its own query is measured."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PEER_SECONDS):
                await asyncio.gather(*(usage.refresh() for usage in self._peer_usage))
        return {query: u for usage in self._peer_usage for query, u in usage.read().items()}

    def notices(self, snapshot: Snapshot) -> list[str]:
        """A strategy speaks for its own measurements; the rest are for a scheduler's scoring."""
        settings = self._request.policy.settings
        own = {each.usage_query for profile in settings.profiles for each in profile.strategies}
        usage = {query: each for query, each in self._usage.read().items() if query not in own}
        said = self._brakes.incident, version_notice(snapshot.version, settings.schedulers)
        return [*filter(None, said), *meter.notices(usage)]

    def _as_at_start(self, snapshot: Snapshot) -> Snapshot:
        """A run that is resumed must not take its own replacements for pods to move."""
        if not (self._state.earlier or self._state.spent):
            return snapshot
        started = self._state.id.started
        return snapshot.with_pods(drop=[p for p in snapshot.pods.values() if p.created >= started])

    async def recheck(
        self, move: Move, own: TrackedEviction | None = None
    ) -> tuple[Move | Objection, Snapshot]:
        """The move as it would be planned now. `own` is its eviction, if that is being prepared."""
        await self._usage.refresh()
        async with self._checking:
            await self.ready()
            snapshot = self._tracker.snapshot(without=own)
            inputs = move, snapshot, self._progress(own), self._usage.read()
            return await self._clock.compute(partial(self._rechecker.check, *inputs)), snapshot

    async def protection(self, attempt: EvictionAttempt) -> Objection | None:
        async with self._checking:
            inputs = attempt.move, self._tracker.snapshot(without=attempt.tracked)
            return await self._clock.compute(partial(self._rechecker.protection, *inputs))

    async def destination(self, attempt: EvictionAttempt) -> str:
        tracked = attempt.tracked
        chosen = tracked.record.predicted
        filled = self._tracker.activity.filled_since(chosen, tracked.checked)
        if self._cluster.node(chosen) and not filled:
            return chosen
        async with self._checking:
            view = self._tracker.snapshot(), self._progress(), self._usage.read()
            choose = partial(self._rechecker.choose_again, attempt.move, *view)
            return await self._clock.compute(choose)

    def _progress(self, without: TrackedEviction | None = None) -> Progress:
        state, backoffs = self._state, self._brakes.of(self._state.id.policy).backoffs
        flying = [(each.move, each) for each in self._tracker if each.move and each is not without]
        spent = dict(state.spent)
        if without:
            spent.pop(without.record.uid, None)
        return Progress(
            first=self._first,
            evicted=tuple(spent.values()),
            earlier=state.earlier,
            in_flight=[move for move, _ in flying],
            unplaced=[move for move, each in flying if not each.schedulable],
            backoffs={workload: backoff.until for workload, backoff in backoffs.items()},
            failed={uid: refusal.objection for uid, refusal in state.failed.items()},
            halted=dict(state.halted),
            own_pod=self._own_pod,
            missed=frozenset(state.missed),
        )
