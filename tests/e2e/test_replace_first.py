"""The only replica of a Deployment moves with no moment at zero Ready pods, whatever goes wrong."""

import asyncio

import pytest

from descheduler.execution import outcomes
from descheduler.execution.events import Outcome
from descheduler.execution.methods.replace_first import DETACHED
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.e2e.harness import wait_for
from tests.e2e.running import execute, executing, hosts, single_run
from tests.e2e.stand_ins import eviction_webhook
from tests.execution.runs import TAINTS, cancel, eventually, retired, run_of

FIRST = {"disruption": {"replaceFirst": True}}


def lone(cluster, *more):
    cluster.load([retired(), node("new"), *workload("web", ["old"]), *more])


def survivor(cluster):
    """The name of the one pod there is, if its ReplicaSet controls it."""
    pods = [pod["metadata"] for pod in cluster.items("Pod")]
    whole = len(pods) == 1 and DETACHED not in pods[0]["labels"]
    return whole and pods[0]["ownerReferences"][0]["controller"] and pods[0]["name"]


async def test_it_moves_under_a_budget_and_the_deployment_is_untouched(cluster, record):
    lone(cluster, objects.budget("web", 1, min_available=1))
    assert "--allow-replace-first" in (await execute(cluster, run_of(**FIRST))).finished.error

    report = await execute(cluster, run_of(**FIRST), allow_replace_first=True)

    assert (report.outcomes, report.evicted) == ({Outcome.IMPROVED: 1}, 1)
    assert wait_for(lambda: survivor(cluster)) != "web-0"
    assert (hosts(cluster), record.outages, record.names) == ({"new": 1}, [], ["web-0"])
    assert cluster.get("Deployment", "web")["metadata"]["generation"] == 1


async def test_it_is_refused_where_two_copies_cannot_serve_together(cluster, record):
    recreate = workload("recreate", ["old"])
    recreate[0]["spec"]["strategy"] = {"type": "Recreate"}
    disk = [
        *objects.bound_volume("data"),
        *workload("disk", ["old"], volumes=[objects.claim("data")]),
    ]
    pinned = workload("pinned", ["old"])
    spec = {"selector": pinned[-1]["metadata"]["labels"], "ports": [{"port": 80}]}
    service = objects.manifest("Service", "one-revision", "default", spec=spec)
    cluster.load([retired(), node("new"), *recreate, *disk, *pinned, service])

    report = await execute(cluster, run_of(**FIRST), allow_replace_first=True)

    assert [o.reason for o in report.refusals.values()] == [Reason.CANNOT_OVERLAP] * 3
    assert (record.deleted, len(cluster.items("Pod"))) == ([], 3)


async def test_the_pod_returns_if_its_replacement_never_starts(cluster, record, monkeypatch):
    monkeypatch.setattr(outcomes, "TO_START", 1)
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    run = run_of(**FIRST)

    report = await execute(cluster, run, allow_replace_first=True)

    assert (report.outcomes, report.evicted) == ({Outcome.NOT_READY: 1}, 0)
    assert (wait_for(lambda: survivor(cluster)), record.outages) == ("web-0", [])
    assert len(report.brake.backoffs) == 1


async def test_one_pod_remains_if_the_eviction_is_refused(cluster, record):
    lone(cluster)
    with eviction_webhook(cluster, lambda _: (403, "not today")):
        report = await execute(cluster, run_of(**FIRST), allow_replace_first=True)

    assert (report.outcomes, report.evicted) == ({Outcome.KEPT: 1}, 0)
    assert (wait_for(lambda: survivor(cluster)), record.outages) == ("web-0", [])


async def test_the_pod_returns_when_the_run_is_cancelled(cluster, record):
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    async with executing(cluster, allow_replace_first=True) as executor:
        task = asyncio.create_task(executor.run(run_of(**FIRST)))
        await eventually(lambda: len(cluster.items("Pod")) == 2)
        await cancel(task)
        assert await eventually(lambda: survivor(cluster)) == "web-0"
    assert record.outages == []


def crash_once_detached(cluster):
    child = single_run(cluster, TAINTS, "--allow-replace-first", **FIRST)
    wait_for(lambda: cluster.items("Pod", selector=DETACHED) or not child.alive)
    assert child.alive, child.log()
    child.kill()


@pytest.mark.parametrize("replacement", ["uncreated", "starting", "ready"])
async def test_the_next_process_mends_a_crash(cluster, record, replacement):
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    if replacement == "uncreated":
        cluster.kill("kube-controller-manager")
    crash_once_detached(cluster)
    if replacement != "uncreated":
        wait_for(lambda: len(cluster.items("Pod")) == 2)
    if replacement == "ready":
        cluster.kubelets.never_ready = lambda pod: False
        wait_for(lambda: hosts(cluster).total() == 2)

    async with executing(cluster, allow_replace_first=True) as executor:
        await executor.recover()
    cluster.start_controllers()

    assert (wait_for(lambda: survivor(cluster)), record.outages) == ("web-0", [])


def test_a_detached_pod_goes_with_its_deployment_though_no_process_returns(cluster):
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    cluster.start_controller_manager("garbagecollector")
    crash_once_detached(cluster)

    cluster.delete("Deployment", "web")

    wait_for(lambda: not cluster.items("Pod"))


def test_a_detached_pod_can_be_handed_back_with_kubectl(cluster, record):
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    crash_once_detached(cluster)
    wait_for(lambda: len(cluster.items("Pod")) == 2)

    revision = cluster.get("Pod", "web-0")["metadata"]["labels"][DETACHED]
    cluster.kubectl("label", "pod", "web-0", f"pod-template-hash={revision}", f"{DETACHED}-")

    assert (wait_for(lambda: survivor(cluster)), record.outages) == ("web-0", [])


def test_the_pod_returns_when_the_process_is_asked_to_stop(cluster, record):
    cluster.kubelets.never_ready = lambda pod: True
    lone(cluster)
    child = single_run(cluster, TAINTS, "--allow-replace-first", **FIRST)
    wait_for(lambda: len(cluster.items("Pod")) == 2)

    child.terminate()

    assert (wait_for(lambda: survivor(cluster)), record.outages) == ("web-0", [])
