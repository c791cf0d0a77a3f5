"""The sandbox's own API client. It shares no code with the operator, which it helps to test."""

import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import aiohttp
import msgspec

from descheduler.errors import UserError
from descheduler.sandbox.objects import Manifest

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class Refused(UserError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


# What a request can end in while the API server is down or an object is changing.
FAILURES = (Refused, aiohttp.ClientError, TimeoutError)


class _Resource(NamedTuple):
    root: str
    plural: str
    namespaced: bool


class Admin:
    def __init__(self, url: str, token: str, certificate: Path) -> None:
        self.session = aiohttp.ClientSession(
            url,
            headers={"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"},
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=certificate)),
            read_bufsize=4 << 20,  # a watch event is one line
        )
        self._resources: dict[str, _Resource] = {}

    async def request(
        self, method: str, path: str, body: object = None, accept: str = "application/json"
    ) -> Manifest:
        """A PATCH is a merge patch."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        # Sorted and compact, as Go writes it: controllers compare their revisions byte for byte.
        data = None if body is None else msgspec.json.encode(body, order="sorted")
        headers = {"Content-Type": media, "Accept": accept}
        async with self.session.request(method, path, data=data, headers=headers) as response:
            answer = await response.read()
        if not response.ok:
            detail = answer.decode(errors="replace")
            raise Refused(response.status, f"{method} {path}: {response.status} {detail}")
        return msgspec.json.decode(answer, type=Manifest)

    async def path(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        """Of an object or, without a name, of its collection."""
        if kind not in self._resources:
            await self._discover()
        if kind not in self._resources:
            raise Refused(404, f"the API server has no kind {kind}")
        root, plural, namespaced = self._resources[kind]
        scope = f"/namespaces/{namespace}" if namespaced and namespace else ""
        return f"{root}{scope}/{plural}/{name}".rstrip("/")

    async def _discover(self) -> None:
        for root in ("/api", "/apis"):
            for group in (await self.request("GET", root, accept=_DISCOVERY))["items"]:
                for version in group["versions"]:  # the preferred one comes first
                    parts = (root, group["metadata"].get("name"), version["version"])
                    self._learn("/".join(filter(None, parts)), version.get("resources", ()))

    def _learn(self, base: str, resources: Iterable[Manifest]) -> None:
        for resource in resources:
            found = _Resource(base, resource["resource"], resource["scope"] == "Namespaced")
            self._resources.setdefault(resource["responseKind"]["kind"], found)
