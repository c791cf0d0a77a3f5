"""How fast pods go, with the real controllers and scheduler replacing them."""

import asyncio
import dataclasses

from descheduler.execution.flights import MAX_IN_FLIGHT, RESERVED
from descheduler.execution.report import Outcome
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import budget, node, workload
from tests.e2e.harness import wait_for
from tests.e2e.running import (
    TAINTS,
    cancel,
    eventually,
    execute,
    executing,
    hosts,
    outcomes,
    refusals,
    retired,
    run_of,
    single_run,
)


def test_a_single_run_moves_every_replica_with_no_outage_and_says_so(cluster, record):
    web, db = workload("web", ["old"] * 3), workload("db", ["old"] * 2, kind="StatefulSet")
    cluster.load([retired(), node("new"), *web, *db])

    child = single_run(cluster, TAINTS)
    wait_for(lambda: not child.alive)

    assert child.process.returncode == 0, child.log()
    assert hosts(cluster) == {"new": 5}
    assert (len(record.deleted), record.outages) == (5, [])
    assert record.most_down == {"web": 1, "db": 1}
    assert child.log().count("Evicted default/") == 5
    described = cluster.kubectl("describe", "deployment", "web").stdout
    assert described.count("Normal  RemovePodsViolatingNodeTaints") == 3, described


async def test_a_budget_over_several_workloads_is_waited_for_and_a_spent_one_is_not(cluster):
    shared = budget("a", 4, min_available=3, name="shared")
    shared["spec"]["selector"] = {"matchLabels": {"tier": "front"}}
    front = [m for app in "ab" for m in workload(app, ["old"] * 2, labels={"tier": "front"})]
    locked = [*workload("locked", ["old"]), budget("locked", 1, min_available=1)]
    cluster.load([retired(), node("new"), *front, shared, *locked])
    run, fewest = run_of(), []
    run.observer.requested = lambda *_: fewest.append(hosts(cluster, "tier=front").total())

    report = await execute(cluster, run)

    assert outcomes(report) == {Outcome.IMPROVED: 4}
    assert len(fewest) == 4, "no request was refused"
    assert min(fewest) >= 3
    assert refusals(report)["locked-0"].reason == Reason.BUDGET
    assert report.summary.startswith("4 pods evicted; now default/locked-0 stays")


async def test_two_policies_share_a_workloads_budget(cluster, record):
    pools = [node(p, labels={"pool": p}, taints=[objects.taint("retired")]) for p in "ab"]
    cluster.load([*pools, node("new"), *workload("web", list("aabb"))])
    runs = [run_of(name=pool, nodeSelector=f"pool={pool}") for pool in "ab"]

    async with executing(cluster) as executor:
        reports = await asyncio.gather(*map(executor.run, runs))

    assert [report.evicted for report in reports] == [2, 2]
    assert (record.most_down, len(record.deleted)) == ({"web": 1}, 4)


async def test_a_policy_whose_pods_never_start_leaves_room_for_another(cluster):
    slow = [m for i in range(12) for m in workload(f"slow{i}", ["a"], "100m", namespace="slow")]
    pools = [node(p, labels={"pool": p}, taints=[objects.taint("retired")]) for p in "ab"]
    cluster.kubelets.never_ready = lambda pod: pod["metadata"]["namespace"] == "slow"
    cluster.load([*pools, node("new"), *slow, *workload("web", ["b"] * 2)])
    stuck, quick = (run_of(name=pool, nodeSelector=f"pool={pool}") for pool in "ab")
    stuck.peers = lambda: [quick.policy.settings] * RESERVED

    async with executing(cluster) as executor:
        task = asyncio.create_task(executor.run(stuck))
        await eventually(lambda: executor.in_flight == MAX_IN_FLIGHT - RESERVED)
        assert outcomes(await executor.run(quick)) == {Outcome.IMPROVED: 2}
        await cancel(task)
        assert outcomes(stuck.report) == {Outcome.IN_FLIGHT: MAX_IN_FLIGHT - RESERVED}

        cluster.kubelets.never_ready = lambda pod: False
        await eventually(lambda: not executor.in_flight)
    assert outcomes(stuck.report) == {Outcome.IMPROVED: MAX_IN_FLIGHT - RESERVED}


async def test_a_gate_that_closes_stops_the_run_and_a_dry_run_writes_nothing(cluster, record):
    cluster.load([retired(), node("new"), *workload("web", ["old"] * 3)])
    run, idle = run_of(), run_of({"RemoveFailedPods": {}})
    run.gate = lambda: "the window closed" if run.report.evictions else ""

    async with executing(cluster) as executor:
        dry = await executor.run(dataclasses.replace(run_of(), dry_run=True))
        assert (outcomes(dry), dry.plans, record.deleted) == ({Outcome.PLANNED: 3}, 1, [])
        assert (await executor.run(idle)).plans == 1
        report = await executor.run(run)
        await eventually(lambda: not executor.in_flight)

    assert (report.stopped, len(record.deleted)) == ("the window closed", 1)
    assert outcomes(report) == {Outcome.IMPROVED: 1}


async def test_cleanups_need_no_pacing_and_keep_to_the_limit(cluster):
    failed = workload("job", ["a"] * 60, kind="ReplicaSet", status={"phase": "Failed"})
    failed[0]["spec"]["replicas"] = 0
    cluster.load([node("a"), *failed])
    plugins = {"RemoveFailedPods": {"minPodLifetimeSeconds": 0}}
    fields = {"maxNoOfPodsToEvictTotal": 50, "evictionFailureEventNotification": True}
    await asyncio.sleep(1.1)  # older than zero seconds

    report = await execute(cluster, run_of(plugins, **fields))

    assert (outcomes(report), report.plans) == ({Outcome.REMOVED: 50}, 2)
    assert len(cluster.items("Pod")) == 10
    assert [o.reason for o in refusals(report).values()] == [Reason.TOTAL_LIMIT] * 10
    assert sum(event["reason"] == "EvictionFailed" for event in cluster.items("Event")) == 10
