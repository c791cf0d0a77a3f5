"""The kopf operator that watches policies.

It has one `on.event` handler, the only kind for which kopf writes nothing: no finalizer and no
annotation. kopf runs on the credentials of our own client, which follows a rotated token.
"""

import asyncio
from collections.abc import Callable
from typing import Any

import aiohttp
import kopf

from descheduler.controller.tasks import stop
from descheduler.kube.client import Api
from descheduler.policy.document import GROUP, PLURAL, VERSION


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # needs no rights to CRDs or namespaces
    settings.process.ultimate_exiting_timeout = None  # or a restart of kopf kills the process
    settings.watching.server_timeout = 20
    settings.watching.client_timeout = 25  # ends a watch that has gone silent
    settings.watching.reconnect_backoff = 1
    settings.networking.request_timeout = 20
    settings.networking.error_backoffs = (1,)  # the caller starts over, and reports the cause
    return settings


async def watch_policies(
    api: Api, heard: Callable[[dict[str, Any], bool], None], started: Callable[[], None]
) -> None:
    """Calls `heard(policy, deleted)` until kopf fails, and `started` once kopf has the signals."""
    registry = kopf.OperatorRegistry()

    async def authorize(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        request.headers.update(await api.headers())
        request.server_hostname = api.server_name
        return await send(request)

    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=api.ssl), middlewares=[authorize], proxy=api.proxy
    )

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.AiohttpSession:
        return kopf.AiohttpSession(server=api.server, aiohttp_session=session)

    @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
    async def policy_changed(event: kopf.RawEvent, **_: Any) -> None:
        heard(dict(event["object"]), event["type"] == "DELETED")

    async with session:
        # Not kopf.operator(): on leaving, it cancels every task that was created after it began.
        tasks = await kopf.spawn_tasks(
            registry=registry, settings=_settings(), clusterwide=True, standalone=True
        )
        try:
            started()
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await stop(*tasks)
            results = await asyncio.gather(*tasks, return_exceptions=True)
    for result in results:
        if isinstance(result, Exception):
            raise result
