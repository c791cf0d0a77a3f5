"""DeschedulerRuns and DeschedulerReports: what they hold, and the bounds that they stay in."""

import asyncio
import json

import pytest

from descheduler.controller import report_contents, run_objects, run_status
from descheduler.kube.client import ApiError
from descheduler.sandbox import objects
from tests.controller.memory import HOUR, POLICY, REPORT, Cluster, operator, tainted
from tests.execution.runs import TAINTS, eventually
from tests.execution.virtual_time import virtual

DAY = 24 * HOUR


async def evict_one_more(cluster, name):
    cluster.put(*objects.workload(name, ["old", "new"]))
    await asyncio.sleep(1)
    cluster.request_run(name)
    await asyncio.sleep(30)


@virtual
async def test_a_run_that_evicts_is_kept_with_each_outcome_and_an_idle_one_is_not():
    cluster = Cluster(tainted("web"))
    cluster.apply()
    async with operator(cluster):
        await asyncio.sleep(3 * HOUR)
        cluster.remove(cluster.get(POLICY, "default"))
        await asyncio.sleep(60)
    (run,) = (each["status"] for each in cluster.runs())
    assert (run["result"], run["planned"], run["evicted"]) == ("Completed", 2, 2)
    replacements = {pod["metadata"]["name"] for pod in cluster.items("Pod")}
    for evictions in (run["evictions"], cluster.report()["evictions"]):
        assert {each["replacement"] for each in evictions} == replacements
        facts = {(e["workload"], e["node"], e["actualNode"], e["outcome"]) for e in evictions}
        assert facts == {("default/Deployment/web", "old", "new", "Improved")}


@virtual
async def test_runs_and_reports_are_kept_for_a_week():
    cluster = Cluster(tainted("web"))
    cluster.apply()
    async with operator(cluster):
        await cluster.run_with(result="Completed")
    for days, kept in ((6.9, 1), (0.2, 0)):
        cluster.clock.jump(days * DAY)
        async with operator(cluster):
            await asyncio.sleep(10)
        assert len(cluster.runs()) == len(cluster.items(REPORT)) == kept


@pytest.mark.parametrize(("bound", "value"), [("MAX_RUNS", 3), ("MAX_TOTAL_BYTES", 3500)])
@virtual
async def test_the_oldest_runs_go_to_keep_within_a_bound(monkeypatch, bound, value):
    monkeypatch.setattr(run_objects, bound, value)
    cluster = Cluster(tainted())
    cluster.apply()
    async with operator(cluster):
        for number in range(6):
            await evict_one_more(cluster, f"app{number}")
    kept = [run["status"]["evictions"][0]["pod"] for run in cluster.runs()]
    assert kept == ["app3-0", "app4-0", "app5-0"]
    assert cluster.status()["totalEvicted"] == 6


@virtual
async def test_a_run_too_large_to_list_keeps_its_moves_and_every_count(monkeypatch):
    monkeypatch.setattr(run_status, "MAX_RUN_BYTES", 12_000)
    monkeypatch.setattr(report_contents, "CLEANUPS", 5)
    failed = [objects.pod(f"job{n}", "new", "1m") for n in range(230)]
    for pod in failed:
        pod["status"] = {"phase": "Failed"}
    cluster = Cluster([*tainted("web"), *failed])
    evictor = {"DefaultEvictor": {"evictFailedBarePods": True}}
    cluster.apply(plugins={"RemoveFailedPods": {}} | TAINTS | evictor)
    async with operator(cluster):
        await cluster.run_with(result="Completed", evicted=232)
        await asyncio.sleep(5)
    (run,) = (each["status"] for each in cluster.runs())
    assert len(json.dumps(run)) < 12_000
    assert run["outcomes"] == {"Removed": 230, "Improved": 2}
    assert len(run["evictions"]) + run["unlisted"] == run["evicted"] == 232
    report = cluster.report()
    assert (report["totalEvicted"], len(report["evictions"])) == (232, 7)
    for evictions in (run["evictions"], report["evictions"]):
        assert {"web-0", "web-1"} < {each["pod"] for each in evictions}


@virtual
async def test_without_the_crds_it_evicts_says_what_to_apply_and_catches_up_afterwards():
    cluster = Cluster(tainted("web"))
    cluster.missing_crds = {"deschedulerruns", "deschedulerreports"}
    cluster.apply()
    async with operator(cluster):
        await cluster.run_with(result="Completed", evicted=2)
        assert cluster.condition()[0] == "Ready"
        assert "apply crds/" in cluster.status()["notices"][0]
        cluster.missing_crds = set()
        await asyncio.sleep(60)
    assert cluster.runs()[0]["status"]["evicted"] == cluster.report()["totalEvicted"] == 2
    assert cluster.status()["notices"] == []


@virtual
async def test_a_run_whose_policy_went_while_nobody_led_is_closed():
    cluster = Cluster(tainted("web"))
    cluster.start_seconds = lambda pod: 30
    cluster.apply()
    async with operator(cluster) as replica:
        await asyncio.sleep(10)
        replica.kill()
    cluster.remove(cluster.get(POLICY, "default"))
    async with operator(cluster):
        await asyncio.sleep(10)
    (run,) = (each["status"] for each in cluster.runs("Interrupted"))
    assert [each["outcome"] for each in run["evictions"]] == ["Unknown", "Dropped"]


def two_teams():
    """The shop's pods shun the bank's, and have nowhere else to go."""
    shuns = objects.anti_affinity("ledger")
    (term,) = shuns["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    term["namespaces"] = ["bank"]
    shop = objects.workload("web", ["n1", "n2"], namespace="shop", affinity=shuns)
    bank = objects.workload("ledger", ["n1", "n2"], namespace="bank")
    return Cluster([objects.node("n1"), objects.node("n2"), *shop, *bank])


@virtual
async def test_a_report_says_why_pods_stay_names_no_other_namespace_and_is_written_once():
    cluster = two_teams()
    cluster.apply(plugins={"RemovePodsViolatingInterPodAntiAffinity": {}}, interval="5m")
    async with operator(cluster):
        await asyncio.sleep(HOUR)
    writes = cluster.writes("deschedulerreports")
    async with operator(cluster):
        await asyncio.sleep(HOUR)
        (staying,) = cluster.report("shop")["staying"]
        assert (staying["pods"], staying["reason"]) == (["web-0", "web-1"], "NoNodeFits")
        assert "a pod of another namespace" in staying["why"]
        assert not any(word in json.dumps(cluster.report("shop")) for word in ("bank", "ledger"))
        assert cluster.writes("deschedulerreports") == writes == 2 * len(cluster.items(REPORT))
        cluster.edit(suspend=True)
        await eventually(lambda: not cluster.items(REPORT))


@virtual
async def test_a_dry_runs_plan_is_in_the_report_until_it_is_carried_out():
    cluster = Cluster(tainted("web"))
    cluster.apply(dryRun=True)
    async with operator(cluster):
        await asyncio.sleep(10)
        assert [each["pod"] for each in cluster.report()["planned"]] == ["web-0", "web-1"]
        assert {each["regarding"]["name"] for each in cluster.events("WouldEvict")} == {"web"}
        cluster.edit(dryRun=False)
        await asyncio.sleep(30)
    assert (cluster.report()["planned"], cluster.report()["totalEvicted"]) == ([], 2)


@virtual
async def test_a_namespace_that_refuses_its_report_holds_up_no_other():
    async def quota(method, path, _body):
        if method == "POST" and path.endswith("/a/deschedulerreports"):
            raise ApiError(403, "exceeded quota")

    pods = [m for space in "ab" for m in objects.workload(space, ["old"] * 2, namespace=space)]
    cluster = Cluster([*tainted(), *pods])
    cluster.intercept = quota
    cluster.apply()
    async with operator(cluster):
        await asyncio.sleep(60)
        assert (cluster.report("a"), cluster.report("b")["totalEvicted"]) == (None, 2)
        cluster.intercept = None
        await asyncio.sleep(60)
    assert cluster.report("a")["totalEvicted"] == 2
