"""What all policies of a process share: one client, one cache, one executor, one set of budgets."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from descheduler.controller.options import Options
from descheduler.controller.run_logging import RunLogger
from descheduler.controller.tracing import tracing
from descheduler.controller.workers import Workers
from descheduler.execution.executor import Executor
from descheduler.execution.ports import Clock
from descheduler.kube.cache import Cache
from descheduler.kube.client import Api, connect
from descheduler.kube.lease import Lease


@dataclass(frozen=True)
class Process:
    """Only the code that starts the process sees this. Everything else is given its parts."""

    api: Api
    cache: Cache
    executor: Executor
    workers: Workers
    clock: Clock
    lease: Lease | None
    leading: Callable[[], bool]
    at_exit: AsyncExitStack  # runs after the executor's last event, and while the Lease is held


@asynccontextmanager
async def open_process(options: Options) -> AsyncIterator[Process]:
    """On leaving, the executor tidies up, then state is stored, and the Lease goes last."""
    async with AsyncExitStack() as stack:
        enter, clock = stack.enter_async_context, Clock()
        api = await enter(connect(options.kubeconfig, options.context))
        lease = Lease(api, options.election) if options.election else None
        if lease:
            stack.push_async_callback(lease.release)

        def leading() -> bool:
            return not lease or lease.held

        cache = await enter(Cache(api))
        workers = Workers(clock)
        if spans := stack.enter_context(tracing(options.collector)):
            workers.observe(spans.on_event)
        at_exit = await enter(AsyncExitStack())
        executor = await enter(Executor(api, cache, options.installation, leading, clock))
        executor.subscribe(workers.publish)
        workers.observe(RunLogger(executor.events).on_event)
        yield Process(api, cache, executor, workers, clock, lease, leading, at_exit)
