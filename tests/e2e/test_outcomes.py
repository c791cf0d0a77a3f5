"""Replacements that do not turn out as predicted."""

import asyncio

import pytest

from descheduler.execution import trail
from descheduler.execution.report import Outcome
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.e2e.running import eventually, execute, executing, outcomes, refusals, retired, run_of


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(trail, "TO_BE_PLACED", 2)
    monkeypatch.setattr(trail, "TO_BE_CREATED", 3)


async def test_a_presumption_is_tried_on_one_pod_and_dropped_when_it_bounces(cluster, record):
    # Were they equally quiet, the first pod could land on the other by a tie, and not bounce.
    quiet = [*workload("a", ["a"], "200m", "800Mi"), *workload("b", ["b"], "1", "4Gi")]
    cluster.load([*map(node, "abc"), *quiet, *workload("big", ["c"], "4", "16Gi")])
    run = run_of({"HighNodeUtilization": {"thresholds": {"cpu": 20}}})

    report = await execute(cluster, run)

    assert (outcomes(report), len(record.deleted)) == ({Outcome.BOUNCED: 1}, 1)
    assert "presumed that default-scheduler scores with MostAllocated" in report.steps[0].idle
    assert list(run.history.backoffs) == [report.evictions[0].move.workload]


async def test_a_hidden_filter_strands_one_pod_at_a_time_until_the_policy_pauses(cluster, record):
    hidden = objects.node_affinity("pool", "none")["nodeAffinity"]
    config = [{"name": "NodeAffinity", "args": {"addedAffinity": hidden}}]
    cluster.start_scheduler({"profiles": [{"pluginConfig": config}]})
    cluster.load([retired(), node("new"), *(m for a in "abcde" for m in workload(a, ["old"]))])
    run = run_of()
    run.uid = "0"

    async with executing(cluster) as executor:
        report = await executor.run(run)
        again = run_of()
        again.history = run.history
        assert (await executor.run(again)).plans == 0

    assert (outcomes(report), len(record.deleted)) == ({Outcome.STRANDED: 3}, 3)
    assert "a filter or an extender that is not modelled" in report.stopped
    about = [
        e for e in cluster.items("Event") if e["involvedObject"]["kind"] == "DeschedulerPolicy"
    ]
    assert {e["reason"] for e in about} == {"RemovePodsViolatingNodeTaints", "Stranded", "Paused"}


async def test_a_replacement_that_never_starts_backs_its_workload_off(cluster, monkeypatch):
    monkeypatch.setattr(trail, "TO_START", 1)
    cluster.kubelets.never_ready = lambda pod: True
    cluster.load([retired(), node("new"), *workload("web", ["old"] * 3)])

    report = await execute(cluster, run_of())

    assert outcomes(report) == {Outcome.NOT_READY: 1}
    assert [o.reason for o in refusals(report).values()] == [Reason.BACKED_OFF] * 2


async def test_a_scale_down_in_mid_flight_is_no_failure(cluster):
    cluster.kubelets.never_ready = lambda pod: True
    cluster.load([retired(), node("new"), *workload("web", ["old", "new"])])
    run = run_of()

    task = asyncio.create_task(execute(cluster, run))
    await eventually(lambda: any(eviction.landed for eviction in run.report.evictions))
    cluster.patch("Deployment", "web", {"spec": {"replicas": 1}})

    assert (outcomes(await task), run.history.backoffs) == ({Outcome.REMOVED: 1}, {})
