"""Commands: moves that wait for each other, nodes that are kept empty, room that is kept free."""

import asyncio
from dataclasses import replace

import pytest

from descheduler.execution import events
from descheduler.execution.holds import EMPTIED
from descheduler.planning import planner
from descheduler.planning.plan import Command, Reservation
from descheduler.plugins.reasons import Reason
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.execution.memory import MemoryCluster, app_of
from tests.execution.runs import eventually, process, retired, run_of, single_run, singles, start
from tests.execution.virtual_time import virtual

PROTECTED = {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}


@pytest.fixture
def as_one_command(monkeypatch):
    """Call it with what turns a plan's moves, and its snapshot, into one command."""

    def install(build):
        def plan(snapshot, *args, real=planner.plan):
            made = real(snapshot, *args)
            commands = (build(made.moves, snapshot),) if len(made.moves) > 1 else ()
            return replace(made, commands=commands)

        monkeypatch.setattr(planner, "plan", plan)

    return install


def emptying(moves, _snapshot):
    return Command(None, moves, empties="old", hourly_saving=0.5, hold_seconds=900)


def for_the_pending_pod(moves, snapshot):
    return Command(None, moves, (Reservation(snapshot.pods["default", "big"], "old"),))


def is_held(cluster):
    return any(taint["key"] == EMPTIED for taint in cluster.get("Node", "old")["spec"]["taints"])


def three():
    return MemoryCluster([retired(), node("new"), *singles(*"abc")])


@virtual
async def test_a_move_waits_until_the_pod_whose_room_it_needs_is_gone(as_one_command):
    as_one_command(lambda m, _: Command(None, (m[0], replace(m[1], after=(m[0].pod.uid,)), m[2])))
    cluster = three()
    cluster.stop_seconds = lambda pod: 20
    async with process(cluster) as executor:
        _, task = start(executor, run_of())
        await asyncio.sleep(19)
        assert list(map(app_of, cluster.evicted)) == ["a", "c"]
        await task
    assert cluster.hosts() == {"new": 3}


@virtual
async def test_a_command_is_not_begun_once_one_of_its_moves_is_ruled_out(as_one_command):
    def protect_the_last(moves, snapshot):
        cluster.lag = 0
        cluster.patch("Pod", "c-0", PROTECTED)
        return emptying(moves, snapshot)

    as_one_command(protect_the_last)
    cluster = three()
    report = await single_run(cluster, allow_steering=True)
    assert (cluster.evicted, is_held(cluster), report.of(events.CommandSettled)) == ([], False, [])
    assert report.reasons == {Reason.PROTECTED: 1, Reason.GROUP_INCOMPLETE: 2}


@pytest.mark.parametrize("until", ["time runs out", "a pod needs it"])
@pytest.mark.parametrize("restart", [False, True])
@virtual
async def test_an_emptied_node_is_kept_empty_and_then_given_back(as_one_command, until, restart):
    as_one_command(emptying)
    cluster = three()

    async def wait_and_see():
        await asyncio.sleep(800)
        cluster.put(*workload("agent", ["old"], kind="DaemonSet"))
        await asyncio.sleep(1)
        assert is_held(cluster)
        if until == "a pod needs it":
            cluster.put(objects.pod("needy", "old"))
        await asyncio.sleep(2 if until == "a pod needs it" else 110)
        assert not is_held(cluster)

    async with process(cluster, allow_steering=True) as executor:
        report, task = start(executor, run_of())
        await task
        if not restart:
            await wait_and_see()
    if restart:
        async with process(cluster, allow_steering=True) as executor:
            await executor.recover()
            await wait_and_see()
    (settled,) = report.of(events.CommandSettled)
    assert (settled.failure, settled.command.hourly_saving) == ("", 0.5)


@virtual
async def test_a_node_that_cannot_be_emptied_after_all_is_given_back(as_one_command):
    as_one_command(emptying)
    cluster = three()
    async with process(cluster, allow_steering=True) as executor:
        report, task = start(executor, run_of())
        await eventually(lambda: cluster.evicted)
        assert is_held(cluster)
        cluster.patch("Pod", "b-0", PROTECTED)
        await task
    (settled,) = report.of(events.CommandSettled)
    assert settled.failure.startswith("default/b-0 stays")
    assert (len(cluster.evicted), is_held(cluster)) == (1, False)


@pytest.mark.parametrize("takes_it", [True, False])
@virtual
async def test_freed_room_is_kept_for_its_pod_and_judged_on_it(as_one_command, takes_it):
    def nomination():
        return cluster.get("Pod", "big")["status"].get("nominatedNodeName")

    as_one_command(for_the_pending_pod)
    cluster = three()
    cluster.put(objects.pod("big", None, "9"))
    async with process(cluster, allow_directing=True) as executor:
        await asyncio.sleep(1)
        report, task = start(executor, run_of())
        await eventually(lambda: cluster.evicted)
        assert nomination() == "old"
        cluster.patch(
            "Pod", "big", {"status": {"nominatedNodeName": None}}
        )  # as the scheduler does
        await eventually(nomination, timeout=1)
        await asyncio.sleep(10)
        if takes_it:
            cluster.patch("Pod", "big", {"spec": {"nodeName": "old"}})
        await task
    (settled,) = report.of(events.CommandSettled)
    if takes_it:
        assert (settled.failure, report.brake.backoffs) == ("", {})
    else:
        assert settled.failure == "default/big is still Pending, though room was made on old"
        assert (len(report.brake.backoffs), nomination()) == (3, "")


@pytest.mark.parametrize("cpu", ["9", "8500m"])
@virtual
async def test_room_that_another_stuck_pod_takes_was_not_made_in_vain(as_one_command, cpu):
    as_one_command(for_the_pending_pod)
    cluster = three()
    cluster.put(objects.pod("big", None, "9"), objects.pod("twin", None, cpu))
    async with process(cluster, allow_directing=True) as executor:
        await asyncio.sleep(1)
        report, task = start(executor, run_of())
        await eventually(lambda: len(cluster.evicted) == 3)
        cluster.patch("Pod", "twin", {"spec": {"nodeName": "old"}})
        await asyncio.wait_for(task, 10)
    (settled,) = report.of(events.CommandSettled)
    assert (settled.failure, settled.command.reservations[0].pod.name) == ("", "twin")
    assert not (report.brake.backoffs or cluster.get("Pod", "big")["status"]["nominatedNodeName"])


@pytest.mark.parametrize(("cpu", "evicted"), [("500m", 3), ("2", 1)])
@virtual
async def test_no_more_pods_go_once_another_has_taken_the_room(as_one_command, cpu, evicted):
    as_one_command(for_the_pending_pod)
    cluster = MemoryCluster([retired(), node("new", "4"), *singles(*"abc")])
    cluster.put(objects.pod("big", None, "7"))
    async with process(cluster) as executor:
        await asyncio.sleep(1)
        report, task = start(executor, run_of(maxNoOfPodsToEvictTotal=3))
        await eventually(lambda: cluster.evicted)
        cluster.put(objects.pod("rival", "old", cpu))
        await task
    assert len(cluster.evicted) == evicted
    assert ("rival has taken the room" in report.of(events.CommandSettled)[0].failure) == (
        evicted < 3
    )


@pytest.mark.parametrize(("cpu", "at_first"), [("9", 2), ("10", 1)])
@virtual
async def test_room_for_a_pod_of_another_size_waits_until_the_first_has_its_own(
    monkeypatch, cpu, at_first
):
    def plan(snapshot, *args, real=planner.plan):
        made = real(snapshot, *args)
        pending = [snapshot.pods["default", name] for name in ("first", "second")]
        pairs = zip(made.moves, pending, strict=True) if len(made.moves) == 2 else ()
        commands = (Command(None, (move,), (Reservation(pod, "old"),)) for move, pod in pairs)
        return replace(made, commands=tuple(commands))

    monkeypatch.setattr(planner, "plan", plan)
    cluster = MemoryCluster([retired(), node("new"), *singles(*"ab")])
    cluster.put(objects.pod("first", None, "9"), objects.pod("second", None, cpu))
    async with process(cluster) as executor:
        await asyncio.sleep(1)
        _, task = start(executor, run_of())
        await asyncio.sleep(20)
        assert len(cluster.evicted) == at_first
        cluster.patch("Pod", "first", {"spec": {"nodeName": "old"}})
        await task
    assert len(cluster.evicted) == 2
