"""What starts a run, what stops it, and what it takes for a pod to be evicted."""

import asyncio
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from descheduler.controller.worker import Worker
from descheduler.execution.executor import Executor
from descheduler.kube.client import ApiError
from descheduler.sandbox import objects
from tests.controller.memory import HOUR, POLICY, Cluster, operator, tainted
from tests.execution.runs import eventually
from tests.execution.virtual_time import virtual


def slow(replicas=6):
    """One pod moves every 30 s."""
    cluster = Cluster(tainted("web", replicas=replicas))
    cluster.start_seconds = lambda pod: 30
    return cluster


@virtual
async def test_a_policy_runs_at_once_and_again_each_interval():
    cluster = Cluster(tainted("web", "api"))
    cluster.apply()
    async with operator(cluster):
        first = await cluster.run_with(result="Completed", evicted=4, outcomes={"Improved": 4})
        assert cluster.condition()[:2] == ("Ready", "RunCompleted")
        await asyncio.sleep(HOUR + 5)
        second = await cluster.run_with(result="Completed", evicted=0)
    starts = [datetime.fromisoformat(run["startTime"]).timestamp() for run in (first, second)]
    assert starts[1] - starts[0] == pytest.approx(HOUR, abs=1)
    assert cluster.status()["totalEvicted"] == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda cluster: cluster.edit(suspend=True),
        lambda cluster: cluster.edit(dryRun=True),
        lambda cluster: cluster.edit(interval="soon"),
        lambda cluster: cluster.remove(cluster.get(POLICY, "default")),
    ],
)
@pytest.mark.parametrize("watch_is_silent", [False, True])
@virtual
async def test_an_edit_or_a_deletion_stops_the_run_before_its_next_eviction(
    change, watch_is_silent, logs_errors
):
    cluster = slow()
    cluster.apply()
    async with operator(cluster):
        await eventually(lambda: cluster.evicted)
        watchers = cluster.watchers
        cluster.watchers = [] if watch_is_silent else watchers
        change(cluster)
        await asyncio.sleep(300)
        cluster.watchers = watchers
    assert len(cluster.evicted) == 1
    (run,) = cluster.runs()
    assert (run["status"]["result"], run["status"]["outcomes"]) == ("Stopped", {"Improved": 1})


@virtual
async def test_a_window_that_closes_in_mid_run_stops_it_for_good():
    cluster = slow()
    closes = datetime.fromtimestamp(cluster.clock.now() + 60, UTC)
    cluster.apply(windows=[{"end": f"{closes:%H:%M}"}])
    async with operator(cluster):
        await cluster.run_with(result="Stopped", message="its window closed")
        await asyncio.sleep(HOUR)
    assert len(cluster.evicted) == 2


@pytest.mark.parametrize("lacking", ["lease", "cache"])
@virtual
async def test_no_run_begins_without_the_lease_and_a_fresh_cache(lacking):
    cluster = slow()
    async with operator(cluster) as replica:
        await asyncio.sleep(1)
        replica.leading, cluster.fresh = lacking != "lease", lacking != "cache"
        cluster.apply()
        await asyncio.sleep(30)
        # A run that had begun would only be waiting, but would have its record.
        assert [worker.state.last for worker in replica.workers] == [None]
        replica.leading = cluster.fresh = True
        await cluster.run_with(result="Completed", evicted=6)


@virtual
async def test_nothing_is_evicted_until_the_start_is_stored_nor_long_after_writes_fail():
    async def refuse_status(method, path, _body):
        if method == "PATCH" and "deschedulerpolicies" in path:
            raise ApiError(422, "denied by a policy")

    cluster = slow()
    cluster.apply()
    cluster.intercept = refuse_status
    async with operator(cluster):
        await asyncio.sleep(60)
        assert not cluster.evicted
        assert cluster.events("StatusRejected")
        cluster.intercept = None
        await eventually(lambda: cluster.evicted)
        cluster.intercept = refuse_status
        await asyncio.sleep(300)
        assert len(cluster.evicted) == 1
        cluster.intercept = None
        await cluster.run_with(result="Completed", evicted=6)


@virtual
async def test_without_the_lease_nothing_is_written_not_even_an_event(logs_errors):
    cluster = slow()
    cluster.apply()
    async with operator(cluster) as replica:
        await cluster.run_with(evicted=1)
        await asyncio.sleep(5)
        replica.leading, before = False, len(cluster.requests)
        cluster.apply("broken", interval="soon")
        await asyncio.sleep(300)
    assert {method for method, _ in cluster.requests[before:]} <= {"GET"}


@virtual
async def test_a_run_that_keeps_failing_is_retried_ever_more_slowly(logs_errors):
    times = []

    async def forbid(_method, path, _body):
        if path.endswith("/eviction"):
            times.append(round(cluster.clock.monotonic()))
            raise ApiError(
                403,
                'User "x" cannot create resource "pods/eviction"',
                action="create pods/eviction",
            )

    cluster = slow()
    cluster.intercept = forbid
    cluster.apply(interval="24h")
    async with operator(cluster):
        await asyncio.sleep(2000)
        assert cluster.condition()[:2] == ("Reconciling", "RunFailed")
    waits = [later - earlier for earlier, later in pairwise(times)]
    assert waits == pytest.approx([5, 5, 10, 20, 40, 80, 160, 320, 600, 600], rel=0.2, abs=1)


@virtual
async def test_a_crash_fails_the_run_with_a_traceback_and_not_the_timer(
    monkeypatch, caplog, logs_errors
):
    cluster = slow(2)
    cluster.apply()
    async with operator(cluster) as replica:
        with monkeypatch.context() as patch:
            patch.setattr(Executor, "run", lambda *_: {}["oops"])
            await cluster.run_with(result="Failed", message="internal error: KeyError('oops')")
        assert "Traceback" in caplog.text
        await cluster.run_with(result="Completed", evicted=2)
        assert not replica.workers.dead


@virtual
async def test_a_dead_timer_is_reported(monkeypatch, caplog, logs_errors):
    monkeypatch.setattr(Worker, "loop", lambda _: {}["oops"])
    cluster = slow()
    cluster.apply()
    async with operator(cluster) as replica:
        await asyncio.sleep(1)
        assert replica.workers.dead == "the timer of policy default has died"
    assert "KeyError: 'oops'" in caplog.text


@virtual
async def test_only_policies_that_evict_are_peers():
    cluster = slow()
    for name, fields in {"live": {}, "asleep": {"suspend": True}, "dry": {"dryRun": True}}.items():
        cluster.apply(name, **fields)
    async with operator(cluster) as replica:
        await cluster.run_with("dry", result="Completed")
        states = {worker.state.id.name: worker.state for worker in replica.workers}
        assert replica.workers.peers_of(states["live"].id) == []
        assert replica.workers.peers_of(states["dry"].id) == [states["live"].revision.policy]


@virtual
async def test_a_node_change_starts_a_run_but_our_own_taint_does_not():
    cluster = Cluster(tainted("web"))
    cluster.apply(schedule="@yearly", triggers={"nodeChange": True})
    async with operator(cluster):
        await asyncio.sleep(1)
        ours = objects.taint("descheduler.io/steering", effect="PreferNoSchedule")
        cluster.patch("Node", "new", {"spec": {"taints": [ours]}})
        await asyncio.sleep(300)
        assert not cluster.last_run()
        cluster.put(objects.node("newer"))
        await cluster.run_with(trigger="NodeChange", result="Completed", evicted=2)


@virtual
async def test_a_policy_that_has_lost_a_pod_is_not_ready_until_it_is_back():
    cluster = Cluster(tainted("a", "b", "c", replicas=1))
    cluster.admits = lambda pod: False
    cluster.apply(interval="5m")
    async with operator(cluster) as replica:
        await asyncio.sleep(HOUR)
        kind, reason, message = cluster.condition()
        assert (kind, reason, cluster.lost) == ("Stalled", "ReplacementMissing", 1)
        assert cluster.evicted[0]["metadata"]["name"] in message
        assert replica.metric("held", reason="ReplacementMissing") == [1]
    async with operator(cluster) as replica:
        await asyncio.sleep(HOUR)
        assert (cluster.condition()[1], cluster.lost) == ("ReplacementMissing", 1)
        assert replica.metric("policy_ready") == [0]
        cluster.admits = lambda pod: True
        cluster.reconcile()
        await asyncio.sleep(HOUR)
        assert (cluster.condition()[0], cluster.hosts()) == ("Ready", {"new": 3})


@virtual
async def test_an_incident_is_named_in_the_condition_while_it_lasts():
    nodes = [objects.node(f"{zone}{n}", zone=zone) for zone in "ab" for n in range(4)]
    cluster = Cluster(nodes)
    cluster.apply()
    async with operator(cluster) as replica:
        await cluster.run_with(result="Completed")
        for ready, reason in ((False, "Incident"), (True, "RunCompleted")):
            cluster.put(*(objects.node(f"a{n}", zone="a", ready=ready) for n in range(4)))
            await eventually(lambda reason=reason: cluster.condition()[1] == reason, HOUR)
            assert replica.metric("held", reason="Incident") == [not ready]
