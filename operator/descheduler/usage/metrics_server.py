"""metrics.k8s.io, listed in bulk. It knows only the present, so the window is gathered here."""

import asyncio
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from descheduler.cluster import quantities
from descheduler.cluster.pods import Key, Resources
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError
from descheduler.usage.source import Nodes, UsageSource
from descheduler.usage.window import STALE_SECONDS, Readings, UnusableError, Windows, collect

T = TypeVar("T")

RESOURCES = ("cpu", "memory")


class _Meta(Struct, gc=False):
    name: str
    namespace: str = ""


class _Usage(Struct, gc=False):
    cpu: str = ""
    memory: str = ""


class _Container(Struct, gc=False):
    usage: _Usage


class _Node(Struct, gc=False):
    metadata: _Meta
    usage: _Usage
    timestamp: datetime | None = None


class _Pod(Struct, gc=False):
    metadata: _Meta
    containers: list[_Container] | None = None


class _List(Struct, Generic[T]):
    items: list[T] | None = None


class MetricsServer(UsageSource):
    def __init__(self, api: Api) -> None:
        self._api = api
        self._windows = Windows()
        self._stale: set[str] = set()

    async def poll(self, nodes: Nodes) -> bool:
        items = await self._list("nodes", _List[_Node])
        now, self._stale = time.time(), set()
        for item in items:
            node, used = nodes.get(item.metadata.name), _amounts(item.usage)
            measured = item.timestamp.timestamp() if item.timestamp else now
            if now - measured > STALE_SECONDS:
                self._stale.add(item.metadata.name)
            elif node and used and all(map(node.allocatable.get, RESOURCES)):
                shares = {name: used[name] / node.allocatable[name] for name in RESOURCES}
                self._windows.add(node.name, now, measured, shares)
        self._windows.keep(nodes)
        return True

    async def measure(self, nodes: Nodes, query: UsageQuery, window: float) -> Usage:
        now = time.time()
        usage = collect(nodes, lambda node: self._readings(node, now, window))
        pods = await asyncio.to_thread(_pod_usage, await self._list("pods", _List[_Pod]))
        return Usage(usage.nodes, pods, usage.left_out)

    def _readings(self, node: str, now: float, window: float) -> Readings:
        if node in self._stale:
            raise UnusableError("its metrics are stale")
        return self._windows.read(node, now, window)

    async def _list(self, resource: str, model: type[_List[T]]) -> list[T]:
        path = f"/apis/metrics.k8s.io/v1beta1/{resource}"
        try:
            body = await self._api.request("GET", path, raw=True)
            return msgspec.json.decode(body, type=model).items or []
        except ApiError as error:
            if error.status == 404:
                raise UserError(
                    "the cluster has no metrics.k8s.io; install metrics-server"
                ) from None
            raise
        except ValueError as error:
            raise UserError(f"the {resource} of metrics.k8s.io cannot be read: {error}") from None


def _amounts(usage: _Usage) -> Resources:
    """Both resources or neither."""
    try:
        return {name: quantities.parse(getattr(usage, name), name) for name in RESOURCES}
    except ValueError:
        return {}


def _pod_usage(items: list[_Pod]) -> Mapping[Key, Resources]:
    pods = {}
    for item in items:
        parts = [_amounts(container.usage) for container in item.containers or ()]
        if parts and all(parts):
            total = {name: sum(part[name] for part in parts) for name in RESOURCES}
            pods[item.metadata.namespace, item.metadata.name] = total
    return pods
