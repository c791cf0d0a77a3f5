import pytest

from benchmarks import scenarios
from benchmarks.planning import carried_out, placed
from descheduler.cluster.objects import HOSTNAME
from descheduler.planning.planner import plan
from descheduler.planning.preview.pending import what_would_fit
from descheduler.sandbox.objects import DAY, node, pod, workload
from tests.planning.helpers import evicted, nodes, snapshot
from tests.plugins.test_consolidate import KEEP, policy

ROOM = {"MakeRoomForPendingPods": {}}
# Neither node has four cores free. One move frees them on n2, and two would on n1.
FRAGMENTED = [
    nodes(2),
    [workload(f"small{i}", ["n1"], "500m") for i in range(10)],
    workload("large", ["n2"], "3"),
    workload("mid", ["n2"], "2"),
]


def made(cluster, directing=True, plugins=ROOM, **fields):
    result = plan(snapshot(cluster), policy(plugins, directing, **fields))
    assert [report.traceback for report in result.steps if report.error] == []
    return result


def reserved(result):
    return {
        held.pod.name: held.node for command in result.commands for held in command.reservations
    }


@pytest.mark.parametrize("directing", [True, False])
def test_the_fewest_pods_move_and_the_room_is_reserved(directing):
    result = made([FRAGMENTED, pod("big", None, "4")], directing, steering=True)
    assert (evicted(result), reserved(result)) == (["mid-0"], {"big": "n2"})


def test_a_pod_that_would_come_back_stays_and_the_plan_says_what_would_help():
    result = made([FRAGMENTED, pod("big", None, "4")], directing=False)
    assert evicted(result) == []
    assert result.steps[0].shortfall.endswith("directing would place 1 more")


def test_nothing_moves_unless_every_moved_pod_has_a_place():
    result = made([FRAGMENTED, pod("big", None, "7")])
    assert (evicted(result), result.steps[0].shortfall) == (
        [],
        "1 of 1 Pending pod still fits no node",
    )


def test_the_highest_priority_gets_the_room():
    waiting = [pod("low", None, "5", age=2 * DAY), pod("high", None, "4", priority=100)]
    assert list(reserved(made([FRAGMENTED, waiting]))) == ["high"]


@pytest.mark.parametrize(
    "options",
    [
        {"age": 30},
        {"status": {"nominatedNodeName": "n1"}},
        {"schedulingGates": [{"name": "example.com/quota"}]},
        {"schedulerName": "absent"},
    ],
)
def test_a_pod_that_something_else_is_to_act_for_is_left_to_it(options):
    assert evicted(made([FRAGMENTED, pod("big", None, "4", **options)])) == []


def test_the_wait_can_be_shortened():
    plugins = {"MakeRoomForPendingPods": {"waitFor": "20s"}}
    assert evicted(made([FRAGMENTED, pod("big", None, "4", age=30)], plugins=plugins)) == ["mid-0"]


def test_a_daemonset_pod_gets_room_on_its_own_node():
    agent = workload("agent", [None], "3500m", kind="DaemonSet", nodeSelector={HOSTNAME: "n1"})
    result = made([FRAGMENTED, agent])
    assert (len(result.moves), reserved(result)) == (1, {"agent-0": "n1"})


def test_a_later_strategy_does_not_take_the_room():
    low = {"thresholds": {"cpu": 90}, "targetThresholds": {"cpu": 90}}
    crowded = [node("n3", "2"), workload("late", ["n3"], "2")]
    result = made(
        [FRAGMENTED, crowded, pod("big", None, "4")], plugins=ROOM | {"LowNodeUtilization": low}
    )
    assert evicted(result) == ["mid-0"]


@pytest.mark.parametrize("seed", range(3))
def test_scattered_gpus_are_gathered_in_one_run(seed):
    scenario = scenarios.scattered_gpus(seed, 24)
    before = snapshot(scenario.manifests)
    result = plan(before, policy(ROOM))
    assert scenario.faults(placed(carried_out(before, result))) == 0
    assert len({move.pod for move in result.moves}) == len(result.moves) < scenario.faults([])


@pytest.mark.parametrize(
    ("waiting", "said"),
    [
        (pod("p", None, "4"), "It would fit on n2 if default/mid-0 moved to n1"),
        (pod("p", None, "9"), "It asks for 9 cpu, and the largest node that it may use has 8"),
        (pod("p", None, nodeSelector={"a": "b"}), "2 node selector"),
        (pod("p", None, "7"), "add a node"),
        (pod("p", None, "1"), "It fits"),
    ],
)
def test_explain_says_what_would_make_it_fit(waiting, said):
    cluster = snapshot([FRAGMENTED, waiting])
    sentences = what_would_fit(
        cluster.pods["default", "p"], cluster, policy({"RemoveDuplicates": {}})
    )
    assert said in " ".join(sentences)


def test_protected_pods_are_not_moved_for_it():
    cluster = [nodes(2), workload("a", ["n1", "n2"], "3", annotations=KEEP), pod("big", None, "6")]
    assert evicted(made(cluster)) == []
