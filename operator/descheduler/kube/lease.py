"""Leader election on a Lease, compatible with client-go's.

No two hosts' clocks are compared. A standby counts from when it last saw the record change, and
the leader from just before it sent its last good renewal, so the leader always gives up first.
"""

import asyncio
import logging
import os
import socket
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from math import ceil
from typing import Any
from urllib.parse import quote

from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Election:
    namespace: str
    name: str
    duration: float  # how long a standby waits for a silent leader
    renew_deadline: float  # how long the leader goes on working without a renewal
    retry_period: float


class Lease:
    def __init__(self, api: Api, election: Election) -> None:
        self.identity = f"{os.environ.get('POD_NAME', socket.gethostname())}_{uuid.uuid4().hex[:8]}"
        self.problem = ""  # why the last attempt got no answer
        self._api = api
        self._election = election
        namespace = quote(election.namespace, safe="")
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"
        self._path = f"{self._collection}/{quote(election.name, safe='')}"
        self._seen: dict[str, Any] = {}  # the spec of the last record
        self._expiry = 0.0  # when that record's holder may be replaced
        self._deadline = 0.0  # until when this process may act

    @property
    def held(self) -> bool:
        """Whether this process may act right now. It lapses by itself, in a frozen process too."""
        return time.monotonic() < self._deadline

    async def acquire(self) -> None:
        while True:
            await self._attempt(take_over=True)
            if self.held:
                return
            remaining = self._expiry - time.monotonic()
            retry = self._election.retry_period
            await asyncio.sleep(remaining if 0 < remaining < retry else retry)

    async def keep(self) -> None:
        """Renews until somebody else has had the Lease. In an outage only `held` lapses."""
        while self._holder == self.identity:
            await asyncio.sleep(self._election.retry_period)
            await self._attempt(take_over=False)

    async def release(self) -> None:
        """Lets a standby take over at once. Call it only when all work has stopped."""
        self._deadline = 0.0
        if self._holder != self.identity:
            return
        try:
            async with asyncio.timeout(3):
                vacated = {"holderIdentity": "", "leaseDurationSeconds": 1}
                await self._change(lambda: vacated if self._holder == self.identity else None)
        except (UserError, TimeoutError) as error:
            log.warning("The Lease was not released and will expire: %s", str(error) or "no answer")

    @property
    def _holder(self) -> str:
        return self._seen.get("holderIdentity") or ""

    async def _attempt(self, take_over: bool) -> None:
        def claim() -> dict[str, Any] | None:
            vacant = not self._holder or time.monotonic() >= self._expiry
            ours = self._holder == self.identity or (take_over and vacant)
            return self._claim() if ours else None

        started, problem = time.monotonic(), ""
        try:
            # Half the deadline leaves time for a second try after a request that hangs.
            async with asyncio.timeout(self._election.renew_deadline / 2):
                if await self._change(claim):
                    self._deadline = started + self._election.renew_deadline
        except (UserError, TimeoutError) as error:
            problem = str(error) or "the API server did not answer in time"
        if problem and problem != self.problem:
            log.warning("Cannot use the Lease %s: %s", self._election.name, problem)
        self.problem = problem

    async def _change(self, changes: Callable[[], dict[str, Any] | None]) -> bool:
        """Reads, decides and writes, and starts over if a rival or the journal wrote in between."""
        while True:
            record = await self._read()
            if (wanted := changes()) is None:
                return False
            try:
                await self._write(record, wanted)
            except ApiError as error:
                if error.status != 409:
                    raise
            else:
                return True

    async def _read(self) -> dict[str, Any] | None:
        try:
            record: dict[str, Any] = await self._api.request("GET", self._path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None  # The holder of a deleted Lease may still be working, so it is remembered.
        self._observe(record)
        return record

    def _observe(self, record: dict[str, Any]) -> None:
        if (spec := record.get("spec") or {}) != self._seen:
            self._seen = spec
            duration = spec.get("leaseDurationSeconds") or self._election.duration
            self._expiry = time.monotonic() + duration
        if self._holder != self.identity:
            self._deadline = 0.0

    def _claim(self) -> dict[str, Any]:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": ceil(self._election.duration),
            "renewTime": now,
        }
        if self._holder != self.identity:
            transitions = self._seen.get("leaseTransitions", -1) + 1
            claim |= {"acquireTime": now, "leaseTransitions": transitions}
        return claim

    async def _write(self, record: dict[str, Any] | None, changes: dict[str, Any]) -> None:
        """Fails with 409 if anybody has written since `record` was read."""
        body = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": record["metadata"] if record else {"name": self._election.name},
            "spec": self._seen | changes,
        }
        method, path = ("PUT", self._path) if record else ("POST", self._collection)
        self._observe(await self._api.request(method, path, body))
