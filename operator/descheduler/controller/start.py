"""The three ways to start. Each imports only what it needs: a single run must start fast."""

import asyncio
import gc
import signal
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from descheduler.controller.files import FilePolicies, Named, check
from descheduler.controller.options import Listener, Options
from descheduler.controller.process import Process, open_process
from descheduler.controller.tasks import race

T = TypeVar("T")


def operator(options: Options, listener: Listener) -> None:
    async def main(reclaim_signals: Callable[[], None]) -> None:
        async with open_process(options) as process:
            await operate(process, options, listener, reclaim_signals)

    _until_signal(main)


async def operate(
    process: Process, options: Options, listener: Listener, reclaim_signals: Callable[[], None]
) -> None:
    from descheduler.controller import handlers
    from descheduler.controller.leader import Leader
    from descheduler.controller.policies import Policies
    from descheduler.controller.service import open_service

    policies = Policies(process.api, process.executor.meter, options.installation, process.clock)
    new_term = partial(
        Leader,
        policies,
        process.workers,
        api=process.api,
        cache=process.cache,
        executor=process.executor,
        clock=process.clock,
        leading=process.leading,
        retention=options.history_retention,
    )
    async with open_service(process, listener, new_term, lambda: policies.problem) as campaign:
        memo = handlers.Memo(process.api, policies, campaign)
        await race(handlers.run(memo, reclaim_signals), campaign.failure())


def repeatedly(options: Options, listener: Listener, policies: Named) -> None:
    from descheduler.controller.service import open_service

    async def main(_: object) -> None:
        async with open_process(options) as process:
            new_term = partial(_from_file, process, policies)
            async with open_service(process, listener, new_term) as campaign:
                for name, policy in policies:
                    if not policy.spec.suspend:
                        process.executor.meter.track(name, policy)
                campaign.start()
                await campaign.failure()

    check(policies, options.installation)
    _until_signal(main)


def once(options: Options, policies: Named) -> bool:
    """Returns whether the run went to its end."""

    async def main(_: object) -> bool:
        async with open_process(options) as process:
            await process.cache.synced()
            return await _from_file(process, policies).run_once()

    check(policies, options.installation)
    return bool(_until_signal(main))


def _from_file(process: Process, policies: Named) -> FilePolicies:
    return FilePolicies(
        policies,
        process.workers,
        executor=process.executor,
        clock=process.clock,
        blocked=lambda: process.cache.problem or ("" if process.leading() else "not leading"),
    )


def _until_signal(main: Callable[[Callable[[], None]], Coroutine[Any, Any, T]]) -> T | None:
    """SIGINT and SIGTERM cancel `main`, which is given a way to take those signals back."""

    async def run() -> T | None:
        def claim() -> None:
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)

        task = asyncio.create_task(main(claim))
        claim()
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    # Imported modules live for good, and a full collection that scans them outlasts a whole cycle.
    gc.freeze()
    return asyncio.run(run())
