"""Keeps in the cluster what the next process must know: a single run, or the next leader.

It is an annotation for each policy, on a Lease, since that needs no CRD and no new kind of right.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from descheduler.cluster.snapshot import Workload
from descheduler.errors import UserError
from descheduler.execution.events import Backoff, Pause, PolicyId
from descheduler.execution.ports import Clock
from descheduler.execution.state import StoredRun
from descheduler.execution.tracked import StoredEviction
from descheduler.kube.client import Api, ApiError

log = logging.getLogger("descheduler.execution")

# The first that may be read is used. The others are all that older Roles, and upstream's, grant.
LEASES = ("descheduler-journal", "descheduler-operator", "descheduler")
PREFIX = "journal.descheduler.io/"
ENTRY_BYTES = 96 * 1024  # the annotations of one object may take 256 KiB together
KEEP_SECONDS = 2 * 86400  # by then nothing in an entry holds any more
TIMEOUT = 5
RETRY_SECONDS = 30
ATTEMPTS = 5

Manifest = dict[str, Any]


class Entry(Struct, frozen=True, omit_defaults=True):
    """This is a stored format: fields are only ever added, and unknown ones are ignored."""

    policy: str = ""
    written: int = 0
    evictions: list[StoredEviction] = []  # those in flight, and those whose replacement is missing
    run: StoredRun | None = None
    # These are for policies from files. The others have them in their status.
    backoffs: list[tuple[Workload, Backoff]] = []
    streak: int = 0
    pause: Pause | None = None

    @property
    def empty(self) -> bool:
        return not (self.evictions or self.run or self.backoffs or self.streak or self.pause)


class Journal:
    """Nothing here raises: evictions go on without it, and a warning says what is lost."""

    def __init__(self, api: Api, namespace: str, clock: Clock, leading: Callable[[], bool]) -> None:
        self._api, self._namespace, self._clock, self._leading = api, namespace, clock, leading
        self._names = list(LEASES)
        self._lease: Manifest | None = None  # as it was last read or written
        self._lock = asyncio.Lock()
        self._retry_at = 0.0
        self._complaint = ""

    async def read(self, policy: PolicyId) -> Entry:
        async with self._lock:
            try:
                self._lease = await self._get()
            except UserError as error:
                self._complain(error)
                return Entry()
        return _decode(_annotations(self._lease).get(_key(policy), "{}")) or Entry()

    async def write(self, entries: Callable[[], Mapping[PolicyId, Entry]]) -> bool:
        """`entries` is asked once it is this call's turn, so callers that queue share one write."""
        async with self._lock:
            if not self._leading():
                entries()  # they are dropped, since the leader's will be newer by the time we lead
                return True
            if self._clock.monotonic() < self._retry_at:
                return False
            changes = {_key(policy): _encode(entry) for policy, entry in entries().items()}
            try:
                await self._apply(changes)
            except UserError as error:
                self._lease, self._retry_at = None, self._clock.monotonic() + RETRY_SECONDS
                self._complain(error)
                return False
            self._complaint = ""
            return True

    async def _apply(self, changes: Mapping[str, str]) -> None:
        for attempt in range(ATTEMPTS if changes else 0):
            lease = self._lease or await self._get()
            before = _annotations(lease)
            kept = {k: v for k, v in before.items() if k in changes or not self._stale(k, v)}
            after = {key: value for key, value in (kept | dict(changes)).items() if value}
            if after == before:
                return
            try:
                self._lease = await self._put(lease, after)
                return
            except ApiError as error:
                self._lease = None
                if error.status not in (404, 409) or attempt == ATTEMPTS - 1:
                    raise

    def _stale(self, key: str, text: str) -> bool:
        """As is the entry of a policy that was deleted, or of a file that was edited."""
        if not key.startswith(PREFIX):
            return False
        entry = _decode(text)
        return entry is None or self._clock.now() - entry.written > KEEP_SECONDS

    @property
    def _collection(self) -> str:
        return f"/apis/coordination.k8s.io/v1/namespaces/{self._namespace}/leases"

    async def _get(self) -> Manifest:
        for name in self._names:
            try:
                path = f"{self._collection}/{name}"
                lease: Manifest = await self._api.request("GET", path, timeout=TIMEOUT)
            except ApiError as error:
                if error.status == 403:
                    continue
                if error.status != 404:
                    raise
                kind = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
                lease = kind | {"metadata": {"name": name}, "spec": {}}
            self._names = [name]
            return lease
        raise UserError(
            f"grant create on leases in {self._namespace}, and get and update on {LEASES[0]}"
        )

    async def _put(self, lease: Manifest, annotations: Mapping[str, str]) -> Manifest:
        metadata = {**lease["metadata"], "annotations": annotations}
        method, path = "POST", self._collection
        if "resourceVersion" in metadata:
            method, path = "PUT", f"{path}/{metadata['name']}"
        body = lease | {"metadata": metadata}
        written: Manifest = await self._api.request(method, path, body, timeout=TIMEOUT)
        return written

    def _complain(self, error: UserError) -> None:
        if str(error) != self._complaint:
            self._complaint = str(error)
            log.warning(
                "The next run or leader will not know of replacements that never came, "
                "and may lose one more pod to the same cause: %s",
                error,
            )


def _key(policy: PolicyId) -> str:
    return PREFIX + (policy.uid or policy.digest or "default")


def _annotations(lease: Manifest) -> dict[str, str]:
    return lease["metadata"].get("annotations") or {}


def _encode(entry: Entry) -> str:
    """Gives "" for an entry with nothing in it. What holds the brake is cut last."""
    while len(data := msgspec.json.encode(entry)) > ENTRY_BYTES:
        if entry.backoffs:
            entry = structs.replace(entry, backoffs=entry.backoffs[: len(entry.backoffs) // 2])
        elif len(entry.evictions) > 20 or entry.run is None:
            entry = structs.replace(entry, evictions=entry.evictions[: len(entry.evictions) // 2])
        else:
            entry = structs.replace(entry, run=None)
    return "" if entry.empty else data.decode()


def _decode(text: str) -> Entry | None:
    try:
        return msgspec.json.decode(text, type=Entry)
    except msgspec.DecodeError:
        return None
