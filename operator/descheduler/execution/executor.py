"""The one executor of a process. All policies share it, and so share one set of budgets."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from descheduler.errors import UserError
from descheduler.execution import detaching
from descheduler.execution.course import Course, Stopped
from descheduler.execution.dispatcher import Dispatcher
from descheduler.execution.report import Report
from descheduler.execution.request import Installation, Run
from descheduler.execution.runner import Runner
from descheduler.kube.cache import Cache
from descheduler.kube.client import Api
from descheduler.kube.events import Events
from descheduler.usage.meter import Meter

log = logging.getLogger("descheduler.execution")

EXIT_SECONDS = 5  # for each step of leaving; a pod has 30 s in all
RETRY_SECONDS = 5


class Executor:
    """A context manager. Leave it while the Lease is still held, so that it can tidy up."""

    def __init__(
        self,
        api: Api,
        cache: Cache,
        installation: Installation,
        leading: Callable[[], bool] = lambda: True,
    ) -> None:
        self._cache, self._installation, self._leading = cache, installation, leading
        self.events = Events(api)
        self.meter = Meter(api, lambda: cache.snapshot().nodes, installation.access)
        self._dispatcher = Dispatcher(api, cache, self.events, leading)
        self._recovering = False

    @property
    def in_flight(self) -> int:
        return len(self._dispatcher.flights)

    async def __aenter__(self) -> "Executor":
        dispatcher, listen = self._dispatcher, self._cache.listen
        self._exit = stack = contextlib.AsyncExitStack()
        await stack.enter_async_context(self.events)
        stack.callback(self.meter.close)
        stack.callback(listen("pods", dispatcher.flights.see))
        stack.callback(listen("pods", dispatcher.tidier.see))
        stack.callback(listen("nodes", dispatcher.steering.see))
        stack.callback(listen("budgets", lambda _old, _new: dispatcher.changes.notify()))
        stack.push_async_callback(self._wind_down, asyncio.create_task(self._keep_tidy()))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit.aclose()

    async def run(self, run: Run) -> Report:
        """Returns when every eviction has an outcome. It can be cancelled at any time."""
        report = run.report
        report.started = time.time()
        try:
            await self._run(run)
        except Stopped as why:
            report.stopped = str(why)
        except UserError as error:
            report.error = str(error)
        except asyncio.CancelledError:
            report.stopped = "it was cancelled"
            raise
        finally:
            report.finished = time.time()
            self._dispatcher.changes.notify()
            run.observer.changed()
        return report

    async def _run(self, run: Run) -> None:
        if problem := self._installation.forbids(run.policy.settings):
            raise UserError(problem)
        run.history.expire(time.time())
        if run.dry_run or not run.history.pause:
            with self.meter.using(run.policy) as gauge:
                runner = Runner(Course(self._dispatcher, run, gauge, self._installation.own_pod))
                try:
                    await (runner.rehearse() if run.dry_run else runner.carry_out())
                finally:
                    runner.conclude()
        if run.history.pause and not run.dry_run:
            raise Stopped(f"the policy is paused: {run.history.pause.message}")

    async def recover(self) -> None:
        """Takes back the taints and detached pods of a process that crashed."""
        self._recovering = True
        await self._tidy()

    async def _tidy(self) -> bool:
        if not self._leading():
            return True
        dispatcher = self._dispatcher
        if self._recovering and self._cache.fresh:
            self._recovering = False
            # Without the right they are another installation's, and we could not write anyway.
            if self._installation.allow_steering:
                dispatcher.steering.adopt()
            if self._installation.allow_replace_first:
                ours = {flight.move.pod.uid for flight in dispatcher.flights}
                found = detaching.detached(self._cache.snapshot())
                dispatcher.tidier.abandoned |= {p.uid: p for p in found if p.uid not in ours}
        return await dispatcher.tidier.tidy()

    async def _keep_tidy(self) -> None:
        while True:
            await self._dispatcher.changes.wait()
            await asyncio.sleep(0.05 if await self._tidy() else RETRY_SECONDS)

    async def _wind_down(self, tidying: asyncio.Task[None]) -> None:
        dispatcher = self._dispatcher
        if dispatcher.sending:
            await asyncio.wait(dispatcher.sending, timeout=EXIT_SECONDS)
        tasks = [tidying, *dispatcher.sending, *dispatcher.following]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        try:
            await asyncio.wait_for(self._tidy(), EXIT_SECONDS)
        except TimeoutError:
            log.warning("Left steering taints or detached pods for the next leader to take back")
