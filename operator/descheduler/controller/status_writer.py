"""Keeps a policy's status up to date, and checks that the policy is still there.

A watch can go silent, and kopf reports no deletion that it missed. So every answer from the API
server is passed on as news of the policy, and a run goes on only while such answers keep coming.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from descheduler.controller import stored
from descheduler.controller.tasks import Complaint, wait
from descheduler.controller.worker import StateStore
from descheduler.errors import UserError
from descheduler.execution.events import PolicyId
from descheduler.execution.ports import Clock
from descheduler.kube.client import Api, ApiError
from descheduler.kube.events import Events, policy_ref
from descheduler.policy.document import API_VERSION, PLURAL
from descheduler.policy.status import PolicyStatus, RunResult

log = logging.getLogger(__name__)

POLICIES = f"/apis/{API_VERSION}/{PLURAL}"
JSON_PATCH = "application/json-patch+json"
TIMEOUT = 5

_BETWEEN_WRITES = 0.25
_TICK = 2  # also how often a running policy is read again
_IDLE_READ = 30
_TRUST = 8
_PROMPT_EVICTIONS = 10  # the status of a larger run follows it only at each tick, to spare etcd

Body = dict[str, Any]


def version_of(body: Body) -> int:
    return int(body["metadata"]["resourceVersion"])


class StatusWriter(StateStore):
    def __init__(
        self,
        id: PolicyId,
        body: Body,
        render: Callable[[PolicyStatus], PolicyStatus],
        answered: Callable[[Body | None], None],
        *,
        api: Api,
        events: Events,
        clock: Clock,
        leading: Callable[[], bool],
    ) -> None:
        """`render` gives the status that follows a saved one. `answered` is told the policy as
        the server has it, or None if it is gone."""
        self._id, self._render, self._answered = id, render, answered
        self._api, self._events, self._clock, self._leading = api, events, clock, leading
        self.saved = stored.of_policy(body)
        # The server prunes the fields that its CRD lacks, so its own copy is the one to compare.
        self._as_stored, self._version = body.get("status"), version_of(body)
        self._overwritten = False
        self._touched, self._awaited = asyncio.Event(), asyncio.Event()
        self._waiters: list[asyncio.Event] = []
        self._confirmed = clock.monotonic()
        self._complaint = Complaint(log, f"Policy {id.name}: cannot keep its status")

    def touch(self, urgent: bool = True) -> None:
        """The state has changed."""
        run = self.saved.last_run
        if urgent or not run or len(run.evictions) <= _PROMPT_EVICTIONS:
            self._touched.set()

    def observe(self, body: Body) -> None:
        """Notices a status that somebody else has changed or wiped."""
        if version_of(body) > self._version:
            self._version = version_of(body)
            self._overwritten = body.get("status") != self._as_stored

    async def flush(self) -> None:
        """Returns when the state as it is now has been stored."""
        self._waiters.append(kept := asyncio.Event())
        self.touch()
        self._awaited.set()
        await kept.wait()

    def stale_reason(self) -> str:
        """Why the policy may no longer be what it was, if it may."""
        if self._clock.monotonic() - self._confirmed < _TRUST:
            return ""
        return f"the policy's status cannot be kept: {self._complaint.text or 'no answer'}"

    async def loop(self) -> None:
        while True:
            self._touched.clear()
            self._awaited.clear()
            if await self.sync():
                # A run begins with a flush, and must not sit out the pause.
                await wait(self._awaited, _BETWEEN_WRITES)
                await wait(self._touched, _TICK)
            else:
                await asyncio.sleep(_TICK)

    async def sync(self) -> bool:
        """Writes the status if it has changed. Returns whether the server is up to date."""
        if not self._leading():
            return False
        started, waiters = self._clock.monotonic(), list(self._waiters)
        current = self._render(self.saved)
        running = current.last_run and current.last_run.result == RunResult.RUNNING
        try:
            if current != self.saved or self._overwritten:
                await self._write(current)
            elif waiters or started - self._confirmed >= (_TICK if running else _IDLE_READ):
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
            {"op": "test", "path": "/metadata/uid", "value": self._id.uid},
            {"op": "add", "path": "/status", "value": stored.encode(current)},
        ]
        path = f"{POLICIES}/{self._id.name}/status"
        # Not retried here: the Lease must be checked again before each attempt.
        body = await self._api.request(
            "PATCH", path, patch, content_type=JSON_PATCH, timeout=TIMEOUT, retry=False
        )
        self.saved, self._overwritten = current, False
        self._as_stored, self._version = body.get("status"), version_of(body)
        self._answered(body)

    async def _read(self) -> None:
        """As a list of one, which needs no right beyond those of the watch."""
        only = {"fieldSelector": f"metadata.name={self._id.name}"}
        try:
            listing = await self._api.request("GET", POLICIES, params=only, timeout=TIMEOUT)
        except ApiError as error:
            if error.status != 404:
                raise
            listing = {"items": []}  # the CRD itself is gone
        body = next(iter(listing["items"]), None)
        self._overwritten = body is not None and body.get("status") != self._as_stored
        self._answered(body)

    async def _failed(self, error: UserError) -> None:
        with suppress(UserError):
            await self._read()  # The cause may be that the policy was deleted or replaced.
        await asyncio.sleep(0)  # If so, this task has just been cancelled.
        if self._complaint.set(str(error)) and isinstance(error, ApiError):
            note = f"Nothing is evicted until the status can be written: {error}"
            about = policy_ref(self._id.name, self._id.uid)
            self._events.emit(about, "StatusRejected", note, warning=True)
