"""A process that keeps running: it serves probes and metrics, and stands for election."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from descheduler.controller.election import Campaign, Term
from descheduler.controller.metrics import Metrics
from descheduler.controller.options import Listener
from descheduler.controller.process import Process
from descheduler.controller.server import serving


@asynccontextmanager
async def open_service(
    process: Process,
    listener: Listener,
    new_term: Callable[[], Term],
    policies_problem: Callable[[], str] = str,
) -> AsyncIterator[Campaign]:
    """Gives a campaign that is ready to be started, and stops it on leaving."""
    cache, workers, lease = process.cache, process.workers, process.lease
    metrics = Metrics(cache, process.clock, process.leading, lambda: [w.state for w in workers])
    workers.observe(metrics.on_event)
    campaign = Campaign(lease, cache, new_term)
    process.at_exit.push_async_callback(campaign.resign)

    def dead() -> str:
        return workers.dead or ("" if cache.alive else "a watch has died")

    def unready() -> str:
        return cache.problem or policies_problem() or (lease.problem if lease else "")

    async with serving(listener, metrics.registry, dead, unready):
        await cache.synced()  # a leader that is still listing would only keep others waiting
        cache.listen("nodes", workers.node_changed)
        try:
            yield campaign
        finally:
            await campaign.stop()
