import random
from collections import Counter

import pytest

from descheduler.execution import pacing
from descheduler.planning.preview.effects import Cluster
from descheduler.planning.preview.simulate import simulate
from tests.planning.clusters import random_cluster, random_policy
from tests.planning.helpers import planned, settings, snapshot

SEEDS = range(80)


def case(seed):
    rng = random.Random(seed)
    return *random_cluster(rng), *random_policy(rng)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_keeps_every_limit_budget_and_protection(seed):
    objects, protected, plugins, fields = case(seed)
    now, result = snapshot(objects), planned(objects, plugins, **fields)
    moves, waves = result.moves, pacing.waves(result, now, settings(plugins, **fields))
    assert len({move.pod for move in moves}) == len(moves)
    assert protected.isdisjoint(move.workload.name for move in moves)
    assert len(moves) <= fields.get("maxNoOfPodsToEvictTotal", len(moves))
    assert len(moves) <= fields.get("maxNoOfPodsToEvictPerNamespace", len(moves))
    for count in Counter(move.pod.node for move in moves).values():
        assert count <= fields.get("maxNoOfPodsToEvictPerNode", count)
    replicas = Counter(pod.shape.labels["app"] for pod in now.pods.values())
    for (app, _), count in Counter(
        zip((m.workload.name for m in moves), waves, strict=True)
    ).items():
        assert count <= max(1, replicas[app] // 10)
        if budget := now.budgets.get(("default", app)):
            assert count <= budget.allowed


@pytest.mark.parametrize("seed", SEEDS)
def test_every_move_lands_on_another_node_that_has_room(seed):
    objects, _, plugins, fields = case(seed)
    now, used = snapshot(objects), Counter()
    for pod in now.pods.values():
        used[pod.node] += pod.shape.spec.demand.requests["cpu"]
    for move in planned(objects, plugins, **fields).moves:
        assert move.landing in move.winners
        assert move.pod.node not in move.winners
        used[move.pod.node] -= move.pod.shape.spec.demand.requests["cpu"]
        used[move.landing] += move.pod.shape.spec.demand.requests["cpu"]
        assert used[move.landing] <= now.nodes[move.landing].allocatable["cpu"]


@pytest.mark.parametrize("seed", SEEDS)
def test_repeated_plans_come_to_rest(seed):
    objects, _, plugins, fields = case(seed)
    forecast = simulate(Cluster(snapshot(objects)), settings(plugins, **fields))
    assert (forecast.ending, forecast.end.pending) == ("Rest", {})


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_the_order_of_the_snapshot_does_not_matter(seed):
    objects, _, plugins, fields = case(seed)
    plans = [planned(each, plugins, **fields) for each in (objects, objects[::-1])]
    forward, backward = ([(m.pod.name, m.landing) for m in plan.moves] for plan in plans)
    assert forward == backward


def test_the_generated_cases_exercise_every_strategy():
    cases = map(case, SEEDS)
    moves = [
        m
        for objects, _, plugins, fields in cases
        for m in planned(objects, plugins, **fields).moves
    ]
    assert len({move.step.strategy for move in moves}) == 7
