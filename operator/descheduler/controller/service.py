"""A process that keeps running: it serves probes, stands for election, and leads when it may."""

import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Protocol

from descheduler.controller.engine import Engine, open_engine
from descheduler.controller.metrics import Metrics
from descheduler.controller.options import Listener, Options
from descheduler.controller.server import serving
from descheduler.controller.tasks import race
from descheduler.controller.timers import Timers
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect
from descheduler.kube.lease import Lease

log = logging.getLogger(__name__)


class Source(Protocol):
    """Where policies come from: the cluster, or a file."""

    @property
    def problem(self) -> str:
        """Why they cannot be read, if they cannot."""

    async def watch(self) -> None:
        """Follows them for ever, on a standby too."""

    async def lead(self) -> None:
        """Runs them until cancelled."""

    async def save(self) -> None:
        """Keeps their state, as the process leaves."""


async def serve(
    options: Options, listener: Listener, source_of: Callable[[Engine, Timers], Source]
) -> None:
    """Runs until cancelled. Then runs stop, the executor tidies up, and the Lease goes last."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        api = await enter(connect(options.kubeconfig, options.context))
        lease = Lease(api, options.election) if options.election else None
        if lease:
            stack.push_async_callback(lease.release)
        cache = await enter(Cache(api))
        # Left after the executor, so that evictions that were on the wire are counted.
        afterwards = await enter(AsyncExitStack())
        engine = await enter(open_engine(options, api, cache, lambda: not lease or lease.held))
        timers = Timers(engine)
        source = source_of(engine, timers)
        afterwards.push_async_callback(source.save)
        engine.metrics = Metrics(engine, lambda: [timer.refresh() for timer in timers])

        def dead() -> str:
            return timers.dead or ("" if cache.alive else "a watch has died")

        def unready() -> str:
            return engine.obstacle or source.problem or (lease.problem if lease else "")

        await enter(serving(listener, engine.metrics.registry, dead, unready))
        await cache.synced()  # a leader that is still listing would only keep others waiting
        cache.listen("nodes", timers.node_changed)
        await race(source.watch(), _campaign(engine, source, lease))


async def _campaign(engine: Engine, source: Source, lease: Lease | None) -> None:
    if not lease:
        await _lead(engine, source)
        return
    while True:
        log.info("Standing for election as %s", lease.identity)
        await lease.acquire()
        log.info("Leading as %s", lease.identity)
        await race(lease.keep(), _lead(engine, source))
        log.warning("Another replica has taken the Lease")


async def _lead(engine: Engine, source: Source) -> None:
    await engine.cache.synced(patient=True)
    await source.lead()
