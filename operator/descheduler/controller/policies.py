"""The cluster's DeschedulerPolicies, each in the latest form that any source has told of."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from descheduler.controller.conditions import RUN_REQUEST
from descheduler.controller.sizes import clip
from descheduler.controller.status import Revision
from descheduler.controller.status_writer import POLICIES, TIMEOUT, Body, version_of
from descheduler.controller.tasks import Complaint
from descheduler.errors import UserError
from descheduler.execution.events import PolicyId
from descheduler.execution.ports import Clock
from descheduler.execution.request import Installation
from descheduler.kube.client import Api, ApiError
from descheduler.policy.compile import compile_resource
from descheduler.usage.meter import Meter

log = logging.getLogger(__name__)

RETRY = 2


@dataclass(frozen=True)
class KnownPolicy:
    body: Body
    revision: Revision
    since: float

    @property
    def id(self) -> PolicyId:
        return _id(self.body)

    @property
    def run_request(self) -> str:
        return clip((self.body["metadata"].get("annotations") or {}).get(RUN_REQUEST, ""), 256)


class Timers(Protocol):
    """Whoever runs the policies."""

    def start_or_change(self, policy: KnownPolicy) -> None: ...

    def stop(self, id: PolicyId) -> None: ...


def _id(body: Body) -> PolicyId:
    return PolicyId(body["metadata"]["name"], body["metadata"]["uid"])


def validate(body: Body, installation: Installation) -> Revision:
    generation = body["metadata"]["generation"]
    try:
        policy = compile_resource(body)
    except UserError as error:
        return Revision(generation, problem="; ".join(str(error).splitlines()))
    except Exception as error:  # such as from the arguments of somebody's plugin
        log.exception("Policy %s could not be validated", body["metadata"]["name"])
        return Revision(generation, problem=f"internal error: {error!r}")
    problem = installation.forbids(policy.settings)
    return Revision(generation, None if problem else policy, problem)


class Policies:
    """A standby keeps them too, and samples load for them, so that it can take over at once."""

    def __init__(self, api: Api, meter: Meter, installation: Installation, clock: Clock) -> None:
        self._api, self._meter, self._installation, self._clock = api, meter, installation, clock
        self._known: dict[str, KnownPolicy] = {}
        self._timers: Timers | None = None
        self._complaint = Complaint(log, "Cannot read policies")

    @property
    def problem(self) -> str:
        return self._complaint.text

    def get(self, name: str) -> KnownPolicy | None:
        return self._known.get(name)

    def run_on(self, timers: Timers) -> Callable[[], None]:
        """Tells `timers` of each policy and of each change. Returns the way to stop."""
        self._timers = timers
        for known in self._known.values():
            timers.start_or_change(known)
        return lambda: setattr(self, "_timers", None)

    def put(self, body: Body) -> None:
        """Takes news that may be out of date, since it comes by several ways."""
        known = self._known.get(body["metadata"]["name"])
        if not known or version_of(body) > version_of(known.body):
            self._update(body)

    def remove(self, body: Body) -> None:
        self._forget(_id(body))

    def answered(self, id: PolicyId, body: Body | None) -> None:
        """Takes the API server's direct answer about a policy."""
        known = self._known.get(id.name)
        if body is None:
            self._forget(id)
        elif known and self._clock.monotonic() - known.since > TIMEOUT:
            # Too late to be an answer that was overtaken, so a lower version means a restored etcd.
            self._update(body)
        else:
            self.put(body)

    async def refresh(self) -> None:
        """Lists them all, for as long as it takes."""
        listing = await self._list()
        present = {_id(body) for body in listing["items"]}
        for known in list(self._known.values()):
            if known.id not in present and version_of(known.body) <= version_of(listing):
                self._forget(known.id)
        for body in listing["items"]:
            self.put(body)

    async def _list(self) -> Body:
        while True:
            try:
                listing: Body = await self._api.request("GET", POLICIES)
            except UserError as error:
                missing = isinstance(error, ApiError) and error.status == 404
                advice = "the DeschedulerPolicy CRD is not installed; kubectl apply -f crds/"
                self._complaint.set(advice if missing else str(error))
                await asyncio.sleep(RETRY)
            else:
                self._complaint.set("")
                return listing

    def _update(self, body: Body) -> None:
        id = _id(body)
        ending = "deletionTimestamp" in body["metadata"]  # held up by somebody's finalizer
        if (old := self._known.get(id.name)) and (ending or old.id != id):
            self._forget(old.id)
        if ending:
            return
        old = self._known.get(id.name)
        unchanged = old and old.revision.generation == body["metadata"]["generation"]
        revision = old.revision if old and unchanged else self._validate(body)
        known = self._known[id.name] = KnownPolicy(body, revision, self._clock.monotonic())
        if self._timers:
            self._timers.start_or_change(known)

    def _validate(self, body: Body) -> Revision:
        name, revision = body["metadata"]["name"], validate(body, self._installation)
        if revision.active:
            self._meter.track(name, revision.active)
        else:
            self._meter.forget(name)
        return revision

    def _forget(self, id: PolicyId) -> None:
        if (known := self._known.get(id.name)) and known.id == id:
            log.info("Policy %s was deleted", id.name)
            del self._known[id.name]
            self._meter.forget(id.name)
            if self._timers:
                self._timers.stop(id)
