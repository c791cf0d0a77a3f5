"""A plan that waits: what consent reaches, and what becomes of a plan that gets none."""

import asyncio

import pytest

from descheduler.controller import approval, files
from descheduler.controller.run_objects import MAX_LAPSED
from descheduler.errors import UserError
from descheduler.execution.request import Installation
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.sandbox import objects
from tests.controller.memory import HOUR, POLICY, RUN, Cluster, operator, tainted
from tests.execution.runs import TAINTS, eventually
from tests.execution.virtual_time import virtual


async def waiting(cluster, other_than=None):
    def found():
        runs = [run for run in cluster.items(RUN) if "status" in run and run is not other_than]
        names = {other_than["metadata"]["name"]} if other_than else set()
        runs = [run for run in runs if run["metadata"]["name"] not in names]
        return [run for run in runs if run["status"]["result"] == "AwaitingApproval"]

    (run,) = await eventually(found, 2 * HOUR)
    await asyncio.sleep(1)
    return run


def now(cluster, run):
    return cluster.get(RUN, run["metadata"]["name"])["status"]


def pods(run):
    return {each["pod"] for each in run["status"]["evictions"]}


def evicted(cluster):
    return {pod["metadata"]["name"] for pod in cluster.evicted}


@virtual
async def test_a_plan_waits_without_piling_up_and_the_policy_stays_ready_and_says_so():
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual", interval="5m")
    async with operator(cluster) as replica:
        run = await waiting(cluster)
        await asyncio.sleep(2 * HOUR)
        name = run["metadata"]["name"]
        kind, reason, message = cluster.condition()
        assert (kind, reason) == ("Ready", "AwaitingApproval")
        assert f"descheduler approve {name}" in message
        assert replica.metric("awaiting_approval") == [2]
    assert (cluster.evicted, cluster.runs(), cluster.writes("deschedulerruns")) == ([], [run], 2)
    about = [event["regarding"]["kind"] for event in cluster.events("AwaitingApproval")]
    assert sorted(about) == ["Deployment", POLICY]
    assert {(each["pod"], each["run"]) for each in cluster.report()["planned"]} == {
        ("web-0", name),
        ("web-1", name),
    }


@virtual
async def test_consent_reaches_only_the_pods_shown_and_each_is_checked_again():
    cluster = Cluster(tainted("web", "api"))
    cluster.apply(approval="Manual")
    async with operator(cluster) as replica:
        run = await waiting(cluster)
        cluster.put(*objects.workload("late", ["old"] * 2))
        opt_out = {"annotations": {"descheduler.alpha.kubernetes.io/prefer-no-eviction": "true"}}
        opt_out["annotations"]["karpenter.sh/do-not-disrupt"] = "true"
        cluster.patch("Pod", "api-0", {"metadata": opt_out})
        cluster.approve(run)
        await cluster.run_with(trigger="Approval", result="Completed", evicted=3)
        await asyncio.sleep(60)
        assert replica.metric("awaiting_approval") == [0]
    assert evicted(cluster) == {"web-0", "web-1", "api-1"}
    outcomes = {each["pod"]: each["outcome"] for each in now(cluster, run)["evictions"]}
    assert outcomes == dict.fromkeys(evicted(cluster), "Improved") | {"api-0": "Dropped"}
    assert cluster.last_run()["name"] == run["metadata"]["name"]
    assert (len(cluster.runs()), cluster.report()["planned"]) == (1, [])


@virtual
async def test_a_namesake_of_an_approved_pod_is_another_pod():
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual")
    async with operator(cluster):
        run = await waiting(cluster)
        cluster.patch("Pod", "web-0", {"metadata": {"uid": "another"}})
        cluster.approve(run)
        await cluster.run_with(trigger="Approval", result="Completed")
    assert evicted(cluster) == {"web-1"}


@pytest.mark.parametrize(
    ("change", "result"),
    [
        (lambda cluster: cluster.put(*objects.workload("api", ["old"] * 2)), "Superseded"),
        (lambda cluster: cluster.edit(maxNoOfPodsToEvictTotal=9), "Superseded"),
        (lambda cluster: cluster.clock.jump(25 * HOUR), "Expired"),
    ],
)
@virtual
async def test_consent_to_a_plan_that_has_lapsed_reaches_no_other(change, result):
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual")
    async with operator(cluster):
        old = await waiting(cluster)
        change(cluster)
        new = await waiting(cluster, other_than=old)
        assert now(cluster, old)["result"] == result
        cluster.approve(old)
        await asyncio.sleep(2 * HOUR)
        assert not cluster.evicted
        cluster.approve(new)
        await cluster.run_with(trigger="Approval", result="Completed")
    assert evicted(cluster) == pods(new)


@pytest.mark.parametrize("offline", [False, True])
@virtual
async def test_an_edit_voids_consent_that_has_not_been_used(offline):
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual")

    def approve_and_edit():
        cluster.approve(run)
        cluster.edit(gracePeriodSeconds=0)

    async with operator(cluster):
        run = await waiting(cluster)
        if not offline:
            approve_and_edit()
            await asyncio.sleep(60)
    if offline:
        approve_and_edit()
    async with operator(cluster):
        await asyncio.sleep(60)
    assert (now(cluster, run)["result"], cluster.evicted) == ("Superseded", [])


@virtual
async def test_a_run_that_somebody_else_made_is_no_consent():
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual")
    async with operator(cluster):
        run = await waiting(cluster)
        cluster.remove(run)
        metadata = {"name": run["metadata"]["name"], "uid": "forged"}
        cluster.put(run | {"metadata": metadata, "spec": {"policy": "default", "approved": True}})
        await waiting(cluster, other_than=run)
    assert not cluster.evicted


@pytest.mark.parametrize("kill", [False, True])
@virtual
async def test_a_plan_and_its_consent_outlast_leaders_and_nothing_is_added(kill):
    cluster = Cluster(tainted("web", replicas=4))
    cluster.start_seconds = lambda pod: 10
    cluster.apply(approval="Manual", interval="15s")
    async with operator(cluster):
        run = await waiting(cluster)
    cluster.approve(run)
    cluster.put(*objects.workload("late", ["old"] * 2))
    async with operator(cluster) as replica:
        await eventually(lambda: len(cluster.evicted) == 2)
        if kill:
            replica.kill()
    await asyncio.sleep(20)
    async with operator(cluster):
        later = await waiting(cluster)
    assert (evicted(cluster), pods(later)) == (pods(run), {"late-0", "late-1"})
    assert (now(cluster, run)["result"], now(cluster, run)["evicted"]) == ("Completed", 4)


@virtual
async def test_an_approved_run_is_not_taken_up_again_days_later():
    cluster = Cluster(tainted("web", replicas=4))
    cluster.apply(approval="Manual")
    async with operator(cluster):
        cluster.approve(run := await waiting(cluster))
        await eventually(lambda: cluster.evicted)
    cluster.clock.jump(25 * HOUR)
    async with operator(cluster):
        assert len(pods(await waiting(cluster))) == 3
    assert len(cluster.evicted) == 1
    assert [each["outcome"] for each in now(cluster, run)["evictions"]].count("Dropped") == 3


@virtual
async def test_an_approved_plan_waits_for_the_window():
    cluster = Cluster(tainted("web"))
    cluster.clock.jump(-cluster.clock.now() % (24 * HOUR))
    cluster.apply(approval="Manual", approvalExpiresAfter="30h", windows=[{"end": "01:00"}])
    async with operator(cluster):
        run = await waiting(cluster)
        cluster.clock.jump(23 * HOUR)
        cluster.approve(run)
        await asyncio.sleep(HOUR - 60)
        assert (cluster.evicted, "awaitingApproval" in cluster.status()) == ([], False)
        await asyncio.sleep(120)
    assert now(cluster, run)["evicted"] == 2


@pytest.mark.parametrize(("above", "made"), [(4, 4), (3, 0)])
@virtual
async def test_only_a_plan_above_the_number_waits(above, made):
    cluster = Cluster(tainted("web", "api"))
    cluster.apply(approval="Manual", approvalWhen={"evictionsAbove": above})
    async with operator(cluster):
        await cluster.run_with(result="Completed", evicted=made)
    assert len(cluster.runs("AwaitingApproval")) == (made == 0)


@virtual
async def test_only_moves_with_downtime_wait_while_the_others_go_ahead():
    cluster = Cluster([*tainted("web"), *objects.workload("solo", ["old"])])
    cluster.apply(approval="Manual", approvalWhen={"downtime": True})
    async with operator(cluster):
        run = await waiting(cluster)
        assert (evicted(cluster), pods(run)) == ({"web-0", "web-1"}, {"solo-0"})
        assert [pods(each) for each in cluster.runs("Completed")] == [{"web-0", "web-1"}]
        cluster.approve(run)
        await cluster.run_with(trigger="Approval", result="Completed", evicted=1)


@virtual
async def test_a_plan_too_large_for_one_run_is_approved_in_parts(monkeypatch):
    monkeypatch.setattr(approval, "MAX_PLAN_MOVES", 3)
    cluster = Cluster(tainted("web", "api"))
    cluster.apply(approval="Manual")
    async with operator(cluster):
        run = await waiting(cluster)
        assert run["status"]["notices"][0].startswith("1 more")
        cluster.approve(run)
        await cluster.run_with(trigger="Approval", result="Completed", evicted=3)
        assert len(pods(await waiting(cluster))) == 1


@virtual
async def test_few_lapsed_plans_are_kept_and_none_waits_for_a_policy_that_is_gone():
    cluster = Cluster(tainted("web"))
    cluster.apply(approval="Manual", interval="5m", approvalExpiresAfter="1m")
    async with operator(cluster):
        await asyncio.sleep(2 * HOUR)
        await waiting(cluster)
        cluster.remove(cluster.get(POLICY, "default"))
        await asyncio.sleep(5)
    assert len(cluster.runs()) == MAX_LAPSED
    assert (cluster.runs("AwaitingApproval"), cluster.report()) == ([], None)


@virtual
async def test_without_the_crd_a_policy_that_needs_approval_evicts_nothing(logs_errors):
    cluster = Cluster(tainted("web"))
    cluster.missing_crds = {"deschedulerruns", "deschedulerreports"}
    cluster.apply(approval="Manual")
    async with operator(cluster):
        await cluster.run_with(result="Failed")
        assert "CRDs are not installed" in cluster.condition()[2]
        cluster.missing_crds = set()
        await waiting(cluster)
    assert not cluster.evicted


def test_conditions_for_approval_are_refused_unless_it_is_manual():
    with pytest.raises(InvalidPolicy, match="add approval: Manual"):
        compile_policy({"approvalWhen": {"downtime": True}})


def test_a_policy_from_a_file_cannot_wait_and_so_does_not_run():
    def check(**fields):
        policy = compile_policy(objects.policy_spec(TAINTS, approval="Manual", **fields))
        files.check([("file", policy)], Installation())

    check(dryRun=True)
    with pytest.raises(UserError, match="nowhere to wait"):
        check()
