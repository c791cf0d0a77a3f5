"""Replace first never takes the serving pod away before another serves."""

import asyncio

import pytest

from descheduler.execution.events import Outcome
from descheduler.execution.methods.replace_first import DETACHED
from descheduler.kube.client import Unreachable
from descheduler.sandbox.objects import node, workload
from tests.execution.memory import MemoryCluster, is_ready
from tests.execution.runs import eventually, process, retired, run_of, single_run, singles, start
from tests.execution.virtual_time import virtual


def lone(min_ready=0):
    web = singles("web")
    web[0]["spec"]["minReadySeconds"] = web[1]["spec"]["minReadySeconds"] = min_ready
    return MemoryCluster([retired(), node("new"), *web])


def first():
    return run_of(disruption={"replaceFirst": True})


def is_detached(cluster):
    pod = cluster.get("Pod", "web-0")
    return bool(pod) and DETACHED in pod["metadata"]["labels"]


def serving(cluster):
    return [pod["metadata"]["name"] for pod in cluster.items("Pod") if is_ready(pod)]


@virtual
async def test_the_old_pod_goes_once_its_replacement_is_available_and_not_just_ready():
    cluster = lone(min_ready=100)
    async with process(cluster, allow_replace_first=True) as executor:
        report, task = start(executor, first())
        await asyncio.sleep(90)
        assert (len(serving(cluster)), report.evicted) == (2, 0)
        await task
    assert (report.outcomes, report.evicted, cluster.most_down) == ({Outcome.IMPROVED: 1}, 1, {})


@virtual
async def test_a_pod_that_became_protected_while_its_replacement_started_stays():
    cluster = lone()
    cluster.start_seconds = lambda pod: 30
    async with process(cluster, allow_replace_first=True) as executor:
        report, task = start(executor, first())
        await eventually(lambda: is_detached(cluster))
        protection = {"karpenter.sh/do-not-disrupt": "true"}
        cluster.patch("Pod", "web-0", {"metadata": {"annotations": protection}})
        await task
    await asyncio.sleep(1)
    assert (report.outcomes, serving(cluster)) == ({Outcome.KEPT: 1}, ["web-0"])
    assert "do-not-disrupt" in report.evictions[0].detail
    assert not is_detached(cluster)


@pytest.mark.parametrize("by", ["this process", "the next"])
@virtual
async def test_a_pod_is_not_handed_back_to_a_replica_set_that_a_rollout_has_scaled_down(by):
    cluster = lone()
    cluster.start_seconds = lambda pod: None
    old_set = cluster.items("ReplicaSet")[0]["metadata"]["name"]
    _, new_set = workload("web", [])
    new_set["metadata"] |= {"name": "web-next", "uid": "next"}
    new_set["spec"]["replicas"] = 1

    async def roll_out_and_recover():
        await asyncio.sleep(300)
        assert (serving(cluster), is_detached(cluster)) == (["web-0"], True)
        (new,) = (pod for pod in cluster.items("Pod") if not is_ready(pod))
        cluster.start(new)
        await eventually(lambda: not cluster.get("Pod", "web-0"))

    async with process(cluster, allow_replace_first=True) as executor:
        report, task = start(executor, first())
        await eventually(lambda: len(cluster.items("Pod")) == 2)
        cluster.put(new_set)
        cluster.patch("ReplicaSet", old_set, {"spec": {"replicas": 0}})
        await task
        if by == "this process":
            await roll_out_and_recover()
    async with process(cluster, allow_replace_first=True) as executor:
        await executor.recover()
        if by == "the next":
            await roll_out_and_recover()
    assert (report.outcomes, cluster.most_down) == ({Outcome.KEPT: 1}, {})


@virtual
async def test_a_replacement_that_never_starts_costs_nothing_and_holds_nothing():
    cluster = lone()
    cluster.start_seconds = lambda pod: None
    report = await single_run(cluster, first(), allow_replace_first=True)
    await asyncio.sleep(1)
    assert (report.outcomes, report.evicted) == ({Outcome.NOT_READY: 1}, 0)
    assert (serving(cluster), len(cluster.items("Pod"))) == (["web-0"], 1)
    assert (len(report.brake.backoffs), report.brake.missing) == (1, "")


@virtual
async def test_a_write_that_was_given_up_on_and_lands_later_is_taken_back():
    cluster = lone()

    async def delay(method, path, body):
        if method == "PATCH":
            cluster.intercept = None
            asyncio.get_running_loop().call_later(20, cluster.patch, "Pod", "web-0", body)
            raise Unreachable("no answer")

    cluster.intercept = delay
    async with process(cluster, allow_replace_first=True) as executor:
        await executor.run(first())
        await asyncio.sleep(30)
    assert (serving(cluster), is_detached(cluster), cluster.evicted) == (["web-0"], False, [])


@virtual
async def test_the_pod_returns_if_its_eviction_got_no_answer_and_had_no_effect():
    async def silence(method, path, body):
        if path.endswith("/eviction"):
            raise Unreachable("no answer")

    cluster = lone()
    cluster.intercept = silence
    report = await single_run(cluster, first(), allow_replace_first=True)
    await asyncio.sleep(1)
    assert (report.outcomes, report.evicted) == ({Outcome.KEPT: 1}, 0)
    assert (serving(cluster), is_detached(cluster)) == (["web-0"], False)
