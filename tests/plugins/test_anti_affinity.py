from descheduler.cluster.objects import HOSTNAME, ZONE
from descheduler.sandbox.objects import NOW, anti_affinity, namespace, node, timestamp, workload
from tests.planning.helpers import APART, evicted, nodes, planned

KEEP = {"karpenter.sh/do-not-disrupt": "true"}
ZONES = [node("n1"), node("n2"), node("n3", zone="b")]


def test_all_but_one_of_a_crowd_move():
    web = workload("web", ["n1"] * 3, affinity=anti_affinity("web"))
    result = planned([nodes(4), web], {APART: {}})
    assert len({move.landing for move in result.moves}) == len(result.moves) == 2


def test_the_holder_of_the_rule_moves():
    cluster = [nodes(2), workload("a", ["n1"]), workload("b", ["n1"], affinity=anti_affinity("a"))]
    assert evicted(planned(cluster, {APART: {}})) == ["b-0"]


def test_others_make_way_for_a_protected_holder():
    holder = workload("b", ["n1"], affinity=anti_affinity("a"), annotations=KEEP)
    result = planned([nodes(2), workload("a", ["n1"] * 2), holder], {APART: {}})
    assert evicted(result) == ["a-0", "a-1"]


def test_nobody_makes_way_if_one_of_them_cannot():
    holder = workload("b", ["n1"], affinity=anti_affinity("a"), annotations=KEEP)
    cluster = [node("n1"), node("n2", cpu="600m"), workload("a", ["n1"] * 2), holder]
    assert evicted(planned(cluster, {APART: {}})) == []


def test_a_terminating_pod_is_no_conflict():
    web = workload("web", ["n1"] * 2, affinity=anti_affinity("web"))
    web[-1]["metadata"]["deletionTimestamp"] = timestamp(NOW)
    result = planned([nodes(2), web], {APART: {}})
    assert (result.moves, result.refusals) == ((), ())


def test_a_node_without_the_key_has_no_conflict():
    web = workload("web", ["n1"] * 2, affinity=anti_affinity("web", "rack"))
    result = planned([nodes(2), web], {APART: {}})
    assert (result.moves, result.refusals) == ((), ())


def test_priority_picks_the_victim_across_nodes():
    high = workload("a", ["n1"], affinity=anti_affinity("b", ZONE), priority=10)
    low = workload("b", ["n2"], affinity=anti_affinity("a", ZONE), priority=1)
    assert evicted(planned([ZONES, high, low], {APART: {}})) == ["b-0"]


def test_a_namespace_selector_picks_the_namespaces():
    term = {
        "topologyKey": HOSTNAME,
        "labelSelector": {"matchLabels": {"app": "a"}},
        "namespaceSelector": {"matchLabels": {"tier": "noisy"}},
    }
    rule = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster = [
        nodes(3),
        namespace("default"),
        namespace("other", {"tier": "noisy"}),
        workload("a", ["n1"]),
        workload("a", ["n2"], namespace="other"),
        workload("b", ["n1", "n2"], affinity=rule),
    ]
    assert evicted(planned(cluster, {APART: {"namespaces": {"include": ["default"]}}})) == ["b-1"]


def test_every_second_pod_of_a_chain_moves():
    def apart(*apps):
        terms = [
            {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}
            for app in apps
        ]
        return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}

    links = {"a": "b", "b": "ac", "c": "bd", "d": "ce", "e": "d"}
    chain = [workload(app, ["n1"], affinity=apart(*others)) for app, others in links.items()]
    assert evicted(planned([nodes(3), chain], {APART: {}})) == ["b-0", "d-0"]
