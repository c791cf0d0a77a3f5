"""The sandbox's only stand-in: it reports pods as started and stopped, and runs nothing."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import aiohttp
import msgspec

from descheduler.sandbox.admin import FAILURES, Admin
from descheduler.sandbox.objects import Manifest, running


def is_ready(pod: Manifest) -> bool:
    """Ready, and not on its way out."""
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", ())}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class Kubelets:
    """Its public attributes can be set at any time. Callbacks run on the sandbox's thread."""

    def __init__(self, admin: Admin) -> None:
        self.start_delay = 0.3  # seconds from being bound to being Ready
        self.stop_delay = 0.1  # seconds from being deleted to being gone
        # Pods that start from now on stay Running but not Ready for as long as this holds of them.
        self.never_ready: Callable[[Manifest], bool] = lambda pod: False
        self.paused = False
        self.listeners: list[Callable[[Manifest, bool], None]] = []  # a pod, and whether it is gone
        self._admin = admin
        self._pods: dict[str, Manifest] = {}  # all these are by UID
        self._starting: dict[str, float] = {}  # since when
        self._stopping: dict[str, float] = {}
        self._held: set[str] = set()  # started by us, and not Ready yet

    async def run(self) -> None:
        await asyncio.gather(self._follow(), self._work())

    async def _follow(self) -> None:
        while True:
            with contextlib.suppress(*FAILURES):
                await self._list_and_watch()
            await asyncio.sleep(0.2)

    async def _list_and_watch(self) -> None:
        listing = await self._admin.request("GET", "/api/v1/pods")
        for uid in self._pods.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
            self._see(self._pods[uid], gone=True)
        for pod in listing["items"]:
            self._see(pod, gone=False)
        path = f"/api/v1/pods?watch=true&resourceVersion={listing['metadata']['resourceVersion']}"
        async with self._admin.session.get(path, timeout=aiohttp.ClientTimeout()) as response:
            response.raise_for_status()
            async for line in response.content:
                event = msgspec.json.decode(line)
                if event["type"] == "ERROR":
                    return
                self._see(event["object"], gone=event["type"] == "DELETED")

    def _see(self, pod: Manifest, gone: bool) -> None:
        uid, status = pod["metadata"]["uid"], pod["status"]
        self._pods[uid] = pod
        leaving = gone or "deletionTimestamp" in pod["metadata"]
        # A pod that came with a status of its own, such as a crash loop, keeps it.
        fresh = status["phase"] == "Pending" and "containerStatuses" not in status
        held = uid in self._held and status["phase"] == "Running" and not is_ready(pod)
        if pod["spec"].get("nodeName") and (fresh or held) and not leaving:
            self._starting.setdefault(uid, time.monotonic())
        else:
            self._starting.pop(uid, None)
            self._held.discard(uid)
        if gone:
            del self._pods[uid]
            self._stopping.pop(uid, None)
        elif leaving and pod["metadata"].get("deletionGracePeriodSeconds"):
            self._stopping.setdefault(uid, time.monotonic())
        else:
            self._stopping.pop(uid, None)
        for listener in self.listeners:
            listener(pod, gone)

    async def _work(self) -> None:
        while True:
            await asyncio.sleep(0.05)
            if not self.paused:
                await asyncio.gather(
                    *map(self._start, self._due(self._starting, self.start_delay)),
                    *map(self._stop, self._due(self._stopping, self.stop_delay)),
                )

    def _due(self, waiting: dict[str, float], delay: float) -> list[Manifest]:
        latest = time.monotonic() - delay
        return [self._pods[uid] for uid, since in waiting.items() if since <= latest]

    async def _start(self, pod: Manifest) -> None:
        ready = not self.never_ready(pod)
        if not ready:
            if pod["status"]["phase"] == "Running":
                return
            self._held.add(pod["metadata"]["uid"])
        body = {
            "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
            "status": running(pod["spec"], time.time(), ready=ready),
        }
        await self._send("PATCH", pod, "/status", body)

    async def _stop(self, pod: Manifest) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        await self._send("DELETE", pod, "", options)

    async def _send(self, method: str, pod: Manifest, suffix: str, body: Manifest) -> None:
        """A failure needs no handling: the pod stays due until the watch shows it changed."""
        path = "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])
        with contextlib.suppress(*FAILURES):
            await self._admin.request(method, path + suffix, body)
