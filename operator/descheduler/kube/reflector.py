"""Keeps one kind of a Store equal to the cluster: a list, and then one watch after another."""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Hashable
from typing import Any

from descheduler.cluster.kinds import PODS, Kind
from descheduler.cluster.store import Store
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError
from descheduler.kube.encodings import ACCEPT, Json, Status, encoding_of
from descheduler.kube.listing import SLICE, current_revision, is_denial, list_kind, revision

log = logging.getLogger(__name__)

_CATCH_UP_SECONDS = 0.5
_DENIED_SECONDS = 60  # between attempts at an optional kind that we may not read
_STARTING_SECONDS = 10  # An API server that is starting denies everything until it has read RBAC.
_FIRST_DELAY, _LONGEST_DELAY = 0.2, 5.0

Listener = Callable[[Any, Any], None]  # the old record and the new; None where there is none


class Reflector:
    def __init__(
        self,
        api: Api,
        kind: Kind,
        store: Store,
        listeners: list[Listener],
        progress: asyncio.Event,
        watch_seconds: int,
    ) -> None:
        self._api, self.kind, self._store = api, kind, store
        self._listeners, self._progress = listeners, progress
        self._watch_seconds, self._patience = watch_seconds, max(watch_seconds * 1.25, 3)
        self._version = ""
        self._listed_before = False
        self._current = False  # its watch is open and has caught up
        self._interrupted = False  # it has failed, and has not caught up since
        self._replay: asyncio.TimerHandle | None = None
        self._replay_until = 0
        self._denied_since: float | None = None
        self.complete = False  # the table holds a whole list
        self.denied = False  # the kind is optional, and we may not read it
        self.error: UserError | None = None
        self.heard = time.monotonic()

    @property
    def fresh(self) -> bool:
        return self.denied or (self._current and time.monotonic() - self.heard < self._patience)

    async def run(self) -> None:
        try:
            await self._follow()
        except Exception as error:
            log.exception("the watch of %s has died", self.kind.resource)
            self.error = UserError(f"the watch of {self.kind.resource} has died: {error!r}")
        finally:
            self._current = False
            self._progress.set()

    async def _follow(self) -> None:
        delay = _FIRST_DELAY
        while True:
            try:
                if not self.complete:
                    await self._list()
                began = time.monotonic()
                await self._watch()
                if time.monotonic() - began < _FIRST_DELAY:  # never spin on a proxy that ends it
                    await asyncio.sleep(1)
            except UserError as error:
                if self.denied or (self.kind.optional and self._is_lasting_denial(error)):
                    self._go_without(error)
                    await asyncio.sleep(_DENIED_SECONDS)
                    continue
                if self._current:
                    delay = _FIRST_DELAY
                self._fail(error)
                await asyncio.sleep(delay * random.uniform(0.5, 1))
                delay = min(delay * 2, _LONGEST_DELAY)

    def _is_lasting_denial(self, error: UserError) -> bool:
        """A kind that was read before is not given up at once, since it may protect pods."""
        now = time.monotonic()
        self._denied_since = (self._denied_since or now) if is_denial(error) else None
        if self._denied_since is None:
            return False
        return not self._listed_before or now - self._denied_since >= _STARTING_SECONDS

    def _go_without(self, error: UserError) -> None:
        if not self.denied:
            action = error.action if isinstance(error, ApiError) else "read it"
            log.warning("not allowed to %s, so %s", action, self.kind.without)
        # What was read before would go stale. Its objects were not deleted, so no listener is told.
        self._store.tables[self.kind].clear()
        self.denied, self.error = True, None
        self.complete = self._listed_before = self._current = self._interrupted = False
        self._progress.set()

    def _fail(self, error: UserError) -> None:
        expired = isinstance(error, ApiError) and error.status == 410
        too_new = isinstance(error, ApiError) and "too large resource version" in str(error).lower()
        if expired or too_new:  # routine, and mended by listing again
            log.debug("listing %s again: %s", self.kind.resource, error)
            self.complete, self.error = False, None
        else:
            if self._current and self.kind is PODS:  # one line for an outage, not one a kind
                log.warning("the cluster's state may be out of date: %s", error)
            self.error = error
        self._current, self._interrupted = False, True
        self._progress.set()

    async def _list(self) -> None:
        unseen = set(self._store.tables[self.kind])

        def take(encoding: Json, data: bytes) -> None:
            key, record = encoding.entry(self._store, self.kind, data)
            unseen.discard(key)
            self._put(key, record)

        # A server that lags must not take us back to before what we have already seen.
        self._version = await list_kind(self._api, self.kind, take, latest=self._listed_before)
        for count, key in enumerate(unseen, 1):
            self._put(key, None)
            if count % SLICE == 0:
                await asyncio.sleep(0)
        self.complete = self._listed_before = True
        self.heard = time.monotonic()

    async def _watch(self) -> None:
        params: dict[str, str | int] = {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": self._watch_seconds,
        }
        headers = {"Accept": ACCEPT, "Accept-Encoding": "identity"}
        path = self.kind.path
        if self._interrupted:
            self._replay_until = await current_revision(self._api, self.kind, self._patience)
        async with self._api.open("GET", path, params, headers, silence=self._patience) as response:
            self.heard, self.error = time.monotonic(), None
            self._await_replay(_CATCH_UP_SECONDS if self._interrupted else 0)
            try:
                encoding = encoding_of(response)
                async for events in encoding.events():
                    for start in range(0, len(events), SLICE):
                        self._apply(encoding, events[start : start + SLICE])
                        await asyncio.sleep(0)
            finally:
                self._await_replay(None)
        if not self._interrupted:
            self._caught_up()

    def _await_replay(self, silence: float | None) -> None:
        """After a gap, what was missed (or a 410) arrives first. It is over once the watch has
        reached the revision of its start or, since a quiet kind never does, has fallen silent."""
        if self._replay:
            self._replay.cancel()
        if silence is not None:
            self._replay = asyncio.get_running_loop().call_later(silence, self._caught_up)

    def _caught_up(self) -> None:
        if self.denied:
            log.info("%s can now be read", self.kind.resource)
        self._current, self.heard = True, time.monotonic()
        self._interrupted = self.denied = False
        self._denied_since = None
        self._progress.set()

    def _apply(self, encoding: Json, events: list[tuple[str, bytes]]) -> None:
        for change, data in events:
            if change == "ERROR":
                status = encoding.decode(data, Status)
                raise ApiError(status.code, status.message, action=f"watch {self.kind.resource}")
            if change != "BOOKMARK":
                key, record = encoding.entry(self._store, self.kind, data)
                self._put(key, None if change == "DELETED" else record)
            self._version = encoding.version(data)
        if self._interrupted:
            reached = revision(self._version) >= self._replay_until
            self._await_replay(0 if reached else _CATCH_UP_SECONDS)
        self.heard = time.monotonic()
        self._progress.set()

    def _put(self, key: Hashable, new: Any) -> None:
        old = self._store.put(self.kind, key, new)
        if old is new or not (self._listeners and self._listed_before):
            return
        namesake = self.kind is PODS and old and new and old.uid != new.uid
        for change in [(old, None), (None, new)] if namesake else [(old, new)]:
            for listener in tuple(self._listeners):
                try:
                    listener(*change)
                except Exception:
                    log.exception("a listener to %s failed", self.kind.resource)
