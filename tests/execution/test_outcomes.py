"""What an eviction's outcome is, when it is given, and what is blamed."""

import asyncio

import pytest

from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY
from descheduler.execution import events
from descheduler.execution.events import Miss, Outcome
from descheduler.kube.client import ApiError, Unreachable
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.execution.memory import MemoryCluster, app_of
from tests.execution.runs import eventually, finish, process, retired, run_of, singles, start
from tests.execution.virtual_time import virtual

RESTART = {"PodLifeTime": {"maxPodLifeTimeSeconds": 60}}
SPREAD = {"RemoveDuplicates": {}}
CRASHING = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "restartCount": 4}


def lone(**options):
    return MemoryCluster([retired(), node("new"), *singles("web", **options)])


def replacement(cluster):
    return next((pod for pod in cluster.items("Pod") if pod["metadata"]["uid"][:4] == "uid-"), None)


async def outcome_of(cluster, meanwhile=None, request=None):
    """The one eviction's record, and the seconds until it had its outcome."""
    async with process(cluster) as executor:
        report, task = start(executor, request or run_of())
        await eventually(lambda: cluster.evicted)
        began = cluster.clock.monotonic()
        if meanwhile:
            await asyncio.sleep(0.5)
            meanwhile()
        while not report.of(events.Settled):
            await asyncio.sleep(1)
        await task
    (eviction,) = report.evictions
    return eviction, cluster.clock.monotonic() - began


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ({"phase": "Failed", "reason": "OutOfcpu"}, "failed (OutOfcpu)"),
        ({"containerStatuses": [CRASHING | {"name": "main"}]}, "keeps crashing"),
    ],
)
@virtual
async def test_a_replacement_that_fails_is_not_waited_for(status, words):
    cluster = lone()
    cluster.start_seconds = lambda pod: None

    def fail():
        cluster.admits = lambda pod: False
        cluster.patch("Pod", replacement(cluster)["metadata"]["name"], {"status": status})

    eviction, seconds = await outcome_of(cluster, fail)
    assert (eviction.outcome, eviction.landed) == (Outcome.NOT_READY, "new")
    assert words in eviction.detail
    assert seconds < 5


@virtual
async def test_a_slow_starter_gets_twice_its_last_time():
    cluster = lone(status={"startTime": objects.timestamp(objects.NOW - objects.DAY - 900)})
    cluster.start_seconds = lambda pod: 1700
    eviction, _ = await outcome_of(cluster)
    assert eviction.outcome == Outcome.IMPROVED


@virtual
async def test_a_scale_down_in_mid_flight_is_no_failure():
    cluster = lone(kind="ReplicaSet")
    cluster.start_seconds = lambda pod: None
    eviction, _ = await outcome_of(
        cluster, lambda: cluster.patch("ReplicaSet", "web", {"spec": {"replicas": 0}})
    )
    assert eviction.outcome == Outcome.REMOVED


@virtual
async def test_a_job_may_owe_no_replacement():
    cluster = MemoryCluster([node("a"), *singles("job", on="a", kind="Job")])
    eviction, seconds = await outcome_of(cluster, request=run_of(RESTART))
    assert (eviction.outcome, round(seconds, -1)) == (Outcome.REMOVED, 30)


@virtual
async def test_an_owner_that_says_that_it_cannot_create_a_pod_is_believed_sooner():
    cluster = lone(kind="ReplicaSet")
    cluster.admits = lambda pod: False
    failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}
    eviction, seconds = await outcome_of(
        cluster, lambda: cluster.patch("ReplicaSet", "web", {"status": {"conditions": [failure]}})
    )
    assert (eviction.outcome, round(seconds, -1)) == (Outcome.STRANDED, 10)


@pytest.mark.parametrize("where", ["pod", "policy"])
@virtual
async def test_no_clock_runs_during_a_long_grace_period(where):
    own = {"terminationGracePeriodSeconds": 900} if where == "pod" else {}
    cluster = lone(kind="StatefulSet", **own)
    cluster.stop_seconds = lambda pod: 890
    request = run_of(**{} if own else {"gracePeriodSeconds": 900})
    eviction, _ = await outcome_of(cluster, request=request)
    assert eviction.outcome == Outcome.IMPROVED


@virtual
async def test_a_pod_that_never_finishes_terminating_is_blamed_on_a_finalizer():
    cluster = lone(kind="StatefulSet")
    cluster.stop_seconds = lambda pod: None
    eviction, seconds = await outcome_of(cluster)
    assert (eviction.outcome, round(seconds, -1)) == (Outcome.STRANDED, 150)
    assert "finalizer" in eviction.detail
    assert "quota" not in eviction.detail


@virtual
async def test_an_ordinal_that_goes_unready_is_blamed_and_holds_no_other_workload():
    db = workload("db", ["new", "old"], kind="StatefulSet")
    cluster = MemoryCluster([retired(), node("new"), *db, *singles("web")])
    async with process(cluster) as executor:
        report, task = start(executor, run_of())
        await eventually(lambda: cluster.evicted)
        unready = objects.running(cluster.get("Pod", "db-0")["spec"], ready=False)
        cluster.patch("Pod", "db-0", {"status": unready})
        await eventually(lambda: report.outcomes[Outcome.IMPROVED], timeout=60)
        await task
        await asyncio.sleep(620)
    stranded, _ = report.evictions
    assert stranded.detail.endswith("StatefulSet db waits for db-0 to be available")
    assert not report.brake.missing


@virtual
async def test_an_autoscaler_gets_time_to_add_a_node():
    cluster = MemoryCluster([retired(), *singles("web")])
    plugins = {"RemovePodsViolatingNodeTaints": {}, "DefaultEvictor": {"nodeFit": False}}
    asyncio.get_running_loop().call_later(500, cluster.put, node("new"))
    eviction, _ = await outcome_of(cluster, request=run_of(plugins))
    assert (eviction.outcome, eviction.landed) == (Outcome.IMPROVED, "new")


def duplicates(count, kind="Deployment"):
    pairs = [m for i in range(count) for m in workload(f"app{i}", ["a", "a"], "100m", kind=kind)]
    return MemoryCluster([node("a"), node("b"), *pairs])


@virtual
async def test_three_unexplained_bounces_pause_the_policy_and_blame_the_scoring():
    cluster = duplicates(5)
    cluster.choose = lambda pod, best: "a"
    async with process(cluster) as executor:
        report = await finish(executor, run_of(SPREAD))
        again = await finish(executor, run_of(SPREAD))
    assert (report.outcomes, len(report.brake.backoffs)) == ({Outcome.BOUNCED: 3}, 3)
    assert "probably scores nodes differently" in report.brake.pause.message
    assert (report.finished.braked, again.finished.braked, again.plans) == (True, True, [])


@virtual
async def test_bounces_from_a_burst_of_other_pods_neither_pause_nor_blame_the_scheduler():
    cluster = duplicates(4, "StatefulSet")
    cluster.stop_seconds = lambda pod: 5

    async def burst():
        pod = objects.pod(f"batch-{len(cluster.evicted)}", "b", "7900m")
        await asyncio.sleep(4)
        cluster.put(pod)
        await asyncio.sleep(1.5)
        cluster.remove(pod)

    bursts = set()

    async def on_eviction(method, path, body):
        if path.endswith("/eviction"):
            bursts.add(asyncio.create_task(burst()))

    cluster.intercept = on_eviction
    async with process(cluster) as executor:
        report = await finish(executor, run_of(SPREAD))
    assert [event.miss for event in report.of(events.Landed)] == [Miss.RACED] * 4
    assert (report.brake.pause, report.brake.streak) == (None, 0)
    assert all("changed before it was scheduled" in each.detail for each in report.evictions)


@virtual
async def test_a_request_with_no_answer_counts_until_the_pod_is_seen_to_have_stayed():
    async def silence(method, path, body):
        if path.endswith("/eviction"):
            raise Unreachable("no answer")

    cluster = MemoryCluster([retired(), node("new"), *workload("web", ["old"] * 2)])
    cluster.intercept = silence
    request = run_of(maxNoOfPodsToEvictTotal=1)
    async with process(cluster) as executor:
        report = await finish(executor, request)
        state = executor.run_state(request.id.policy)
    assert (report.outcomes, report.evicted, state.evicted) == ({Outcome.KEPT: 1}, 0, 0)
    assert report.reasons == {Reason.TOTAL_LIMIT: 1}


@virtual
async def test_a_migration_that_is_called_off_keeps_the_pod():
    requesters = []

    async def kubevirt(method, path, body):
        if path.endswith("/eviction"):
            requesters.append(body["metadata"]["annotations"]["requested-by"])
            raise ApiError(429, "Eviction triggered evacuation of VMI")

    cluster = lone(annotations={REQUEST_EVICT_ONLY: ""})
    cluster.intercept = kubevirt
    async with process(cluster) as executor:
        report, task = start(executor, run_of())
        for value in ("", None):
            await asyncio.sleep(10)
            cluster.patch(
                "Pod", "web-0", {"metadata": {"annotations": {EVICTION_IN_PROGRESS: value}}}
            )
        await task
    assert [(e.outcome, e.detail) for e in report.evictions] == [
        (Outcome.KEPT, "its migration was called off")
    ]
    assert (report.evicted, requesters) == (0, ["sigs.k8s.io/descheduler"])


@virtual
async def test_an_outcome_is_logged_with_its_workload_and_node(caplog):
    caplog.set_level("INFO")
    cluster = lone()
    await outcome_of(cluster)
    (line,) = (record for record in caplog.records if hasattr(record, "outcome"))
    assert (line.outcome, line.workload, line.actualNode) == ("Improved", "Deployment/web", "new")
    assert app_of(replacement(cluster)) == "web"
