"""The DeschedulerRuns in the cluster: how they are written, and the bounds that they stay in."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from descheduler.controller.sizes import size
from descheduler.controller.status_writer import JSON_PATCH
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError
from descheduler.kube.history import each
from descheduler.policy.document import API_VERSION
from descheduler.policy.history import RUN_KIND, RUNS, RunObject, RunSpec, RunStatus
from descheduler.policy.status import RunResult

MAX_RUNS = 2500
MAX_TOTAL_BYTES = 32 * 2**20
MAX_LAPSED = 5  # plans of one policy that were never approved


class _Stored(NamedTuple):
    policy: str
    time: float
    bytes: int
    lapsed: bool


class RunObjects:
    def __init__(self, api: Api, leading: Callable[[], bool], retention: float) -> None:
        self._api, self._leading, self._retention = api, leading, retention
        self._index: dict[str, _Stored] = {}

    def size_of(self, name: str) -> int:
        return self._index[name].bytes if name in self._index else 0

    async def load(self, wanted: Callable[[RunStatus], bool]) -> list[RunObject]:
        """Learns of them all, and returns only those that are wanted."""
        found = []
        async for run in each(self._api, RUNS, RunObject):
            self._note(run.metadata.name, run.spec.policy, run.status)
            if run.status and wanted(run.status):
                found.append(run)
        return found

    async def spec_of(self, run: RunObject) -> RunSpec | None:
        """None if it is gone. It may lag, so each decision is checked again as it is written."""
        for version in ("0", ""):
            try:
                path, params = f"{RUNS}/{run.metadata.name}", {"resourceVersion": version}
                body = await self._api.request("GET", path, params=params)
            except ApiError as error:
                if error.status != 404:
                    raise
            else:
                if body["metadata"]["uid"] == run.metadata.uid:
                    return RunSpec.model_validate(body["spec"])
        return None

    def discard(self, name: str) -> None:
        """Has the next pruning delete it."""
        self._note(name, "", None)

    async def put(self, name: str, policy: str, status: RunStatus) -> str:
        """Creates the run if need be, as also after somebody has deleted it. Returns its UID."""
        if name not in self._index:
            await self._create(name, policy)
            self._note(name, policy, status)
        try:
            return await self._write(name, policy, status, [])
        except ApiError as error:
            if error.status == 404:
                self._index.pop(name, None)
            raise

    async def put_if(self, run: RunObject, approved: bool | None, status: RunStatus) -> bool:
        """Writes only to that very object, and unless `approved` is None, only if that is so."""
        tests: list[dict[str, Any]] = [
            {"op": "test", "path": "/metadata/uid", "value": run.metadata.uid}
        ]
        if approved is not None:
            tests.append({"op": "test", "path": "/spec/approved", "value": approved})
        try:
            await self._write(run.metadata.name, run.spec.policy, status, tests)
        except ApiError as error:
            if error.status not in (404, 422):
                raise
            return False
        return True

    async def prune(self, in_use: Collection[str], now: float) -> None:
        """Deletes the oldest until the rest are within every bound."""
        kept, total, lapsed = 0, 0, Counter[str]()
        newest_first = sorted(self._index.items(), key=lambda item: item[1].time, reverse=True)
        for name, run in sorted(newest_first, key=lambda item: item[0] not in in_use):
            lapsed[run.policy] += run.lapsed
            stale = now - run.time > self._retention or (
                run.lapsed and lapsed[run.policy] > MAX_LAPSED
            )
            if not stale:
                kept, total = kept + 1, total + run.bytes
            if name not in in_use and (stale or kept > MAX_RUNS or total > MAX_TOTAL_BYTES):
                await self._send("DELETE", f"{RUNS}/{name}", None, harmless=404)
                self._index.pop(name, None)

    async def _create(self, name: str, policy: str) -> None:
        head = {"apiVersion": API_VERSION, "kind": RUN_KIND, "metadata": {"name": name}}
        # If it exists, the answer to an earlier attempt was lost.
        await self._send("POST", RUNS, head | {"spec": {"policy": policy}}, harmless=409)

    async def _write(
        self, name: str, policy: str, status: RunStatus, tests: list[dict[str, Any]]
    ) -> str:
        patch = [*tests, {"op": "add", "path": "/status", "value": status.as_json()}]
        body = await self._send("PATCH", f"{RUNS}/{name}/status", patch)
        self._note(name, policy, status)
        return str(body["metadata"]["uid"])

    async def _send(self, method: str, path: str, body: object, harmless: int = 0) -> Any:
        if not self._leading():
            raise UserError("the Lease is not held")
        form = JSON_PATCH if method == "PATCH" else None
        try:
            return await self._api.request(method, path, body, content_type=form, retry=False)
        except ApiError as error:
            if error.status != harmless:
                raise

    def _note(self, name: str, policy: str, status: RunStatus | None) -> None:
        """One with no status is left over from a crash, and counts as very old."""
        if status is None:
            self._index[name] = _Stored(policy, 0, 0, False)
            return
        time = (status.completion_time or status.start_time).timestamp()
        lapsed = status.result in (RunResult.SUPERSEDED, RunResult.EXPIRED)
        self._index[name] = _Stored(policy, time, size(status.as_json()), lapsed)
