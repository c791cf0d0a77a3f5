"""Runs among other runs, processes and faults."""

import asyncio
import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from descheduler.execution import events
from descheduler.execution.events import Outcome
from descheduler.execution.request import ApprovedMove
from descheduler.kube.client import ApiError
from descheduler.planning import planner
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import budget, node, workload
from tests.execution.memory import MemoryCluster, app_of
from tests.execution.runs import (
    TAINTS,
    cancel,
    eventually,
    finish,
    process,
    retired,
    run_of,
    single_run,
    singles,
    start,
)
from tests.execution.virtual_time import EPOCH, virtual

SLOW = {"kind": "StatefulSet", "terminationGracePeriodSeconds": 3600, "cpu": "100m"}


def names(prefix, count):
    return [f"{prefix}{index:02}" for index in range(count)]


def pools(*workloads):
    return MemoryCluster(
        [*(retired(p, labels={"pool": p}) for p in "ab"), node("new", "64"), *workloads]
    )


def pool_run(pool, **options):
    return run_of(name=pool, uid=pool, nodeSelector=f"pool={pool}", **options)


def evicted(cluster):
    return [pod["metadata"]["name"] for pod in cluster.evicted]


@virtual
async def test_a_long_grace_period_holds_up_neither_its_policy_nor_another():
    slow = singles(*names("db", 10), on="a", **SLOW)
    cluster = pools(*slow, *singles("web", "www", on="a"), *singles("other", on="b"))
    cluster.stop_seconds = lambda pod: 3500 if app_of(pod).startswith("db") else 0.3
    due = []
    async with process(cluster) as executor:
        report, task = start(executor, pool_run("a", request={"next_is_due": lambda: bool(due)}))
        await eventually(lambda: report.outcomes[Outcome.IMPROVED] == 2, timeout=15)
        other = await asyncio.wait_for(finish(executor, pool_run("b")), 5)
        due.append(True)
        await asyncio.wait_for(task, 60)
    assert other.outcomes == {Outcome.IMPROVED: 1}
    assert report.outcomes[Outcome.IN_FLIGHT] == 3, "one, and one for each that came back"


@virtual
async def test_a_single_run_sees_a_stateful_set_through_however_slowly_it_stops():
    cluster = MemoryCluster([retired(), node("new"), *workload("db", ["old"] * 3, **SLOW)])
    cluster.stop_seconds = lambda pod: 300
    await single_run(cluster)
    await asyncio.sleep(310)
    assert (cluster.hosts(), cluster.most_down) == ({"new": 3}, {"db": 1})


@virtual
async def test_a_slow_webhook_stalls_no_other_policy():
    async def webhook(method, path, body):
        if "/pods/slow" in path:
            await asyncio.sleep(19)

    cluster = pools(*singles(*names("slow", 3), on="a"), *singles(*names("web", 7), on="b"))
    cluster.intercept = webhook
    async with process(cluster) as executor:
        _, task = start(executor, pool_run("a"))
        await asyncio.sleep(1)
        assert (await asyncio.wait_for(finish(executor, pool_run("b")), 10)).evicted == 7
        await task


@pytest.mark.parametrize(("nodes", "chosen", "most"), [(3, None, 10), (700, None, 14), (3, 4, 4)])
@virtual
async def test_the_ceiling_grows_with_the_cluster_and_can_be_set(nodes, chosen, most):
    spare = [node(name, cordoned=True, taints=[objects.taint("x")]) for name in names("n", nodes)]
    pods = singles(*names("web", 50), cpu="100m")
    cluster = MemoryCluster([retired(), node("new"), *spare, *pods])
    cluster.start_seconds = lambda pod: 10
    async with process(cluster, max_in_flight=chosen) as executor:
        _, task = start(executor, run_of())
        seen = set()
        while not task.done():
            seen.add(executor.in_flight)
            await asyncio.sleep(0.2)
    assert max(seen) == most


@virtual
async def test_two_policies_share_a_workloads_budget_and_a_disruption_budget():
    shared = budget("x", 4, min_available=3, name="shared")
    shared["spec"]["selector"] = {"matchLabels": {"tier": "front"}}
    front = [m for app in "xy" for m in workload(app, list("ab"), labels={"tier": "front"})]
    cluster = pools(*workload("web", list("aabb")), *front, shared)
    async with process(cluster) as executor:
        reports = await asyncio.gather(*(finish(executor, pool_run(pool)) for pool in "ab"))
    assert [report.evicted for report in reports] == [4, 4]
    assert cluster.most_down == {"web": 1, "x": 1, "y": 1}
    assert not any(report.of(events.Refused) for report in reports)


@pytest.mark.parametrize(
    "limit",
    [
        {"plugins": TAINTS, "maxNoOfPodsToEvictPerNode": 2},
        {
            "plugins": {
                "LowNodeUtilization": {
                    "thresholds": {"cpu": 20},
                    "targetThresholds": {"cpu": 30},
                    "evictionLimits": {"node": 2},
                }
            }
        },
    ],
)
@virtual
async def test_a_resumed_run_keeps_its_limits_and_settles_what_was_in_flight(limit):
    cluster = MemoryCluster([retired(), node("new", "64"), *singles(*names("web", 14))])
    cluster.start_seconds = lambda pod: 10
    request, leading = run_of(uid="1", **limit), [True]
    async with process(cluster, lambda: leading[0]) as first:
        _, task = start(first, request)
        await eventually(lambda: len(cluster.evicted) == 2)
        leading[0] = False  # it writes nothing more, as if it were killed
        await cancel(task)
    async with process(cluster) as second:
        report = await finish(second, request)
        state = second.run_state(request.id.policy)
    assert (len(cluster.evicted), state.evicted) == (2, 2)
    assert +state.outcomes == {"Improved": 2}
    assert [event.eviction.landed for event in report.of(events.Settled)] == ["new"]


@virtual
async def test_nothing_is_written_without_the_lease():
    cluster, leading = MemoryCluster([retired(), node("new"), *singles("a", "b")]), [True]
    cluster.admits = lambda pod: False
    async with process(cluster, lambda: leading[0]) as executor:
        report, task = start(executor, run_of(uid="1"))
        await asyncio.sleep(5)
        leading[0], before = False, len(cluster.requests)
        await task
        await asyncio.sleep(200)
    assert (report.outcomes, cluster.requests[before:]) == ({Outcome.STRANDED: 1}, [])
    assert report.finished.stopped == "this process does not hold the Lease"


@virtual
async def test_a_run_waits_out_a_stale_cache_and_fails_if_it_stays_so():
    cluster = MemoryCluster([retired(), node("new"), *singles("a")])
    cluster.fresh = False
    report = await single_run(cluster)
    assert (report.finished.error, cluster.evicted) == (
        "the cluster's state is out of date: the watch is down",
        [],
    )
    asyncio.get_running_loop().call_later(30, setattr, cluster, "fresh", True)
    assert (await single_run(cluster)).evicted == 1


@virtual
async def test_a_pod_that_becomes_protected_after_the_plan_stays():
    cluster = MemoryCluster([retired(), node("new"), *singles("a", "b")])
    async with process(cluster) as executor:
        report, task = start(executor, run_of())
        await eventually(lambda: cluster.evicted)
        protection = {"karpenter.sh/do-not-disrupt": "true"}
        cluster.patch("Pod", "b-0", {"metadata": {"annotations": protection}})
        await task
    assert (evicted(cluster), report.reasons) == (["a-0"], {Reason.PROTECTED: 1})


@virtual
async def test_a_plan_that_needs_approval_waits_and_an_approved_run_adds_nothing():
    cluster = MemoryCluster([retired(), node("new"), *singles("a", "b", "c")])
    waiting = await single_run(cluster, run_of(request={"needs_approval": lambda *_: True}))
    assert (len(waiting.finished.awaiting.moves), cluster.evicted) == (3, [])

    a, b, _ = waiting.finished.awaiting.moves
    approved = {
        a.pod.uid: ApprovedMove(a.step.strategy, downtime=True),
        b.pod.uid: ApprovedMove(b.step.strategy, downtime=False),
    }
    report = await single_run(cluster, run_of(request={"approved": approved}))
    assert (evicted(cluster), report.refusals["b-0"].reason) == (["a-0"], Reason.HELD)


@virtual
async def test_a_dry_run_of_a_file_writes_nothing_and_a_policys_tells_the_workload():
    cluster = MemoryCluster([retired(), node("new"), *singles("web")])
    async with process(cluster) as executor:
        report = await finish(executor, run_of(request={"dry_run": True}))
        assert (report.outcomes, cluster.requests) == ({Outcome.PLANNED: 1}, [])
        await finish(executor, run_of(uid="1", request={"dry_run": True}))
    (event,) = cluster.items("Event")
    assert (event["reason"], event["regarding"]["kind"]) == ("WouldEvict", "Deployment")


@virtual
async def test_a_throttled_request_is_tried_again_and_a_missing_right_ends_the_run():
    answers = [ApiError(429, "slow down", retry_after=2), None, ApiError(401, "who?")]

    async def answer(method, path, body):
        if path.endswith("/eviction") and (error := answers.pop(0)):
            raise error

    cluster = MemoryCluster([retired(), node("new"), *singles("a", "b", "c")])
    cluster.intercept = answer
    report = await single_run(cluster)
    assert (evicted(cluster), answers) == (["a-0"], [])
    assert "rejected the credentials" in report.finished.error


@virtual
async def test_an_error_of_ours_is_logged_with_its_traceback(monkeypatch, caplog, logs_errors):
    cluster = MemoryCluster([retired(), node("new"), *singles("a")])
    async with process(cluster) as executor:
        executor.subscribe(lambda event: isinstance(event, events.Landed) and 1 / 0)
        assert (await finish(executor, run_of())).outcomes == {Outcome.IMPROVED: 1}
        monkeypatch.setattr(planner, "plan", lambda *_: [][0])
        finished = await executor.run(run_of())
    assert finished.error.startswith("internal error, see the log: IndexError")
    assert [r.exc_info[0] for r in caplog.records if r.exc_info] == [ZeroDivisionError, IndexError]


@virtual
async def test_a_back_off_from_a_clock_that_jumped_lasts_a_day_at_most():
    cluster = MemoryCluster([retired(), node("new"), *singles("web")])
    request = run_of(uid="1")
    forever = 253402300799
    stored = events.BrakeState(pause=events.Pause(forever, Outcome.BOUNCED, "why"))
    async with process(cluster) as executor:
        await executor.adopt(request.id.policy, stored)
        assert (await finish(executor, request)).finished.braked
        cluster.clock.jump(86401)
        later = replace(request, id=request.id._replace(started=1))
        assert (await finish(executor, later)).evicted == 1


@pytest.mark.parametrize("comes", [True, False])
@virtual
async def test_the_next_leader_takes_no_young_sibling_for_the_replacement(comes):
    web = workload("web", ["old"] * 3, age=objects.NOW - EPOCH)
    cluster, leading = MemoryCluster([retired(), node("new"), *web]), [True]
    cluster.admits = lambda pod: comes

    async def freeze(method, path, body):
        leading[0] &= not path.endswith("/eviction")

    cluster.intercept, request = freeze, run_of(uid="1")
    async with process(cluster, lambda: leading[0]) as first:
        await first.run(request)
    async with process(cluster) as second:
        report = await finish(second, request)
    assert report.evictions[0].outcome == (Outcome.IMPROVED if comes else Outcome.STRANDED)


@pytest.mark.parametrize("has_peer", [False, True])
async def test_a_policy_that_goes_by_measured_load_can_veto_anothers_move(has_peer):
    """It runs in real time, since measurements are decoded in a thread."""

    async def measure(method, path, body=None, **options):
        if "metrics.k8s.io" not in path:
            return await cluster.request(method, path, body, **options)
        now, used = objects.timestamp(time.time()), {"a": "1", "b": "7"}
        nodes = [
            {"metadata": {"name": name}, "timestamp": now, "usage": {"cpu": cpu, "memory": "1Gi"}}
            for name, cpu in used.items()
        ]
        answer = {"items": nodes if path.endswith("/nodes") else []}
        return json.dumps(answer).encode() if options.get("raw") else answer

    cluster = MemoryCluster([node("a"), node("b"), *workload("web", ["a", "a"])])
    load = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
    load["metricsUtilization"] = {"source": "KubernetesMetrics"}
    peer = run_of({"LowNodeUtilization": load}, metricsProviders=[{"source": "KubernetesMetrics"}])
    request = run_of({"RemoveDuplicates": {}}, request={"peers": lambda: [peer.policy] * has_peer})

    report = await single_run(cluster, request, api=SimpleNamespace(request=measure))

    expected = (0, {Reason.WOULD_BE_UNDONE}) if has_peer else (1, set())
    assert (report.evicted, set(report.reasons)) == expected
