"""The DeschedulerPolicies of a cluster: judges each one, and gives it a timer while leading."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from descheduler.controller import record
from descheduler.controller.conditions import RUN_REQUEST
from descheduler.controller.engine import Engine
from descheduler.controller.state import Revision
from descheduler.controller.store import POLICIES, TIMEOUT, Body, StatusStore
from descheduler.controller.summary import clip
from descheduler.controller.tasks import Complaint
from descheduler.controller.timers import Timers
from descheduler.controller.watch import watch_policies
from descheduler.errors import UserError
from descheduler.kube.client import ApiError
from descheduler.kube.events import policy_ref
from descheduler.policy.compile import compile_resource

log = logging.getLogger(__name__)

_RETRY = 2
_LAST_WORDS = 3  # seconds for the final status writes


@dataclass(frozen=True)
class _Known:
    body: Body
    revision: Revision
    since: float


def _uid(body: Body) -> str:
    return str(body["metadata"]["uid"])


def _version(body: Body) -> int:
    return int(body["metadata"]["resourceVersion"])


class Policies:
    def __init__(self, engine: Engine, timers: Timers, kopf_started: Callable[[], None]) -> None:
        self._engine, self._timers, self._kopf_started = engine, timers, kopf_started
        self._known: dict[str, _Known] = {}
        self._leading = False
        self._unsaved: list[StatusStore] = []
        self._complaint = Complaint(log, "Cannot read policies")

    @property
    def problem(self) -> str:
        return self._complaint.text

    async def watch(self) -> None:
        while True:
            await self._list()  # kopf would pass over a missing CRD, and never look again
            try:
                await watch_policies(self._engine.api, self._heard, self._kopf_started)
            except Exception as error:
                log.warning("Restarting the watch of policies after %r", error)
            await asyncio.sleep(_RETRY)

    async def lead(self) -> None:
        """Runs the policies until cancelled."""
        await self._engine.executor.recover()
        await self._list()  # the watch may not yet show what the last leader wrote as it left
        self._leading = True
        try:
            for name in self._known:
                self._reconcile(name)
            await asyncio.Event().wait()
        finally:
            self._leading = False
            if self._engine.leading():  # otherwise the status is already somebody else's
                self._unsaved = [t.store for t in self._timers if isinstance(t.store, StatusStore)]
            await self._timers.clear()

    async def save(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORDS):
                await asyncio.gather(*(store.sync() for store in self._unsaved))

    async def _list(self) -> None:
        while True:
            try:
                listing = await self._engine.api.request("GET", POLICIES)
                break
            except UserError as error:
                missing = isinstance(error, ApiError) and error.status == 404
                advice = "the DeschedulerPolicy CRD is not installed; kubectl apply -f crds/"
                self._complaint.set(advice if missing else str(error))
                await asyncio.sleep(_RETRY)
        self._complaint.set("")
        present = {_uid(body) for body in listing["items"]}
        for known in list(self._known.values()):
            if _uid(known.body) not in present and _version(known.body) <= _version(listing):
                self._heard(known.body, deleted=True)
        for body in listing["items"]:
            self._heard(body, deleted=False)

    def _answered(self, asked: Body, body: Body | None) -> None:
        """Takes the API server's direct answer about a policy."""
        known = self._known.get(asked["metadata"]["name"])
        if body and known and time.monotonic() - known.since > TIMEOUT:
            # Too late to be an answer that was overtaken, so a lower version means a restored etcd.
            self._update(body)
        else:
            self._heard(body or asked, deleted=body is None)

    def _heard(self, body: Body, deleted: bool) -> None:
        """Takes news that may be out of date, since it comes by several ways."""
        name = body["metadata"]["name"]
        known = self._known.get(name)
        if deleted:
            if known and _uid(known.body) == _uid(body):
                self._forget(name)
        elif not known or _version(body) > _version(known.body):
            self._update(body)

    def _update(self, body: Body) -> None:
        name, generation = body["metadata"]["name"], body["metadata"]["generation"]
        ending = "deletionTimestamp" in body["metadata"]  # held up by somebody's finalizer
        if name in self._known and (ending or _uid(self._known[name].body) != _uid(body)):
            self._forget(name)
        if ending:
            return
        known = self._known.get(name)
        unchanged = known and known.revision.generation == generation
        revision = known.revision if known and unchanged else self._judge(body)
        self._known[name] = _Known(body, revision, time.monotonic())
        if self._leading:
            self._reconcile(name)

    def _forget(self, name: str) -> None:
        log.info("Policy %s was deleted", name)
        del self._known[name]
        self._timers.remove(name)
        self._engine.executor.meter.forget(name)

    def _judge(self, body: Body) -> Revision:
        name, generation = body["metadata"]["name"], body["metadata"]["generation"]
        try:
            revision = self._engine.admit(compile_resource(body), generation)
        except UserError as error:
            revision = Revision(generation, problem="; ".join(str(error).splitlines()))
        except Exception as error:  # such as from the arguments of somebody's plugin
            log.exception("Policy %s could not be judged", name)
            revision = Revision(generation, problem=f"internal error: {error!r}")
        if revision.active:
            self._engine.executor.meter.track(name, revision.active)
        else:
            self._engine.executor.meter.forget(name)
        return revision

    def _reconcile(self, name: str) -> None:
        body, revision, now = self._known[name].body, self._known[name].revision, time.time()
        timer = self._timers.get(name)
        if timer is None:
            saved = record.decode(body.get("status"), name)
            timer = self._timers.add(record.restore(name, _uid(body), revision, saved, now))
            timer.store = store = StatusStore(timer, saved, partial(self._answered, body))
            self._timers.start(timer, timer.loop())
            self._timers.start(timer, store.loop())
            self._announce(body, revision)
        elif timer.state.revision is not revision:
            timer.edit(revision)
            self._announce(body, revision)
        request = (body["metadata"].get("annotations") or {}).get(RUN_REQUEST, "")
        if timer.state.ask(clip(request, 256), now):
            timer.wake()

    def _announce(self, body: Body, revision: Revision) -> None:
        name = body["metadata"]["name"]
        if revision.policy:
            log.info("Policy %s: generation %d is in force", name, revision.generation)
            return
        log.error("Policy %s is invalid and evicts nothing: %s", name, clip(revision.problem, 4096))
        about = policy_ref(name, _uid(body))
        self._engine.executor.events.emit(about, "InvalidPolicy", revision.problem, warning=True)
