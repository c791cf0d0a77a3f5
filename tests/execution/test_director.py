"""What the Director does over minutes, or when requests fail, in virtual time."""

import asyncio
import contextlib
from datetime import UTC, datetime

import pytest

from descheduler.cluster.decode import snapshot_of
from descheduler.errors import UserError
from descheduler.execution.methods.direct import FOREIGN_SECONDS, Director
from descheduler.execution.methods.direct_awaited import PATIENCE_SECONDS
from descheduler.execution.methods.direct_parameter import LIFETIME, PATH, TIMEOUT
from descheduler.execution.methods.direct_pods import GATE
from descheduler.kube.client import Unreachable
from descheduler.sandbox import objects
from tests.execution.virtual_time import EPOCH, virtual


def now():
    return EPOCH + asyncio.get_running_loop().time()


class Cluster:
    """Both the API and the cache, with one Deployment whose pods the test makes and removes."""

    def __init__(self):
        self.fresh, self.failing, self.in_force = True, set(), True
        self.entries, self.writes, self._version, self._pods = {}, [], 1, {}
        self._listener = lambda old, new: None

    def pod(self, key):
        return self._pods.get(key)

    def listen(self, table, listener):
        self._listener = listener
        return lambda: None

    def create(self, name, holder=""):
        *_, manifest = objects.workload("web", [None])
        manifest["metadata"] |= {"name": name, "uid": name}
        if holder:
            manifest["metadata"]["labels"][GATE] = holder
        (pod,) = snapshot_of([manifest], 0).pods.values()
        self._pods[pod.key] = pod
        self._listener(None, pod)
        return pod

    def remove(self, pod):
        self._listener(self._pods.pop(pod.key), None)

    def holder(self):
        """For whom admission would hold a new pod now."""
        for deadline, holder in map(str.split, filter(None, self.entries.values())):
            if datetime.fromtimestamp(now(), UTC) < datetime.fromisoformat(deadline):
                return holder
        return ""

    async def request(self, method, path, body, params=None, **_):
        await asyncio.sleep(0.01)
        what = "parameter" if path == PATH else "nominate" if "status" in body else "lift"
        if what in self.failing:
            raise Unreachable("no answer")
        if not params and what == "parameter":
            self.entries |= body["metadata"]["annotations"]
            self._version += 1
        elif not params:
            self.writes.append(what)
        seen = {"descheduler.io/in-force": str(self._version * self.in_force)}
        stamps = [{"time": objects.timestamp(now())}]
        meta = {"resourceVersion": self._version, "annotations": seen, "managedFields": stamps}
        return {"metadata": meta}


async def to_new(replacement):
    return "new"


@contextlib.asynccontextmanager
async def prepared():
    cluster = Cluster()
    async with Director(cluster, cluster) as director:
        yield cluster, director, await director.prepare(cluster.create("old"), to_new)


@virtual
async def test_an_entry_is_renewed_only_while_the_cache_is_fresh():
    async with prepared() as (cluster, _, _):
        for _ in range(600):
            await asyncio.sleep(1)
            assert cluster.holder()
        cluster.fresh = False
        await asyncio.sleep(LIFETIME)
        assert not cluster.holder()


@virtual
async def test_a_replacement_that_does_not_come_is_not_awaited_for_ever():
    async with prepared() as (cluster, _, direction):
        cluster.remove(direction.pod)
        await asyncio.sleep(PATIENCE_SECONDS - 1)
        assert cluster.holder()
        await asyncio.sleep(5)
        assert direction.done.is_set()
        assert not cluster.holder()


@virtual
async def test_the_gate_is_lifted_although_the_nomination_and_the_first_tries_fail():
    async with prepared() as (cluster, _, direction):
        cluster.failing = {"nominate", "lift"}
        cluster.remove(direction.pod)
        cluster.create("replacement", cluster.holder())
        await asyncio.sleep(600)
        cluster.failing = set()
        await asyncio.wait_for(direction.done.wait(), 6)
        assert (cluster.writes, direction.node) == (["lift"], "")


@virtual
async def test_a_replacement_that_escaped_the_gate_makes_the_next_eviction_wait_longer():
    async with prepared() as (cluster, director, direction):
        cluster.remove(direction.pod)
        escaped, began = cluster.create("escaped"), now()
        assert direction.done.is_set()
        await director.prepare(escaped, to_new)
        assert now() - began > 0.25


@virtual
async def test_another_process_gets_time_to_direct_its_own_pod():
    cluster = Cluster()
    async with Director(cluster, cluster, allowed=False):
        cluster.create("theirs", "another")
        await asyncio.sleep(FOREIGN_SECONDS - 0.1)
        assert cluster.writes == []
        await asyncio.sleep(0.2)
        assert cluster.writes == ["lift"]
        cluster.create("last", "another")
    assert cluster.writes == ["lift", "lift"]


@virtual
async def test_nothing_may_be_evicted_while_admission_lags():
    async with prepared() as (cluster, director, direction):
        director.undo(direction)
        cluster.in_force = False
        with pytest.raises(UserError, match="not in force"):
            await asyncio.wait_for(director.prepare(direction.pod, to_new), TIMEOUT + 1)
        assert "not in force" in await director.problem()
        assert not cluster.holder()


@virtual
async def test_a_pod_that_was_in_admission_as_the_process_ends_is_let_go():
    async with prepared() as (cluster, _, _):
        asyncio.get_running_loop().call_later(0.5, cluster.create, "late", cluster.holder())
    assert (cluster.writes, cluster.holder()) == (["lift"], "")
