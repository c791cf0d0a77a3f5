import pytest

from descheduler.cluster.objects import ZONE
from descheduler.sandbox.objects import (
    anti_affinity,
    bound_volume,
    claim,
    node,
    node_affinity,
    pod,
    pod_affinity,
    taint,
    workload,
)
from tests.planning.helpers import (
    LOW,
    TAINTS,
    edited,
    evicted,
    landings,
    nodes,
    planned,
    refused,
    retiring,
)

OLD = {"PodLifeTime": {"maxPodLifeTimeSeconds": 1}}
PORT = {"container": {"ports": [{"containerPort": 80, "hostPort": 80}]}}
FAST = {"tier": "fast"}


def leave(objects, fit=None, second=None, **fields):
    cluster = [retiring(labels=FAST), second or node("n2", zone="b"), objects]
    return planned(cluster, {TAINTS: {}, "DefaultEvictor": {"nodeFit": fit}}, **fields)


def web(**options):
    return workload("web", ["n1"], **options)


OBSTACLES = [
    ("requests", "insufficient cpu", web(cpu="9"), None),
    ("tolerateTaints", "untolerated taint", web(), node("n2", taints=[taint("x")])),
    ("schedulable", "cordoned", web(), node("n2", cordoned=True)),
    ("nodeSelector", "node selector", web(nodeSelector=FAST), None),
    ("affinity", "node affinity", web(affinity=node_affinity("tier", "fast")), None),
    ("hostPorts", "host port taken", [web(**PORT), pod("edge", "n2", **PORT)], None),
    ("volumes", "volume node affinity", [web(volumes=[claim("d")]), bound_volume("d", "a")], None),
    ("podAffinity", "pod affinity", web(affinity=pod_affinity("cache")), None),
    (
        "podAffinity",
        "pod anti-affinity",
        [web(), pod("shy", "n2", affinity=anti_affinity("web"))],
        None,
    ),
]


@pytest.mark.parametrize(("toggle", "failure", "objects", "second"), OBSTACLES)
def test_each_check_refuses_until_it_is_switched_off(toggle, failure, objects, second):
    (refusal,) = leave(objects, second=second).refusals
    assert refusal.objection.detail.startswith("0/2 nodes: ")
    assert failure in refusal.objection.detail
    assert evicted(leave(objects, {"resourceClaims": False}, second)) == []
    assert evicted(leave(objects, {toggle: False}, second)) == ["web-0"]
    assert evicted(leave(objects, ["NoCheck"], second)) == ["web-0"]


def test_room_is_reserved_across_the_plan_after_pending_pods():
    apps = [workload(f"app{i}", ["n1"], "3") for i in range(2)]
    assert len(leave(apps).moves) == 2
    assert len(leave([apps, pod("waiting", None, "3")]).moves) == 1
    assert len(leave([apps, pod("gated", None, "3", schedulingGates=[{"name": "x"}])]).moves) == 2


def test_a_replacement_comes_at_the_size_of_its_template():
    shrunk = web(cpu="9")
    shrunk[-1]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "1"
    assert refused(leave(shrunk)) == {"web-0": "NoNodeFits"}


@pytest.mark.parametrize(("kind", "goes"), [("Deployment", True), ("StatefulSet", False)])
def test_a_statefulset_frees_its_node_before_it_is_replaced(kind, goes):
    fussy = workload("db", ["n1"], "3", kind=kind, affinity=node_affinity("tier", "fast", weight=9))
    cluster = [node("n1", labels=FAST), node("n2"), fussy, pod("other", "n1", "3")]
    assert evicted(planned(cluster, {"LowNodeUtilization": LOW})) == ["db-0"] * goes


def test_a_replacement_may_wait_for_the_old_pod_to_free_its_zone():
    alone = web(affinity=anti_affinity("web", ZONE))
    assert landings(leave(alone, second=node("n2"))) == {"n2": 1}


def test_a_template_that_names_its_node_always_returns():
    pinned = web()
    pinned[1]["spec"]["template"]["spec"]["nodeName"] = "n1"
    assert refused(leave(pinned)) == {"web-0": "WouldReturn"}


def test_what_cannot_be_judged_is_refused_until_described_or_waived():
    foreign, claiming = web(schedulerName="volcano"), web(resourceClaims=[{"name": "gpu"}])
    assert refused(leave(foreign)) == refused(leave(claiming)) == {"web-0": "CannotJudge"}
    described = {"others": [{"schedulerName": "volcano", "scoring": "MostAllocated"}]}
    assert landings(leave(foreign, scheduler=described)) == {"n2": 1}
    assert landings(leave(foreign, fit=False)) == {"n2": 1}
    assert landings(leave(claiming, fit={"resourceClaims": False})) == {"n2": 1}


@pytest.mark.parametrize(
    ("name", "landing"),
    [("default-scheduler", "n3"), ("gke.io/optimize-utilization-scheduler", "n2")],
)
def test_known_schedulers(name, landing):
    cluster = [web(schedulerName=name), node("n3"), pod("base", "n2", "4", "16Gi")]
    assert landings(leave(cluster)) == {landing: 1}


@pytest.mark.parametrize(("fit", "goes"), [(None, True), (True, False)])
def test_a_restart_may_return_to_its_node_unless_nodefit_is_true(fit, goes):
    result = planned([nodes(1), web(cpu="7", **PORT)], OLD | {"DefaultEvictor": {"nodeFit": fit}})
    assert landings(result) == ({"n1": 1} if goes else {})


def test_a_restart_that_would_be_stranded_is_refused():
    assert refused(planned([retiring(), web()], OLD)) == {"web-0": "NoNodeFits"}


def test_the_evictors_node_selector_narrows_destinations():
    plugins = {TAINTS: {}, "DefaultEvictor": {"nodeSelector": "tier=fast"}}
    assert evicted(planned([retiring(), node("n2"), web()], plugins)) == []
    assert evicted(planned([retiring(), node("n2", labels=FAST), web()], plugins)) == ["web-0"]


def test_a_tie_with_a_bad_node_is_refused():
    cluster = [nodes(2), node("n3", ready=False), workload("web", ["n1"] * 2, "3")]
    assert set(refused(planned(cluster, {"LowNodeUtilization": LOW})).values()) == {"NoGain"}


def relieved(count, is_busy, **fields):
    """One pod to move off a busy node, on a cluster so large that the scheduler samples."""
    names = [f"n{i:03}" for i in range(count)]
    busy = [pod(name, name, "3600m") for i, name in enumerate(names) if is_busy(i)]
    cluster = [map(node, names), busy, workload("web", ["n001"])]
    return planned(cluster, {"LowNodeUtilization": LOW}, **fields)


@pytest.mark.parametrize(("every", "moves"), [(10, 1), (1000, 0)])
def test_a_few_idle_nodes_may_be_missed_by_the_schedulers_sample(every, moves):
    result = relieved(300, lambda i: i % every, disruption={"samplingRiskPercent": 0})
    assert len(result.moves) == moves
    assert ("only some nodes" in result.summary) == (not moves)


REPLACE_FIRST = {"disruption": {"replaceFirst": True}}


def test_only_a_lone_replica_of_a_deployment_is_replaced_first():
    cluster = [web(), workload("two", ["n1", "n2"]), workload("db", ["n1"], kind="StatefulSet")]
    moves = leave(cluster, **REPLACE_FIRST).moves
    assert {move.pod.name: move.replace_first for move in moves} == {
        "web-0": True,
        "two-0": False,
        "db-0": False,
    }


def test_two_copies_that_cannot_coexist_are_refused():
    recreated = web()
    recreated[0]["spec"]["strategy"] = {"type": "Recreate"}
    for objects in (recreated, [web(volumes=[claim("d")]), bound_volume("d")]):
        assert refused(leave(objects, **REPLACE_FIRST)) == {"web-0": "CannotOverlap"}
    alone = web(affinity=anti_affinity("web", ZONE))
    assert refused(leave(alone, second=node("n2"), **REPLACE_FIRST)) == {"web-0": "NoNodeFits"}


def scaled_up(old, new, risk):
    """Busy nodes, and idle ones that joined later and so sit together in the scheduler's scan."""
    return relieved(old + new, lambda i: i < old, disruption={"samplingRiskPercent": risk})


@pytest.mark.parametrize(
    ("old", "new", "risk", "moves"),
    [(99, 5, 0, 1), (110, 40, 0, 0), (110, 40, 5, 0), (110, 40, 12, 1), (140, 10, 8, 0)],
)
def test_a_sample_that_may_miss_the_new_nodes_is_risked_only_if_allowed(old, new, risk, moves):
    assert len(scaled_up(old, new, risk).moves) == moves


def test_by_default_a_likely_and_harmless_gamble_is_taken_and_shows_its_chance():
    (move,) = relieved(150, lambda i: i < 135).moves
    assert 0.6 < move.certainty < 0.9
    assert relieved(1000, lambda i: i < 999, scheduler={"percentageOfNodesToScore": 10}).moves == ()


@pytest.mark.parametrize(
    "objects",
    [
        web(labels={"scheduling.x-k8s.io/pod-group": "train"}),
        web(schedulingGroup={"podGroupName": "train"}),
        edited(web(), 2, "status.extendedResourceClaimStatus", {"resourceClaimName": "gpu"}),
    ],
)
def test_gang_members_and_resources_that_a_claim_backs_cannot_be_judged(objects):
    assert refused(leave(objects)) == {"web-0": "CannotJudge"}


def test_a_refusal_for_sampling_names_the_risk_that_would_lift_it():
    (refusal,) = (r for r in scaled_up(110, 40, 0).refusals if r.pod.name == "web-0")
    needed = int(refusal.objection.remedy.rpartition("samplingRiskPercent: ")[2])
    assert [len(scaled_up(110, 40, risk).moves) for risk in (needed - 1, needed)] == [0, 1]


@pytest.mark.parametrize(
    ("free", "sizes", "moves"),
    [((4, 3), (1, 1, 1, 4), 4), ((3,), (3, 1, 1, 1), 3), ((4, 3), (2, 2, 3), 3)],
)
def test_the_order_is_found_that_leaves_fewest_pods_without_room(free, sizes, moves):
    gaps = [node(f"gap{i}", cpu=str(cpu)) for i, cpu in enumerate(free)]
    pods = [workload(f"app{i}", ["n1"], str(cpu)) for i, cpu in enumerate(sizes)]
    result = planned([retiring(), gaps, pods], {TAINTS: {}})
    assert (len(result.moves), len(result.refusals)) == (moves, len(sizes) - moves)


@pytest.mark.parametrize(("cpu", "scarce"), [("9", True), ("32", False)])
def test_a_move_that_must_wait_says_if_others_could_take_its_room(cpu, scarce):
    cluster = [retiring(), node("n2", cpu=cpu), workload("big", ["n1"] * 2, "4")]
    assert [move.scarce for move in planned(cluster, {TAINTS: {}}).moves] == [False, scarce]
