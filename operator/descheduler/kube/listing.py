"""Lists a kind, page by page, handing over objects while the server is still sending."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from descheduler.cluster.kinds import KINDS, NODES, PODS, Kind, Loaded, weakening
from descheduler.cluster.store import Store
from descheduler.kube.client import Api, ApiError
from descheduler.kube.encodings import ACCEPT, Json, encoding_of

PAGE = 2000
SLICE = 100  # objects decoded before other tasks get a turn
_SILENCE = 65  # the server gives up on a list after 60 s

Take = Callable[[Json, bytes], object]


async def list_kind(api: Api, kind: Kind, take: Take, latest: bool = False) -> str:
    """Gives every object to `take`, and returns the version from which to watch.

    Unless it must be the `latest`, the list comes from the server's memory, as an informer's
    does. That is several times faster than etcd, and the server then ignores the page size.
    """
    params: dict[str, str | int] = {"limit": PAGE, "resourceVersion": "" if latest else "0"}
    while True:
        async with api.open("GET", kind.path, params, {"Accept": ACCEPT}, silence=_SILENCE) as page:
            encoding = encoding_of(page)
            async for batch in encoding.items():
                for count, data in enumerate(batch, 1):
                    take(encoding, data)
                    if count % SLICE == 0:
                        await asyncio.sleep(0)
        if not encoding.position.token:
            return encoding.position.version
        params = {"limit": PAGE, "continue": encoding.position.token}


async def each_kind(read: Callable[[Kind], Awaitable[object]], partial: bool) -> tuple[Kind, ...]:
    """Reads all kinds at once. If `partial`, returns the optional ones that we may not list."""

    async def allowed(kind: Kind) -> bool:
        try:
            await read(kind)
        except ApiError as error:
            if partial and kind not in (PODS, NODES) and error.status in (403, 404):
                return False
            raise
        return True

    tasks = [asyncio.create_task(allowed(kind)) for kind in KINDS]
    try:
        return tuple([kind for kind, task in zip(KINDS, tasks, strict=True) if not await task])
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def read_cluster(api: Api, partial: bool = True) -> Loaded:
    """One look at the cluster, which needs only the right to list."""
    store = Store()

    async def read(kind: Kind) -> None:
        await list_kind(api, kind, lambda how, data: store.put(kind, *how.entry(store, kind, data)))

    missing = await each_kind(read, partial)
    snapshot = store.snapshot(time.time())
    return Loaded(snapshot, weakening(missing, snapshot))
