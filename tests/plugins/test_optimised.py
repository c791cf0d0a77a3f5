"""What holds for every strategy that uses the optimiser, on messy clusters and in every mode."""

import random
from collections import Counter

import pytest

from benchmarks.planning import carried_out
from descheduler.planning.planner import plan
from descheduler.sandbox.objects import node, pod, workload
from tests.planning.clusters import random_cluster
from tests.planning.helpers import snapshot
from tests.plugins.test_consolidate import policy

STRATEGIES = {
    "Consolidate": {"spareCapacity": {"cpu": 1}},
    "HighNodeUtilization": {"thresholds": {"cpu": 45}},
    "MakeRoomForPendingPods": {},
    "LowNodeUtilization": {
        "useDeviationThresholds": True,
        "thresholds": {"cpu": 0, "memory": 0},
        "targetThresholds": {"cpu": 10, "memory": 10},
        "fillEmptyNodes": True,
    },
}
SEEDS = 20
MODES = {"directing": (True, {}), "steering": (False, {"steering": True}), "neither": (False, {})}


def planned(state, name, mode, args=None):
    directing, fields = MODES[mode]
    result = plan(state, policy({name: args or STRATEGIES[name]}, directing, **fields))
    assert [report.traceback for report in result.steps if report.error] == []
    return result


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", STRATEGIES)
def test_protections_hold_commands_are_whole_and_it_comes_to_rest(name, mode):
    moves = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        objects, protected = random_cluster(rng)
        waiting = [pod(f"big{i}", None, f"{rng.randrange(2, 14)}") for i in range(12)]
        state = snapshot([objects, waiting if name == "MakeRoomForPendingPods" else []])
        for _ in range(5):
            result = planned(state, name, mode)
            if not result.moves:
                break
            state, moves = carried_out(state, result), moves + len(result.moves)
            assert protected.isdisjoint(move.workload.name for move in result.moves)
            used = {each.node for each in state.pods.values()}
            assert used.isdisjoint(
                command.empties for command in result.commands if command.empties
            )
        assert result.moves == (), seed
    assert moves


@pytest.mark.parametrize("mode", MODES)
def test_a_higher_threshold_never_empties_fewer_nodes(mode):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        count = rng.randint(3, 9)
        cluster = [node(f"n{i}") for i in range(count)]
        free = Counter(dict.fromkeys(range(count), 8000))
        for index in range(3 * count):
            host, size = rng.randrange(count), rng.choice([250, 500, 1000, 2000])
            if size <= free[host]:
                free[host] -= size
                cluster += workload(f"app{index}", [f"n{host}"], f"{size}m")
        state = snapshot(cluster)
        emptied = [
            len(planned(state, "HighNodeUtilization", mode, {"thresholds": {"cpu": most}}).commands)
            for most in (15, 30, 45, 60, 100)
        ]
        assert emptied == sorted(emptied), seed


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("hosts", [[], [node("n1", "0", "0"), node("n2", "0", "0")]])
def test_a_cluster_with_no_room_at_all_is_no_error(name, mode, hosts):
    state = snapshot([hosts, workload("a", ["n1", "n2", None])])
    assert planned(state, name, mode).moves == ()
