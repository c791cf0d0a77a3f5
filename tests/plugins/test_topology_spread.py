from collections import Counter

import pytest

from descheduler.cluster.objects import HOSTNAME
from descheduler.sandbox.objects import node, spread, taint, workload
from tests.planning.helpers import SPREAD, evicted, landings, planned, refused

ZONES = [node(zone, zone=zone) for zone in "abc"]
KEEP = {"karpenter.sh/do-not-disrupt": "true"}


def web(on, *constraints, **options):
    rules = list(constraints or [spread("web")])
    return workload("web", list(on), cpu="100m", topologySpreadConstraints=rules, **options)


@pytest.mark.parametrize(
    ("on", "skew", "moves"),
    [("aaaaaa", 1, 4), ("aaaaaa", 2, 3), ("aabbc", 1, 0), ("aabb", 1, 1), ("aaaabbbb", 1, 2)],
)
def test_the_fewest_pods_move(on, skew, moves):
    result = planned([ZONES, web(on, spread("web", skew=skew))], {SPREAD: {}})
    assert len(result.moves) == moves


def test_soft_constraints_only_on_request():
    cluster = [ZONES, web("aaa", spread("web", hard=False))]
    assert evicted(planned(cluster, {SPREAD: {}})) == []
    soft = planned(cluster, {SPREAD: {"constraints": ["ScheduleAnyway"]}})
    assert landings(soft) == {"b": 1, "c": 1}


def test_two_constraints_are_solved_together():
    hosts = [node(f"{zone}{i}", zone=zone) for zone in "abc" for i in range(3)]
    on = ["a0", "b0"] * 4 + ["a1", "b1"] * 3 + ["a2", "b2"] * 2
    result = planned([hosts, web(on, spread("web"), spread("web", HOSTNAME))], {SPREAD: {}})
    after = Counter(on) - Counter(move.pod.node for move in result.moves) + landings(result)
    assert set(after.values()) == {2}
    assert len(result.moves) == 6


def test_protected_pods_count():
    pods = web("aabbcc")
    for pod in pods[-4:]:
        pod["metadata"]["annotations"] = KEEP
    assert planned([ZONES, pods], {SPREAD: {}}).summary == "every topology spread constraint holds"


def test_the_lowest_priority_goes_and_then_the_next():
    pods = web("aaab")
    for pod, priority in zip(pods[-4:-1], (9, 5, 1), strict=True):
        pod["spec"]["priority"] = priority
    assert evicted(planned([ZONES, pods], {SPREAD: {}})) == ["web-2"]
    pods[-2]["metadata"]["annotations"] = KEEP
    assert evicted(planned([ZONES, pods], {SPREAD: {}})) == ["web-1"]


def test_a_pod_without_the_constraint_counts_but_is_never_chosen():
    plain = workload("old", ["a"] * 3, labels={"app": "web"})
    assert evicted(planned([ZONES, plain, web("a")], {SPREAD: {}})) == ["web-0"]


def test_too_few_domains_would_strand_the_replacement():
    result = planned([ZONES, web("aabbcc", spread("web", minDomains=4))], {SPREAD: {}})
    assert set(refused(result).values()) == {"NoNodeFits"}
    assert evicted(result) == []


@pytest.mark.parametrize(("policy", "refusals"), [("Honor", 0), ("Ignore", 4)])
def test_a_tainted_domain_counts_only_if_the_constraint_says_so(policy, refusals):
    hosts = [*ZONES[:2], node("c", zone="c", taints=[taint("x")])]
    result = planned([hosts, web("aabb", spread("web", nodeTaintsPolicy=policy))], {SPREAD: {}})
    assert (len(result.moves), len(result.refusals)) == (0, refusals)


@pytest.mark.parametrize(("fit", "moves"), [(True, 0), ({"requests": False}, 1), (False, 1)])
def test_an_autoscaler_can_be_asked_for_room(fit, moves):
    hosts = [*ZONES[:2], node("c", zone="c", cpu="10m")]
    result = planned([hosts, web("aabb")], {SPREAD: {"topologyBalanceNodeFit": fit}})
    assert [move.landing for move in result.moves] == [""] * moves
