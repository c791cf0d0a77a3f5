"""The one executor of a process. All policies share it, and so share one set of budgets."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

from descheduler.cluster.objects import Node
from descheduler.cluster.pods import Pod
from descheduler.errors import UserError
from descheduler.execution.brakes import Brakes
from descheduler.execution.cleanups import Cleanups
from descheduler.execution.commands import Commands
from descheduler.execution.dispatcher import Dispatcher
from descheduler.execution.events import (
    Begun,
    BrakeState,
    Event,
    Eviction,
    EvictionEvent,
    Finished,
    Landed,
    Listener,
    PolicyId,
    Refused,
    Settled,
)
from descheduler.execution.holds import NodeHolds
from descheduler.execution.journal import Journal
from descheduler.execution.methods.base import EvictionMethod
from descheduler.execution.methods.direct import Director
from descheduler.execution.methods.editing import Editor
from descheduler.execution.methods.evict import Evict
from descheduler.execution.methods.replace_first import ReplaceFirst
from descheduler.execution.methods.send_to_node import SendToNode
from descheduler.execution.methods.steer import Steer
from descheduler.execution.methods.try_first import TryFirst
from descheduler.execution.mover import Mover
from descheduler.execution.pacer import Pacer
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.recorder import EventRecorder
from descheduler.execution.request import Installation, RunRequest
from descheduler.execution.run import Run
from descheduler.execution.signal import HEARTBEAT, Signal
from descheduler.execution.state import RunState
from descheduler.execution.supervisor import Braked, RunSupervisor, Stopped
from descheduler.execution.tasks import Chores, Tasks
from descheduler.execution.tracked import Manner
from descheduler.execution.tracker import Tracker
from descheduler.kube.client import Api
from descheduler.kube.events import Events
from descheduler.usage.meter import Meter, UsageView

log = logging.getLogger("descheduler.execution")

EXIT_SECONDS = 5  # for each step of leaving; a pod has 30 s in all
SAVE_SECONDS = 1


class Executor:
    """A context manager. Leave it while the Lease is still held, so that it can tidy up."""

    def __init__(
        self,
        api: Api,
        cluster: ClusterView,
        installation: Installation,
        leading: Callable[[], bool] = lambda: True,
        clock: Clock | None = None,
    ) -> None:
        self._cluster, self._installation, self._leading = cluster, installation, leading
        self._clock = clock = clock or Clock()
        self.events = Events(api, clock.monotonic, leading)
        self.meter = Meter(api, lambda: cluster.snapshot().nodes, installation.access)
        self._changes, self._chores, self._loops = Signal(), Chores(), Tasks()
        self._tracker = Tracker(cluster, clock, self._changes, self._emit)
        journal = Journal(api, installation.namespace or "kube-system", clock, leading)
        self._brakes = Brakes(cluster, self._tracker, journal, clock, self._emit)
        self._director = Director(api, cluster, installation.allow_directing)
        self._methods = list(self._allowed_methods(api))
        self._dispatcher = Dispatcher(
            api, self._methods, self._tracker, self._brakes, self._chores, self._emit
        )
        self._recorder = EventRecorder(self.events)
        self._listeners: list[Listener] = [self._brakes.on_event, self._recorder.on_event]

    def _allowed_methods(self, api: Api) -> Iterator[EvictionMethod]:
        """Outermost first. Without the right, what a method finds is another installation's."""
        allowed, cluster, chores = self._installation, self._cluster, self._chores
        editor, clock, tracker = Editor(api, self._leading), self._clock, self._tracker
        may_taint = allowed.allow_steering or allowed.allow_directing
        holds = NodeHolds(editor, cluster, chores, clock) if may_taint else None
        self._commands = Commands(
            api, cluster, holds, chores, clock, self._emit, allowed.allow_directing
        )
        if allowed.allow_dry_run_creation:
            yield TryFirst(api, cluster)
        yield self._commands
        if allowed.allow_steering:
            yield Steer(editor, cluster, chores)
        yield SendToNode(self._director, tracker)
        if allowed.allow_replace_first:
            yield ReplaceFirst(editor, cluster, tracker, chores, clock)
        yield Evict(api, tracker)

    async def __aenter__(self) -> Self:
        self._exit = stack = contextlib.AsyncExitStack()
        await stack.enter_async_context(self.events)
        stack.callback(self.meter.close)
        stack.callback(self._cluster.listen("pods", self._see_pod))
        stack.callback(self._cluster.listen("nodes", self._see_node))
        stack.callback(self._cluster.listen("budgets", lambda *_: self._changes.notify()))
        await stack.enter_async_context(self._director)
        stack.push_async_callback(self._wind_down)
        self._loops.spawn(self._keep_time())
        self._loops.spawn(self._keep_saved())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit.aclose()

    async def _wind_down(self) -> None:
        await self._dispatcher.close(EXIT_SECONDS)
        self._commands.close()
        await self._loops.close()
        await asyncio.gather(self._chores.close(EXIT_SECONDS), self._brakes.save())

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Returns the way to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    @property
    def in_flight(self) -> int:
        return len(self._tracker)

    def evictions(self, policy: PolicyId) -> list[Eviction]:
        """Those that have begun and have no outcome yet."""
        return [each.record for each in self._tracker.of(policy) if each.manner != Manner.UNSENT]

    def brake(self, policy: PolicyId) -> BrakeState:
        return self._brakes.of(policy)

    def run_state(self, policy: PolicyId) -> RunState | None:
        return self._brakes.run_state(policy)

    async def recover(self) -> None:
        """Takes back the taints, gates and detached pods of a process that crashed."""
        for method in self._methods:
            self._chores.add(method.recover)
        await self._chores.tried()

    async def adopt(self, policy: PolicyId, stored: BrakeState | None = None) -> None:
        """Takes over from whichever process had the policy. `stored` is from its status."""
        await self._brakes.adopt(policy, stored)

    def resume(self, policy: PolicyId) -> None:
        """Lifts a pause, and the hold by replacements that never came."""
        self._brakes.resume(policy)

    def forget(self, policy: PolicyId) -> None:
        self._brakes.forget(policy)

    async def run(self, request: RunRequest) -> Finished:
        """Returns when the run's evictions have their outcomes. It can be cancelled at any time."""
        finished, run = Finished(request.id), None
        with contextlib.ExitStack() as stack:
            try:
                run = await self._new_run(request, stack)
                finished = await self._finish(request, run)
            except Stopped as why:
                finished = replace(finished, stopped=str(why), braked=isinstance(why, Braked))
            except UserError as error:
                finished = replace(finished, error=str(error))
            except asyncio.CancelledError:
                finished = replace(finished, stopped="it was cancelled")
                raise
            except Exception as error:
                log.exception("Policy %s: the run failed", request.id.policy.name)
                finished = replace(finished, error=f"internal error, see the log: {error!r}")
            finally:
                summary, refusals = run.conclusion() if run else ("", [])
                finished = replace(finished, summary=summary, refusals=refusals)
                self._emit(finished)
        return finished

    async def _finish(self, request: RunRequest, run: Run) -> Finished:
        if request.dry_run:
            await run.dry_run()
            return Finished(request.id)
        try:
            return Finished(request.id, awaiting=await run.carry_out())
        except Braked:
            await run.wait_for_outcomes()
            raise

    async def _new_run(self, request: RunRequest, stack: contextlib.ExitStack) -> Run:
        if problem := self._installation.forbids(request.policy.settings):
            raise UserError(problem)
        if request.id.policy not in self._brakes and not request.dry_run:
            await self.adopt(request.id.policy)
        directing = not await self._director.problem()
        request = replace(request, policy=request.policy.with_directing(directing))
        state = RunState(request.id) if request.dry_run else self._brakes.start(request.id)
        usage = stack.enter_context(self.meter.using(request.policy))
        peer_usage = [
            stack.enter_context(self.meter.using(peer, patience=0))
            for peer in request.peers()
            if not peer.settings.usage_queries <= request.policy.settings.usage_queries
        ]
        stack.callback(self.subscribe(lambda event: self._follow(request, state, usage, event)))
        tracker, brakes, clock, changes = self._tracker, self._brakes, self._clock, self._changes
        dispatcher, commands = self._dispatcher, self._commands
        supervisor = RunSupervisor(
            request,
            state,
            usage,
            self._cluster,
            tracker,
            brakes,
            peer_usage=peer_usage,
            clock=clock,
            leading=self._leading,
            own_pod=self._installation.own_pod,
        )
        stack.callback(supervisor.end)
        pacer = Pacer(request, state, tracker, brakes, clock)
        return Run(
            request,
            state,
            supervisor,
            Cleanups(request.policy.settings, state, supervisor, dispatcher, brakes),
            Mover(request, state, supervisor, pacer, dispatcher, commands, clock, changes),
            pacer,
            commands,
            max_in_flight=self._installation.max_in_flight,
            clock=clock,
            changes=changes,
            emit=self._emit,
        )

    def _follow(self, request: RunRequest, state: RunState, usage: UsageView, event: Event) -> None:
        """What depends on the policy of a run that is under way."""
        if isinstance(event, Refused | Finished) and event.run == request.id:
            if request.policy.spec.eviction_failure_event_notification and not request.dry_run:
                self._recorder.on_failure(event)
        elif isinstance(event, EvictionEvent) and (move := state.spent.get(event.eviction.uid)):
            eviction = event.eviction
            stayed = isinstance(event, Settled) and not eviction.made
            if move.load and (stayed or isinstance(event, Begun | Landed)):
                node = eviction.node if stayed else eviction.landed or eviction.predicted
                usage.moved(move, node, self._cluster.node)

    def _emit(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                log.exception("A listener failed on %s", type(event).__name__)

    def _see_pod(self, old: Pod | None, new: Pod | None) -> None:
        self._tracker.see_pod(old, new)
        for method in self._methods:
            method.see_pod(old, new)

    def _see_node(self, old: Node | None, new: Node | None) -> None:
        self._tracker.activity.see_node(old, new)
        self._brakes.see_node(old, new)
        for method in self._methods:
            method.see_node(old, new)

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT)
            try:
                self._tracker.tick()
                self._commands.tick()
                self._brakes.tick()
            except Exception:
                log.exception("Following the evictions in flight failed")

    async def _keep_saved(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            await self._brakes.save()
