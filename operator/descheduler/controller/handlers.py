"""kopf's handlers, by which every DeschedulerPolicy enters the operator.

Policies have an `on.event` handler, the only kind for which kopf writes nothing: no finalizer and
no annotation. So deleting a policy never waits for the operator.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import kopf

from descheduler.controller.election import Campaign
from descheduler.controller.policies import RETRY, Policies
from descheduler.controller.tasks import stop
from descheduler.kube.client import NAME, Api
from descheduler.policy.document import GROUP, PLURAL, VERSION

log = logging.getLogger(__name__)

registry = kopf.OperatorRegistry()


@dataclass
class Memo:
    """What kopf hands to each handler."""

    api: Api
    policies: Policies
    campaign: Campaign
    exiting: bool = False


@kopf.on.startup(registry=registry)
async def startup(settings: kopf.OperatorSettings, memo: Memo, **_: Any) -> None:
    """Reads the policies and stands for election. The leader starts a timer for each."""
    settings.posting.enabled = False  # only the leader posts Events
    settings.scanning.disabled = True  # needs no rights to CRDs or namespaces
    settings.process.ultimate_exiting_timeout = None  # or a restart of kopf kills the process
    settings.watching.server_timeout = 20
    settings.watching.client_timeout = 25  # ends a watch that has gone silent
    settings.watching.reconnect_backoff = 1
    settings.networking.request_timeout = 20
    settings.networking.error_backoffs = (1,)  # `run` starts over, and reports the cause
    await memo.policies.refresh()  # kopf would pass over a missing CRD, and never look again
    memo.campaign.start()


@kopf.on.login(registry=registry)
async def login(memo: Memo, **_: Any) -> kopf.AiohttpSession:
    """kopf uses the credentials of our own client, which follows their renewal."""
    return kopf.AiohttpSession(server=memo.api.server, aiohttp_session=memo.api.session())


@kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
async def policy_changed(event: kopf.RawEvent, memo: Memo, **_: Any) -> None:
    """Validates the policy, and starts, changes or stops its timer."""
    if event["type"] == "DELETED":
        memo.policies.remove(dict(event["object"]))
    else:
        memo.policies.put(dict(event["object"]))


@kopf.on.cleanup(registry=registry)
async def cleanup(memo: Memo, **_: Any) -> None:
    """Stops every timer. They go on while kopf merely restarts, as it does in an outage."""
    if memo.exiting:
        await memo.campaign.stop()


async def run(memo: Memo, reclaim_signals: Callable[[], None]) -> None:
    """Runs kopf until cancelled, and again whenever it fails."""
    while True:
        # Not kopf.operator(): on leaving, it cancels every task that was created after it began.
        tasks = await kopf.spawn_tasks(
            registry=registry,
            memo=memo,
            clusterwide=True,
            standalone=True,
            # Without it kopf looks up the user's name, and the image's user has none.
            identity=cast(Any, NAME),
        )
        try:
            reclaim_signals()
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            memo.exiting = True
            raise
        finally:
            await stop(*tasks)
            results = await asyncio.gather(*tasks, return_exceptions=True)
        errors = [result for result in results if isinstance(result, Exception)]
        log.warning("Restarting the watch of policies after %r", next(iter(errors), "its end"))
        await asyncio.sleep(RETRY)
