from descheduler.sandbox.objects import workload
from tests.planning.helpers import evicted, landings, measured, nodes, planned, refused

CLUSTER = [nodes(3), [workload(name, ["n1"], "100m") for name in "abcd"]]
USED = dict.fromkeys(("a-0", "b-0", "c-0", "d-0"), 1200)  # 15% each


def pack(loads, cluster=CLUSTER, fields=None, **args):
    usage = measured(dict(zip(("n1", "n2", "n3"), loads, strict=True)), USED)
    return planned(cluster, {"TargetLoadPacking": args}, usage, **(fields or {}))


def test_it_fills_the_busiest_node_that_has_room_and_stops_at_the_target():
    result = pack((0.5, 0.05, 0.2))
    assert landings(result) == {"n3": 1}
    assert result.moves[0].presumed == "TargetLoadPacking"


def test_no_node_is_taken_over_the_target():
    assert set(refused(pack((0.6, 0.3, 0.3))).values()) == {"NoGain"}


def test_it_acts_only_while_enough_nodes_are_low():
    assert evicted(pack((0.7, 0.05, 0.2), lowUtilization=10, numberOfNodes=1)) == []
    assert len(pack((0.7, 0.05, 0.05), lowUtilization=10, numberOfNodes=1).moves) == 1


def test_steering_cools_a_lightly_requested_node_under_the_default_scheduler():
    cluster = [CLUSTER, workload("idle", ["n2", "n3"], "5", "20Gi")]
    default = {"scheduler": {"scoring": "LeastAllocated"}}
    assert set(refused(pack((0.5, 0.1, 0.1), cluster, default)).values()) == {"WouldReturn"}
    (move,) = pack((0.5, 0.1, 0.1), cluster, {"steering": True}).moves
    assert (move.steer, set(move.winners)) == ({"n1"}, {"n2", "n3"})
