"""The parameter of the chart's MutatingAdmissionPolicy: whose new pods it holds, and until when.

Each awaited owner is one annotation, so processes that direct at the same time do not overwrite
each other. An entry lapses within seconds unless it is renewed. A process that dies therefore
leaves no gate behind for the workload's later pods.
"""

import asyncio
import math
import secrets
from collections.abc import Collection, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError

NAME = "directing.descheduler.io"
PATH = f"/apis/node.k8s.io/v1/runtimeclasses/{NAME}"
ENTRY = "awaited.descheduler.io/"  # followed by the owner's UID
LIFETIME = 5  # seconds
TIMEOUT = 5  # for one request, and for a change to come into force

_IN_FORCE = "descheduler.io/in-force"

Names = Mapping[str, Collection[str]]  # pod names by owner UID; with no name, any pod is held


async def delete(api: Api) -> None:
    """Ends directing until the chart is installed again, and waits for pods now in admission."""
    try:
        await api.request("DELETE", PATH)
    except ApiError as error:
        if error.status != 404:
            raise
    await asyncio.sleep(2)


class Parameter:
    def __init__(self, api: Api) -> None:
        self.holder = secrets.token_hex(4)  # labels the pods that are held for this process
        self.written_at = -math.inf  # by the event loop's clock
        self._api = api
        self._written: set[str] = set()  # the keys that may be on the object
        self._version = 1  # its resourceVersion after our last write
        self._server_time: tuple[datetime, float] | None = None  # and the loop's time just then

    async def write(self, awaited: Names) -> None:
        """Makes these our only entries, each with a new deadline. Calls must not overlap."""
        entries: dict[str, str | None] = dict.fromkeys(self._written)
        if awaited:
            deadline = f"{await self._now() + timedelta(seconds=LIFETIME):%Y-%m-%dT%H:%M:%SZ}"
            for owner, names in awaited.items():
                entries[ENTRY + owner] = " ".join([deadline, self.holder, *names])
        if entries:
            self._written = set(entries)  # a write can land although it is never answered
            await self._annotate(entries)
            self._written = {key for key, value in entries.items() if value}

    async def clear_others(self) -> None:
        """A process that is still alive writes its entries again within a second or two."""
        annotations = (await self._probe())["annotations"]
        others = {key for key in annotations if key.startswith(ENTRY)} - self._written
        if others:
            await self._annotate(dict.fromkeys(others))

    async def wait_in_force(self) -> None:
        """Returns once admission goes by our last write. It reads the object from a cache."""
        loop, wanted, pause = asyncio.get_running_loop(), self._version, 0.005
        deadline = loop.time() + TIMEOUT
        while int((await self._probe())["annotations"][_IN_FORCE]) < wanted:
            if loop.time() > deadline:
                raise UserError(f"the MutatingAdmissionPolicy {NAME} is not in force")
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.25)

    async def _annotate(self, annotations: Mapping[str, str | None]) -> None:
        patch = {"metadata": {"annotations": annotations}}
        written = await self._api.request("PATCH", PATH, patch, timeout=TIMEOUT)
        self._version = max(self._version, int(written["metadata"]["resourceVersion"]))
        self.written_at = asyncio.get_running_loop().time()

    async def _probe(self) -> Any:
        """A dry run, in which the policy overwrites our 0 with the version that it goes by."""
        patch = {"metadata": {"annotations": {_IN_FORCE: "0"}}}
        answer = await self._api.request(
            "PATCH", PATH, patch, params={"dryRun": "All"}, timeout=TIMEOUT
        )
        stamps = (entry["time"] for entry in answer["metadata"].get("managedFields", ()))
        now = max(map(datetime.fromisoformat, stamps), default=datetime.now(UTC))
        self._server_time = now, asyncio.get_running_loop().time()
        return answer["metadata"]

    async def _now(self) -> datetime:
        """By the API server's clock, which judges the deadlines and need not agree with ours."""
        while self._server_time is None:
            await self._probe()
        then, read_at = self._server_time
        return then + timedelta(seconds=asyncio.get_running_loop().time() - read_at)
