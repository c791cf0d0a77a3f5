"""Kubernetes Events, posted in the background. Past a rate they are dropped, never waited for."""

import asyncio
import contextlib
import functools
import logging
import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from descheduler.errors import UserError
from descheduler.kube.client import Api
from descheduler.text import printable

log = logging.getLogger(__name__)

CONTROLLER = "descheduler.io/descheduler"
NOTE_BYTES = 1024  # the API server's limit
FLUSH_SECONDS = 5


class Reference(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


def policy_ref(name: str, uid: str) -> Reference:
    return Reference("descheduler.io/v1beta1", "DeschedulerPolicy", "", name, uid)


@dataclass
class Allowance:
    """A token bucket."""

    burst: int
    per_second: float
    spent: float = 0
    time: float = 0

    def take(self, now: float) -> bool:
        self.spent = max(0, self.spent - (now - self.time) * self.per_second)
        self.time = now
        if self.spent + 1 > self.burst:
            return False
        self.spent += 1
        return True


class Events:
    def __init__(
        self,
        api: Api,
        clock: Callable[[], float] = time.monotonic,
        leading: Callable[[], bool] = lambda: True,
    ) -> None:
        self._api, self._clock, self._leading = api, clock, leading
        self._queue: asyncio.Queue[dict[str, Any]] = asyncio.Queue(maxsize=1000)
        self._complaint = ""
        # Apart for warnings and for policies, so that a mass cleanup cannot crowd those out.
        self._overall = functools.cache(lambda _warning, _namespaced: Allowance(300, 5))
        self._each = functools.lru_cache(4096)(lambda _uid, _reason: Allowance(25, 1 / 60))

    async def __aenter__(self) -> "Events":
        self._senders = [asyncio.create_task(self._send()) for _ in range(4)]
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._queue.join(), FLUSH_SECONDS)
        finally:
            for sender in self._senders:
                sender.cancel()

    def emit(self, about: Reference, reason: str, note: str, warning: bool = False) -> None:
        now = self._clock()
        overall = self._overall(warning, bool(about.namespace))
        if self._each(about.uid, reason).take(now) and overall.take(now) and not self._queue.full():
            self._queue.put_nowait(_manifest(about, reason, note, warning))

    async def _send(self) -> None:
        while True:
            event = await self._queue.get()
            path = f"/apis/events.k8s.io/v1/namespaces/{event['metadata']['namespace']}/events"
            try:
                if self._leading():
                    await self._api.request("POST", path, event)
            except UserError as error:
                if str(error) != self._complaint:
                    self._complaint = str(error)
                    log.warning("An Event was lost: %s", error)
            finally:
                self._queue.task_done()


def _manifest(about: Reference, reason: str, note: str, warning: bool) -> dict[str, Any]:
    return {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {
            "name": f"{about.name[:200].rstrip('.-')}.{secrets.token_hex(8)}",
            # For a cluster-scoped object the API server takes no other namespace.
            "namespace": about.namespace or "default",
        },
        "regarding": {
            "apiVersion": about.api_version,
            "kind": about.kind,
            "namespace": about.namespace,
            "name": about.name,
            "uid": about.uid,
        },
        "eventTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "type": "Warning" if warning else "Normal",
        "action": "Descheduled",
        "reason": reason[:128],
        "note": printable(note).encode()[:NOTE_BYTES].decode(errors="ignore"),
        "reportingController": CONTROLLER,
        "reportingInstance": socket.gethostname()[:128],
    }
