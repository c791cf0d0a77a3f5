"""What the next leader makes of what the last one stored, also where that is wrong."""

import asyncio
import json
import random
from pathlib import Path

import pytest

from descheduler.controller import stored
from descheduler.sandbox import objects
from tests.controller.memory import HOUR, POLICY, Cluster, operator, tainted
from tests.execution.runs import eventually
from tests.execution.virtual_time import virtual

DAY = 24 * HOUR


async def lead_until_next_eviction(cluster, then=0.0, kill=True):
    before = len(cluster.evicted)
    async with operator(cluster) as replica:
        await eventually(lambda: len(cluster.evicted) > before)
        await asyncio.sleep(then)
        if kill:
            replica.kill()


@pytest.mark.parametrize("kill", [False, True])
@virtual
async def test_a_run_goes_on_within_its_limit_and_its_evictions_get_their_outcomes(kill):
    cluster = Cluster(tainted("web", replicas=6))
    cluster.start_seconds = lambda pod: 10
    cluster.apply(maxNoOfPodsToEvictPerNode=3)
    await lead_until_next_eviction(cluster, kill=kill)
    began = cluster.last_run()["startTime"]
    await lead_until_next_eviction(cluster, 0.5, kill)
    async with operator(cluster):
        run = await cluster.run_with(result="Completed", startTime=began)
    assert (run["evicted"], run["outcomes"]) == (3, {"Improved": 3})
    assert len(cluster.evicted) == cluster.status()["totalEvicted"] == 3


@virtual
async def test_a_strategys_own_limit_is_not_handed_out_again():
    pods = [m for n in range(12) for m in objects.workload(f"app{n}", ["full"], "400m")]
    cluster = Cluster([objects.node("full"), objects.node("empty"), *pods])
    args = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 40}}
    cluster.apply(plugins={"LowNodeUtilization": args | {"evictionLimits": {"node": 1}}})
    await lead_until_next_eviction(cluster)
    async with operator(cluster):
        await cluster.run_with(result="Completed", outcomes={"Improved": 1})
    assert len(cluster.evicted) == 1


@pytest.mark.parametrize("seed", range(12))
@virtual
async def test_leaders_that_go_at_any_moment_leave_every_count_right(seed):
    chance = random.Random(seed)
    cluster = Cluster(tainted("a", "b", "c", replicas=4))
    cluster.start_seconds = lambda pod: chance.uniform(0.1, 6)
    cluster.apply(maxNoOfPodsToEvictTotal=9)
    for _ in range(5):
        async with operator(cluster) as replica:
            await asyncio.sleep(chance.uniform(0.2, 4))
            if chance.random() < 0.7:
                replica.kill()
        await asyncio.sleep(chance.uniform(0, 5))
    async with operator(cluster):
        await cluster.run_with(result="Completed")
        await asyncio.sleep(60)
    (run,) = (each["status"] for each in cluster.runs())
    assert len(cluster.evicted) <= 9
    assert max(cluster.most_down.values()) == 1
    counts = cluster.status()["totalEvicted"], run["evicted"], cluster.report()["totalEvicted"]
    assert set(counts) == {len(cluster.evicted)}
    assert run["outcomes"]["Improved"] == len(cluster.evicted)
    assert "InFlight" not in {*run["outcomes"], *(each["outcome"] for each in run["evictions"])}
    listed = {
        each["pod"] for each in run["evictions"] if each["outcome"] not in ("Dropped", "Kept")
    }
    assert listed == {pod["metadata"]["name"] for pod in cluster.evicted}


@virtual
async def test_without_a_journal_a_run_is_not_resumed_and_nothing_stays_in_flight():
    cluster = Cluster(tainted("web", replicas=4))
    cluster.start_seconds = lambda pod: 10
    cluster.apply(maxNoOfPodsToEvictTotal=2)
    await lead_until_next_eviction(cluster, 3)
    for lease in cluster.items("Lease"):
        cluster.remove(lease)
    async with operator(cluster):
        await asyncio.sleep(600)
    for run in (cluster.last_run(), cluster.runs()[0]["status"]):
        assert (run["result"], run["outcomes"]) == ("Interrupted", {"Unknown": 1})
    assert len(cluster.evicted) == 1


@virtual
async def test_a_restart_neither_repeats_a_run_nor_misses_an_edit_or_a_request():
    cluster = Cluster(tainted("web"))
    cluster.apply()
    cluster.request_run("first")
    async with operator(cluster):
        await cluster.run_with(result="Completed", trigger="Request")
    before, writes = cluster.status(), cluster.writes("deschedulerpolicies")
    async with operator(cluster):
        await asyncio.sleep(600)
    assert (cluster.status(), cluster.writes("deschedulerpolicies")) == (before, writes)
    cluster.edit(interval="2h")
    async with operator(cluster):
        await cluster.run_with(result="Completed", trigger="Edit", timeout=5)


@pytest.mark.parametrize("restart", [False, True])
@virtual
async def test_a_clock_that_jumps_a_day_ahead_and_back_silences_nothing(restart):
    cluster = Cluster(tainted())
    cluster.apply(interval="5m")

    async def runs_again():
        last = cluster.last_run()["startTime"]
        await eventually(lambda: cluster.last_run()["startTime"] != last, 320)

    async with operator(cluster):
        await cluster.run_with(result="Completed")
        cluster.clock.jump(DAY)
        await runs_again()
        if not restart:
            cluster.clock.jump(-DAY)
            await runs_again()
    if restart:
        cluster.clock.jump(-DAY)
        async with operator(cluster):
            await runs_again()


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00"])
@pytest.mark.parametrize("timing", [{"schedule": "@hourly"}, {"interval": "1h"}])
@virtual
async def test_times_at_the_ends_of_the_calendar_stop_nothing_for_more_than_a_day(time, timing):
    backoff = {"namespace": "default", "kind": "Deployment", "name": "web", "failures": 10**9}
    status = {
        "observedGeneration": 1,
        "lastRun": {"startTime": time, "completionTime": time, "result": "Completed"},
        "backoffs": [backoff | {"until": time, "outcome": "Bounced"}],
        "pause": {"until": time, "outcome": "Bounced", "message": "edited by hand"},
    }
    cluster = Cluster(tainted("web"))
    cluster.apply(status=status, **timing)
    async with operator(cluster) as replica:
        await asyncio.sleep(5)
        assert replica.metric("next_run_timestamp_seconds")
        cluster.clock.jump(DAY)
        await eventually(lambda: cluster.hosts() == {"new": 2}, 2 * HOUR)
        assert not replica.workers.dead


@pytest.mark.parametrize("watch_is_silent", [False, True])
@virtual
async def test_a_wiped_status_is_written_again(watch_is_silent):
    cluster = Cluster(tainted("web"))
    cluster.apply()
    async with operator(cluster):
        await cluster.run_with(result="Completed")
        await asyncio.sleep(5)
        before, watchers = cluster.status(), cluster.watchers
        cluster.watchers = [] if watch_is_silent else watchers
        cluster.patch(POLICY, "default", {"status": None})
        await eventually(lambda: cluster.status() == before, 40 if watch_is_silent else 5)
        cluster.watchers = watchers


@pytest.mark.parametrize("name", ["paused", "completed"])
@virtual
async def test_a_status_that_release_0_1_stored_opens_whole(name):
    saved = json.loads(Path(__file__).with_name("statuses-0.1.json").read_text())[name]
    assert stored.encode(stored.decode(saved, "default")) == saved
    cluster = Cluster(tainted())
    began = stored.decode(saved, "default").last_run.start_time.timestamp()
    cluster.clock.jump(began + 60 - cluster.clock.now())
    cluster.apply(status=saved)
    async with operator(cluster):
        await asyncio.sleep(60)
    assert cluster.status() == saved


@virtual
async def test_a_status_of_a_later_release_keeps_what_can_be_read():
    backoff = {"namespace": "a", "kind": "Deployment", "name": "web", "failures": 2}
    backoff |= {"until": objects.timestamp(Cluster().clock.now() + HOUR)}
    newer = backoff | {"outcome": "SomethingNew", "novel": 1}
    cluster = Cluster()
    cluster.apply(status={"totalEvicted": 12, "backoffs": [newer], "lastRun": {"startTime": "?"}})
    async with operator(cluster):
        await cluster.run_with(result="Completed")
    assert cluster.status()["totalEvicted"] == 12
    assert cluster.status()["backoffs"] == [backoff | {"outcome": "NotReady"}]


@pytest.mark.parametrize(("former", "total"), [('{"totalEvicted": 7}', 9), ("{", 2), ("[]", 2)])
@virtual
async def test_a_policy_that_the_chart_made_anew_keeps_its_total(former, total):
    cluster = Cluster(tainted("web"))
    cluster.apply()
    cluster.patch(POLICY, "default", {"metadata": {"annotations": {stored.FORMER_STATUS: former}}})
    for _ in range(2):
        async with operator(cluster):
            await asyncio.sleep(60)
        assert cluster.status()["totalEvicted"] == total
