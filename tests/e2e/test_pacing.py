"""How fast pods go, with the real controllers and scheduler replacing them."""

import asyncio

from descheduler.execution.events import Evicted, Outcome, Refused
from descheduler.plugins.reasons import Reason
from descheduler.sandbox.objects import budget, node, workload
from tests.e2e.harness import wait_for
from tests.e2e.running import execute, executing, hosts, single_run
from tests.execution.runs import TAINTS, eventually, retired, run_of, start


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
    fewest = []

    def count(event):
        if isinstance(event, Evicted | Refused):
            fewest.append(hosts(cluster, "tier=front").total())

    async with executing(cluster) as executor:
        executor.subscribe(count)
        report = await executor.run(run_of())

    assert report.outcomes == {Outcome.IMPROVED: 4}
    assert len(fewest) == 4, "no request was refused"
    assert min(fewest) >= 3
    assert report.refusals["locked-0"].reason == Reason.BUDGET
    assert report.summary.startswith("4 pods evicted; now ")
    assert "default/locked-0 stays" in report.summary


async def test_a_gate_that_closes_stops_the_run_and_a_dry_run_writes_nothing(cluster, record):
    cluster.load([retired(), node("new"), *workload("web", ["old"] * 3)])

    async with executing(cluster) as executor:
        dry = await executor.run(run_of(request={"dry_run": True}))
        assert (dry.outcomes, len(dry.plans), record.deleted) == ({Outcome.PLANNED: 3}, 1, [])
        assert len((await executor.run(run_of({"RemoveFailedPods": {}}))).plans) == 1
        report, task = start(
            executor, run_of(request={"gate": lambda: "the window closed" * bool(report.evictions)})
        )
        await task
        await eventually(lambda: not executor.in_flight)

    assert (report.finished.stopped, len(record.deleted)) == ("the window closed", 1)
    assert report.outcomes == {Outcome.IMPROVED: 1}


async def test_cleanups_need_no_pacing_and_keep_to_the_limit(cluster):
    failed = workload("job", ["a"] * 60, kind="ReplicaSet", status={"phase": "Failed"})
    failed[0]["spec"]["replicas"] = 0
    cluster.load([node("a"), *failed])
    plugins = {"RemoveFailedPods": {"minPodLifetimeSeconds": 0}}
    fields = {"maxNoOfPodsToEvictTotal": 50, "evictionFailureEventNotification": True}
    await asyncio.sleep(1.1)  # older than zero seconds

    report = await execute(cluster, run_of(plugins, **fields))

    assert (report.outcomes, len(report.plans)) == ({Outcome.REMOVED: 50}, 2)
    assert len(cluster.items("Pod")) == 10
    assert [o.reason for o in report.refusals.values()] == [Reason.TOTAL_LIMIT] * 10
    assert sum(event["reason"] == "EvictionFailed" for event in cluster.items("Event")) == 10
