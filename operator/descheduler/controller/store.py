"""Keeps a policy's state in its status, and checks that the policy is still there.

A watch can go silent, and kopf reports no deletion that it missed. So every answer from the API
server is fed back as news of the policy, and a run goes on only while such answers keep coming.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from descheduler.controller import record
from descheduler.controller.tasks import Complaint
from descheduler.controller.timer import Store, Timer
from descheduler.errors import UserError
from descheduler.kube.client import ApiError
from descheduler.kube.events import policy_ref
from descheduler.policy.document import API_VERSION, PLURAL
from descheduler.policy.status import PolicyStatus

log = logging.getLogger(__name__)

POLICIES = f"/apis/{API_VERSION}/{PLURAL}"

TIMEOUT = 5
_PATCH = "application/json-patch+json"
_BETWEEN_WRITES = 0.25
_TICK = 2  # also how often a running policy is read again
_IDLE_READ = 30
_TRUST = 8

Body = dict[str, Any]


class StatusStore(Store):
    def __init__(self, timer: Timer, saved: PolicyStatus, seen: Callable[[Body | None], None]):
        """`seen` is told the policy as the server has it, or None if it is gone."""
        self._timer, self._engine, self._saved, self._seen = timer, timer.engine, saved, seen
        self._path = f"{POLICIES}/{timer.state.name}"
        self._touched = asyncio.Event()
        self._waiters: list[asyncio.Event] = []
        self._confirmed = time.monotonic()
        self._complaint = Complaint(log, f"Policy {timer.state.name}: cannot keep its status")

    def touch(self) -> None:
        self._touched.set()

    async def flush(self) -> None:
        self._waiters.append(kept := asyncio.Event())
        self.touch()
        await kept.wait()

    def doubt(self) -> str:
        if time.monotonic() - self._confirmed < _TRUST:
            return ""
        return f"the policy's status cannot be kept: {self._complaint.text or 'no answer'}"

    async def loop(self) -> None:
        while True:
            self._touched.clear()
            kept = await self.sync()
            await asyncio.sleep(_BETWEEN_WRITES if kept else _TICK)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TICK if kept else 0):
                    await self._touched.wait()

    async def sync(self) -> bool:
        """Writes the status if it has changed. Returns whether the server is up to date."""
        if not self._engine.leading():
            return False
        started, waiters = time.monotonic(), list(self._waiters)
        state = self._timer.refresh()
        current = record.render(state, self._engine.obstacle, self._saved, time.time())
        read_after = _TICK if self._timer.running else _IDLE_READ
        try:
            if current != self._saved:
                await self._write(current)
            elif waiters or started - self._confirmed >= read_after:
                await self._read()
            else:
                return True
        except UserError as error:
            await self._failed(error)
            return False
        self._confirmed = started
        self._complaint.set("")
        for waiter in waiters:
            self._waiters.remove(waiter)
            waiter.set()
        return True

    async def _write(self, current: PolicyStatus) -> None:
        # Replaced whole, since a merge would keep old keys, and never on a successor of that name.
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": self._timer.state.uid},
            {"op": "add", "path": "/status", "value": record.encode(current)},
        ]
        # Not retried here: the Lease must be checked again before each attempt.
        body = await self._engine.api.request(
            "PATCH",
            f"{self._path}/status",
            patch,
            content_type=_PATCH,
            timeout=TIMEOUT,
            retry=False,
        )
        self._saved = current
        self._seen(body)

    async def _read(self) -> None:
        """As a list of one, which needs no right beyond those of the watch."""
        only = {"fieldSelector": f"metadata.name={self._timer.state.name}"}
        try:
            listing = await self._engine.api.request("GET", POLICIES, params=only, timeout=TIMEOUT)
        except ApiError as error:
            if error.status != 404:
                raise
            listing = {"items": []}  # the CRD itself is gone
        self._seen(next(iter(listing["items"]), None))

    async def _failed(self, error: UserError) -> None:
        with contextlib.suppress(UserError):
            await self._read()  # The cause may be that the policy was deleted or replaced.
        await asyncio.sleep(0)  # If so, this task has just been cancelled.
        text = str(error)
        if self._complaint.set(text) and isinstance(error, ApiError):
            state = self._timer.state
            note = f"Nothing is evicted until the status can be written: {text}"
            about = policy_ref(state.name, state.uid)
            self._engine.executor.events.emit(about, "StatusRejected", note, warning=True)
