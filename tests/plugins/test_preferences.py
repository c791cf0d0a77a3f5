"""Pod affinity, preferred anti-affinity and the cheaper tier."""

import random

import pytest

from benchmarks.planning import carried_out
from descheduler.cluster.objects import HOSTNAME, ZONE
from descheduler.planning.planner import plan
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects as make
from descheduler.sandbox.objects import node, workload
from tests.planning.helpers import evicted, landings, planned, snapshot

COMPANY = {"RemovePodsViolatingPodAffinity": {}}
CHEAPER = {"MoveToCheaperNodes": {}}
ZONES = [node(f"{zone}{i}", zone=zone) for zone in "abc" for i in (1, 2, 3)]
SPOT = node("spot", labels={"karpenter.sh/capacity-type": "spot"}, taints=[make.taint("spot")])
TOLERATES = {"tolerations": [{"key": "spot", "operator": "Exists"}]}


def apart(hosts, key=ZONE):
    return workload("web", hosts, affinity=make.anti_affinity("web", key, weight=100))


def test_three_replicas_in_one_zone_end_in_three():
    result = planned([ZONES, apart(["a1", "a2", "a3"])], COMPANY)
    assert sorted(name[0] for name in landings(result).elements()) == ["b", "c"]


def test_replicas_that_cannot_be_further_apart_stay():
    result = planned([ZONES, apart(["a1", "a2", "b1", "c1"])], COMPANY)
    assert (result.moves, result.refusals) == ((), ())


@pytest.mark.parametrize("weight", [0, 50])
@pytest.mark.parametrize(("key", "there"), [(HOSTNAME, "b2"), (ZONE, "b")])
def test_a_pod_follows_the_one_that_it_wants_to_be_near(weight, key, there):
    app = workload("app", ["a1", "b2"], affinity=make.pod_affinity("cache", key, weight=weight))
    (move,) = planned([ZONES, app, workload("cache", ["b2"])], COMPANY).moves
    assert (move.pod.name, move.landing[: len(there)]) == ("app-0", there)


@pytest.mark.parametrize("weight", [0, 50])
def test_a_pod_whose_company_is_nowhere_stays(weight):
    app = workload("app", ["a1"], affinity=make.pod_affinity("cache", weight=weight))
    assert evicted(planned([ZONES, app], COMPANY)) == []


def test_a_pod_that_has_company_does_not_move_for_more():
    app = workload("app", ["a1"], affinity=make.pod_affinity("cache", ZONE, weight=50))
    assert evicted(planned([ZONES, app, workload("cache", ["a2", "b1", "b2"])], COMPANY)) == []


def test_only_pods_that_tolerate_spot_by_name_go_back_to_it():
    pods = [workload("batch", ["a1"], **TOLERATES), workload("plain", ["a1"])]
    pods += workload("agent", ["a1"], tolerations=[{"operator": "Exists"}])
    pods += workload(
        "picky", ["a1"], affinity=make.node_affinity(HOSTNAME, "a1", weight=1), **TOLERATES
    )
    result = planned([node("a1"), SPOT, pods], CHEAPER)
    assert (evicted(result), landings(result)) == (["batch-0"], {"spot": 1})


def test_a_workload_does_not_end_up_on_one_spot_node():
    result = planned([node("a1"), SPOT, workload("web", ["a1"] * 2, **TOLERATES)], CHEAPER)
    assert len(result.moves) == 1


def test_an_untainted_tier_takes_pods_only_if_the_policy_says_so():
    cluster = [node("a1"), node("arm", labels={"tier": "cheap"}), workload("app", ["a1"])]
    for required, moves in ((True, 0), (False, 1)):
        args = {"cheaperNodes": "tier=cheap", "requireToleration": required}
        assert len(planned(cluster, {"MoveToCheaperNodes": args}).moves) == moves


@pytest.mark.parametrize("directing", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_conflicting_preferences_come_to_rest(seed, directing):
    rng, names = random.Random(seed), [host["metadata"]["name"] for host in ZONES]
    cluster = [ZONES, SPOT]
    for index in range(6):
        rule = rng.choice([make.pod_affinity, make.anti_affinity])
        affinity = rule(
            f"app{rng.randrange(6)}", rng.choice([ZONE, HOSTNAME]), weight=rng.choice([10, 100])
        )
        affinity |= rng.choice([{}, make.node_affinity(ZONE, rng.choice("abc"), weight=50)])
        hosts = rng.choices(names, k=rng.randint(1, 4))
        cluster += workload(f"app{index}", hosts, affinity=affinity, **rng.choice([{}, TOLERATES]))
    settings = compile_policy({"presets": ["HonorPreferences"]}).with_directing(directing).settings
    state = snapshot(cluster)
    for _ in range(6):
        result = plan(state, settings)
        assert [report.traceback for report in result.steps if report.traceback] == []
        state = carried_out(state, result)
    assert result.moves == ()
