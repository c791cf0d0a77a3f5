"""Lists a kind, page by page, handing over objects while the server is still sending."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from descheduler.cluster.kinds import KINDS, NODES, PODS, Kind, Loaded, weakening
from descheduler.cluster.store import Store
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError, Params
from descheduler.kube.encodings import ACCEPT, Json, Position, encoding_of
from descheduler.kube.version import read_version

PAGE = 2000
_FIRST_PAGE = 250
SLICE = 100  # objects decoded before other tasks get a turn
_SILENCE = 65  # the server gives up on a list after 60 s

Take = Callable[[Json, bytes], object]


async def list_kind(api: Api, kind: Kind, take: Take, latest: bool = False) -> str:
    """Gives every object to `take`, and returns the version from which to watch.

    The first objects are always current, and for most kinds they are all. Unless it must be the
    `latest`, a longer list then comes from the server's memory, which is several times faster than
    etcd. That memory can lag, so it must be no older than any of the first objects.
    """
    first: list[tuple[Json, bytes]] = []
    position = await _page(api, kind, {"limit": _FIRST_PAGE}, lambda *item: first.append(item))
    newest = max((revision(encoding.version(data)) for encoding, data in first), default=0)
    if position.token and newest and not latest:
        bound: Params = {"resourceVersion": newest, "resourceVersionMatch": "NotOlderThan"}
        with suppress(ApiError):  # a server that does lag refuses, before it sends any object
            return (await _page(api, kind, bound, take, retry=False)).version
    for encoding, data in first:
        take(encoding, data)
    while position.token:
        position = await _page(api, kind, {"limit": PAGE, "continue": position.token}, take)
    return position.version


async def current_revision(api: Api, kind: Kind, silence: float) -> int:
    position = await _page(api, kind, {"limit": 1}, lambda *_: None, silence=silence)
    return revision(position.version)


def revision(resource_version: str) -> int:
    """A number by which two resource versions of one kind can be compared, or else 0."""
    return int(resource_version) if resource_version.isdecimal() else 0


def is_denial(error: UserError) -> bool:
    """Whether RBAC refuses a kind, or the server does not have it."""
    return isinstance(error, ApiError) and error.status in (403, 404)


async def _page(
    api: Api, kind: Kind, params: Params, take: Take, retry: bool = True, silence: float = _SILENCE
) -> Position:
    headers = {"Accept": ACCEPT}
    async with api.open("GET", kind.path, params, headers, silence=silence, retry=retry) as page:
        encoding = encoding_of(page)
        async for batch in encoding.items():
            for count, data in enumerate(batch, 1):
                take(encoding, data)
                if count % SLICE == 0:
                    await asyncio.sleep(0)
    return encoding.position


async def each_kind(read: Callable[[Kind], Awaitable[object]], partial: bool) -> tuple[Kind, ...]:
    """Reads all kinds at once. If `partial`, returns the optional ones that we may not list."""

    async def allowed(kind: Kind) -> bool:
        try:
            await read(kind)
        except ApiError as error:
            if partial and kind not in (PODS, NODES) and is_denial(error):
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
    unread = frozenset(kind.name for kind in missing)
    snapshot = store.snapshot(time.time(), unread, await read_version(api))
    return Loaded(snapshot, weakening(missing, snapshot))
