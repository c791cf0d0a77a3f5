"""A cause that cannot be seen beforehand costs one pod, and nothing else is held up."""

import asyncio

import pytest

from descheduler.execution import journal, tracker
from descheduler.execution.events import Outcome
from descheduler.kube.client import ApiError
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.execution.memory import MemoryCluster, app_of
from tests.execution.runs import finish, process, retired, run_of, single_run, singles, start
from tests.execution.virtual_time import virtual

NAMES = [f"svc{index:02}" for index in range(14)]
DOWN = {"ready": False, "taints": [objects.taint("node.kubernetes.io/not-ready")]}
HAZARDS = {
    "admission refuses": ("admits", lambda pod: False, "admission rule"),
    "scheduler down": ("scheduler_runs", False, "may not be running"),
    "hidden filter": ("choose", lambda pod, best: None, "filter or an extender"),
    "registry down": ("start_seconds", lambda pod: None, "was not Ready after 10m"),
}


def services(*more, **options):
    return MemoryCluster([retired(cpu="64"), node("new", "64"), *singles(*NAMES, **options), *more])


def database(members=3):
    pods = workload("db", ["old"] * members, kind="ReplicaSet")[1:]
    for pod in pods:
        pod["metadata"]["ownerReferences"][0].update(apiVersion="db.example.com/v1", kind="Cluster")
    return pods


@virtual
async def test_a_run_starts_with_one_eviction_and_widens_as_replacements_come():
    cluster = services()
    cluster.start_seconds = lambda pod: 10
    async with process(cluster) as executor:
        report, task = start(executor, run_of())
        counts = []
        for _ in range(4):
            await asyncio.sleep(5)
            counts.append(len(cluster.evicted))
            await asyncio.sleep(5.5)
        await task
    assert counts == [1, 3, 6, 11]
    assert report.outcomes == {Outcome.IMPROVED: 14}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize("seconds", [45, None])
@pytest.mark.parametrize("hazard", HAZARDS)
@virtual
async def test_a_hazard_costs_one_pod_over_the_runs_of_a_cron_job(hazard, seconds, kind):
    cluster, (fault, value, words) = services(kind=kind), HAZARDS[hazard]
    setattr(cluster, fault, value)
    for _ in range(4):
        report = await single_run(cluster, seconds=seconds)
        await asyncio.sleep(300)
    assert (len(cluster.evicted), cluster.lost) == (1, 1)
    assert report.finished.braked
    assert words in report.finished.stopped
    assert report.reasons == {Reason.HELD: 13}


@pytest.mark.parametrize("hazard", ["admission refuses", "registry down"])
@pytest.mark.parametrize("first_is_bad", [False, True])
@virtual
async def test_good_outcomes_do_not_excuse_a_cause_that_strikes_every_second_workload(
    hazard, first_is_bad
):
    cluster, (fault, broken, _) = services(), HAZARDS[hazard]
    healthy = getattr(cluster, fault)
    setattr(
        cluster,
        fault,
        lambda pod: (broken if (int(app_of(pod)[3:]) + first_is_bad) % 2 else healthy)(pod),
    )
    await single_run(cluster)
    await single_run(cluster)
    assert cluster.lost == 1


@virtual
async def test_an_owner_that_we_do_not_know_and_that_replaces_nothing_strands_one_pod():
    cluster = MemoryCluster([retired(), node("new"), *database()])
    first = await single_run(cluster)
    await single_run(cluster)
    await single_run(cluster, run_of(maxNoOfPodsToEvictTotal=9), seconds=1)
    assert first.outcomes == {Outcome.STRANDED: 1}
    assert "the controller of Cluster db may not be running" in first.brake.missing
    assert [pod["metadata"]["name"] for pod in cluster.evicted][:1] == ["db-0"]
    assert len(cluster.evicted) == 2, "an edited file is another policy, and tries once"


@pytest.mark.parametrize("on", ["old", "new"])
@virtual
async def test_workloads_that_were_broken_before_hold_nothing_up(on):
    sick = singles(*(f"a-sick{index}" for index in range(12)), on=on, ready=False, restarts=1)
    cluster = services(*sick)
    cluster.start_seconds = lambda pod: None if "sick" in app_of(pod) else 1
    report = await single_run(cluster, seconds=120)
    assert report.outcomes[Outcome.IMPROVED] == 14
    assert not report.finished.stopped
    await asyncio.sleep(700)
    again = await single_run(cluster)
    assert not (again.brake.missing or again.brake.pause)


@virtual
async def test_a_replacement_counts_only_after_min_ready_seconds():
    web = workload("web", ["old"] * 2)
    web[0]["spec"]["minReadySeconds"] = web[1]["spec"]["minReadySeconds"] = 300
    cluster = MemoryCluster([retired(), node("new"), *web])
    await single_run(cluster, seconds=45)
    await single_run(cluster, seconds=245)
    assert len(cluster.evicted) == 1
    await single_run(cluster, seconds=45)
    assert len(cluster.evicted) == 2


@pytest.mark.parametrize("cure", ["it starts", "scaled down", "deleted", "resumed", "a day"])
@virtual
async def test_the_hold_ends(cure, monkeypatch):
    monkeypatch.setattr(tracker, "MISSING_SECONDS", 900 if cure == "a day" else 86400)
    cluster = services()
    cluster.start_seconds = lambda pod: None if app_of(pod) == "svc00" else 1
    async with process(cluster) as executor:
        request = run_of(uid="1")
        held = await finish(executor, request)
        assert held.brake.missing.startswith("default/svc00-0 has not come back")
        (pod,) = (pod for pod in cluster.items("Pod") if app_of(pod) == "svc00")
        owner = pod["metadata"]["ownerReferences"][0]["name"]
        if cure == "it starts":
            cluster.start(pod)
        elif cure == "scaled down":
            cluster.patch("ReplicaSet", owner, {"spec": {"replicas": 0}})
        elif cure == "deleted":
            cluster.remove(cluster.get("ReplicaSet", owner))
            cluster.remove(pod)
        elif cure == "resumed":
            executor.resume(request.id.policy)
        await asyncio.sleep(310 if cure == "a day" else 5)
        assert not held.brake.missing
        report = await finish(executor, run_of(uid="1"))
    assert report.outcomes == {Outcome.IMPROVED: 13}


@virtual
async def test_cleanups_go_on_while_the_brake_holds():
    cluster = services()
    cluster.admits = lambda pod: False
    plugins = {"RemovePodsViolatingNodeTaints": {}, "RemoveFailedPods": {}}
    await single_run(cluster, run_of(plugins))
    failed = singles("failed", on="new", kind="ReplicaSet", status={"phase": "Failed"})
    cluster.put(*failed)
    await asyncio.sleep(1)
    report = await single_run(cluster, run_of(plugins))
    assert (report.outcomes, report.finished.braked) == ({Outcome.REMOVED: 1}, True)


@pytest.mark.parametrize(("granted", "lost"), [(journal.LEASES[1], 1), ("descheduler", 1), ("", 2)])
@virtual
async def test_an_older_role_remembers_on_the_lease_that_it_has(granted, lost, caplog):
    async def authorize(method, path, body):
        if "/leases/" in path and not path.endswith(f"/{granted}"):
            raise ApiError(403, "forbidden")

    cluster = services()
    cluster.admits, cluster.intercept = (lambda pod: False), authorize
    await single_run(cluster, seconds=45)
    await single_run(cluster, seconds=45)
    assert cluster.lost == lost
    assert caplog.text.count("get and update on descheduler-journal") == 2 * (lost - 1)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"evictions": [1]}', '{"run": {"started": "x"}}'])
@virtual
async def test_a_journal_that_was_edited_by_hand_is_written_anew(text):
    annotations = {journal.PREFIX + "1": text, "theirs": "x"}
    lease = objects.manifest(
        "Lease", journal.LEASES[0], "kube-system", metadata={"annotations": annotations}
    )
    cluster = services(lease)
    assert (await single_run(cluster, run_of(uid="1"))).evicted == 14
    assert cluster.items("Lease")[0]["metadata"]["annotations"]["theirs"] == "x"


@virtual
async def test_a_run_with_nothing_to_do_writes_nothing_and_one_that_went_well_leaves_nothing():
    cluster = services()
    await single_run(cluster, run_of({"RemoveFailedPods": {}}))
    assert [method for method, _ in cluster.requests] == ["GET"]
    await single_run(cluster)
    assert not cluster.items("Lease")[0]["metadata"]["annotations"]


@virtual
async def test_an_incident_holds_optional_moves_and_not_required_ones():
    zone_b = [node("b0", zone="b"), *(node(b, zone="b", **DOWN) for b in ("b1", "b2"))]
    cluster = MemoryCluster([retired(), node("new"), *zone_b, *singles("web")])
    cluster.put(*singles("aged", on="new"))
    plugins = {"RemovePodsViolatingNodeTaints": {}, "PodLifeTime": {"maxPodLifeTimeSeconds": 60}}
    async with process(cluster) as executor:
        await asyncio.sleep(1)
        report = await finish(executor, run_of(plugins))
        assert [pod["metadata"]["name"] for pod in cluster.evicted] == ["web-0"]
        assert report.brake.incident.startswith("zone b has 2 of 3 nodes NotReady")
        assert report.refusals["aged-0"].reason == Reason.HELD

        cluster.put(node("b1", zone="b"))
        await asyncio.sleep(1)
        assert not report.brake.incident
        assert (await finish(executor, run_of(plugins))).evicted == 1


@pytest.mark.parametrize(("unready_for", "evicted"), [(10, 14), (None, 3)])
@virtual
async def test_a_replacement_that_fails_soon_after_it_came_holds_the_rest(unready_for, evicted):
    cluster = services()
    cluster.start_seconds = lambda pod: 10
    async with process(cluster) as executor:
        _, task = start(executor, run_of())
        await asyncio.sleep(15)
        (pod,) = (pod for pod in cluster.items("Pod") if app_of(pod) == "svc00")
        cluster.patch("Pod", pod["metadata"]["name"], {"status": {"conditions": []}})
        await asyncio.sleep(9)
        assert len(cluster.evicted) == 3
        if unready_for:
            cluster.start(pod)
        await task
    await single_run(cluster)
    assert len(cluster.evicted) == evicted
