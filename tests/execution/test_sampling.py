"""Misses by the scheduler's sampling are a cost: they stop nothing, and nothing loops."""

from collections import Counter
from dataclasses import replace

import pytest

from descheduler.execution import events
from descheduler.execution.events import Miss, Outcome
from descheduler.planning.recheck import Rechecker
from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, workload
from tests.execution.memory import MemoryCluster, app_of
from tests.execution.runs import run_of, single_run
from tests.execution.virtual_time import virtual

SPREAD = {"RemoveDuplicates": {}}


@pytest.fixture
def gambling(monkeypatch):
    def check(self, *args, real=Rechecker.check):
        return replace(real(self, *args), certainty=0.7, winners={"a", "b"})

    monkeypatch.setattr(Rechecker, "check", check)


def duplicates(misses, *more, kind="Deployment"):
    """Eighteen pairs on node a. `misses` says, by its number, whose replacements return there."""
    pairs = [m for i in range(18) for m in workload(f"app{i}", ["a", "a"], "10m", "1Mi", kind=kind)]
    cluster = MemoryCluster([node("a"), node("b"), *pairs, *more])
    cluster.choose = lambda pod, best: "a" if misses(int(app_of(pod)[3:])) else "b"
    return cluster


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@virtual
async def test_a_replacement_that_missed_goes_once_more_and_no_further(gambling, kind):
    cluster = duplicates(lambda number: number % 6 == 1, kind=kind)
    protected = {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}
    for number in range(18):
        cluster.patch("Pod", f"app{number}-0", protected)
    cluster.fresh = True

    report = await single_run(cluster, run_of(SPREAD), seconds=3600)

    assert report.outcomes == {Outcome.IMPROVED: 15, Outcome.BOUNCED: 6}
    assert max(Counter(map(app_of, cluster.evicted)).values()) == 2
    assert (report.brake.backoffs, report.brake.pause, report.finished.stopped) == ({}, None, "")


@virtual
async def test_misses_that_are_far_more_frequent_than_foreseen_stop_the_strategy(gambling):
    report = await single_run(duplicates(lambda number: True), run_of(SPREAD))
    assert report.evicted < 10
    assert "were expected to" in report.plans[-1].steps[0].idle


@virtual
async def test_on_a_large_cluster_a_move_that_was_called_safe_may_miss_too():
    others = [node(f"n{index}", taints=[objects.taint("other")]) for index in range(150)]
    report = await single_run(duplicates(lambda number: number == 1, *others), run_of(SPREAD))
    assert {move.certainty for move in report.plans[0].moves} == {1}
    assert {event.miss for event in report.of(events.Landed)} == {None, Miss.FORESEEN}
    assert (report.outcomes[Outcome.IMPROVED], report.brake.backoffs) == (17, {})
