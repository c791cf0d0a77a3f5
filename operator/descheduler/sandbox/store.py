"""Empties a cluster by way of etcd, where no finalizer, webhook or grace period can hold it up."""

import asyncio
from base64 import b64decode, b64encode
from pathlib import Path

import aiohttp

from descheduler.policy import admission
from descheduler.sandbox.objects import Manifest

_BATCH = 128  # the most operations that etcd takes in one transaction
_RELOAD_SECONDS = 1.5  # the API server reloads its admission policies once a second


def _under(prefix: bytes) -> Manifest:
    return {
        "key": b64encode(prefix + b"/").decode(),
        "range_end": b64encode(prefix + b"0").decode(),
    }


def _binds_a_policy(key: bytes) -> bool:
    """The one that guards our CRD is the same in every test, so it may linger."""
    return b"admissionpolicybindings/" in key and not key.endswith(admission.NAME.encode())


class Store:
    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self._keys: set[str] = set()
        self._namespaces: list[Manifest] = []

    async def _call(self, verb: str, body: Manifest) -> Manifest:
        connector = aiohttp.UnixConnector(str(self._socket))
        async with (
            aiohttp.ClientSession(connector=connector, raise_for_status=True) as session,
            session.post(f"http://localhost/v3/kv/{verb}", json=body) as response,
        ):
            answer: Manifest = await response.json()
        return answer

    async def _all_keys(self) -> set[str]:
        listing = await self._call("range", _under(b"/registry") | {"keys_only": True})
        return {entry["key"] for entry in listing["kvs"]}

    async def remember(self) -> None:
        self._keys = await self._all_keys()
        self._namespaces = (await self._call("range", _under(b"/registry/namespaces")))["kvs"]

    async def restore(self) -> None:
        """Deletes all that was made since `remember`, and undoes edits to the first namespaces."""
        # Definitions go last, so that the API server is still watching when their objects go.
        added = sorted(
            await self._all_keys() - self._keys,
            key=lambda key: b"/customresourcedefinitions/" in b64decode(key),
        )
        steps = [{"request_delete_range": {"key": key}} for key in added]
        steps += [{"request_put": {"key": n["key"], "value": n["value"]}} for n in self._namespaces]
        for start in range(0, len(steps), _BATCH):
            await self._call("txn", {"success": steps[start : start + _BATCH]})
        if any(_binds_a_policy(b64decode(key)) for key in added):
            await asyncio.sleep(_RELOAD_SECONDS)
