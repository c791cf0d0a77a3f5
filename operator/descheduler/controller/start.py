"""The three ways to start. Each imports only what it needs: a single run must start fast."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from descheduler.controller.engine import open_engine
from descheduler.controller.files import Files, Named
from descheduler.controller.options import Listener, Options
from descheduler.controller.timers import Timers
from descheduler.kube.cache import Cache
from descheduler.kube.client import connect

T = TypeVar("T")


def operator(options: Options, listener: Listener) -> None:
    from descheduler.controller.policies import Policies
    from descheduler.controller.service import serve

    _until_signal(lambda reclaim: serve(options, listener, partial(Policies, kopf_started=reclaim)))


def repeatedly(options: Options, listener: Listener, policies: Named) -> None:
    from descheduler.controller.service import serve

    _until_signal(lambda _: serve(options, listener, partial(Files, policies)))


def once(options: Options, policies: Named) -> bool:
    """Returns whether the run went to its end."""
    return bool(_until_signal(lambda _: _once(options, policies)))


async def _once(options: Options, policies: Named) -> bool:
    async with connect(options.kubeconfig, options.context) as api, Cache(api) as cache:
        await cache.synced()
        async with open_engine(options, api, cache, lambda: True) as engine:
            files = Files(policies, engine, Timers(engine))
            return await files.run_once()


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

    return asyncio.run(run())
