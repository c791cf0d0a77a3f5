from collections import Counter
from dataclasses import replace

import pytest

from descheduler.cluster import pods
from descheduler.cluster.snapshot import Workload
from descheduler.execution import pacing
from descheduler.planning.budgets import Budgets
from descheduler.planning.plan import Progress
from descheduler.planning.planner import plan
from descheduler.planning.recheck import Rechecker
from descheduler.plugins.args import Model
from descheduler.plugins.contract import Evictor, Strategy
from descheduler.plugins.proposal import Proposal
from descheduler.policy.compile import compile_policy
from descheduler.sandbox.objects import (
    NOW,
    budget,
    node,
    node_affinity,
    pod,
    policy_spec,
    timestamp,
    workload,
)
from tests.planning.helpers import (
    AFFINITY,
    LOW,
    TAINTS,
    evicted,
    planned,
    refused,
    retiring,
    settings,
    snapshot,
)

NODES = [retiring(), retiring("n2"), node("n3", cpu="64")]
LEAVE = settings({TAINTS: {}})
WEB = workload("web", ["n1"] * 3)


@pytest.mark.parametrize(
    ("limit", "value", "moves", "reason"),
    [
        ("maxNoOfPodsToEvictTotal", 3, 3, "TotalLimit"),
        ("maxNoOfPodsToEvictTotal", 0, 0, "TotalLimit"),
        ("maxNoOfPodsToEvictPerNode", 1, 2, "NodeLimit"),
        ("maxNoOfPodsToEvictPerNamespace", 2, 4, "NamespaceLimit"),
    ],
)
def test_limits_are_shared_by_strategies(limit, value, moves, reason):
    apps = [workload("web", ["n1", "n2"] * 2, namespace=name) for name in "ab"]
    plugins = {TAINTS: {}, "PodLifeTime": {"maxPodLifeTimeSeconds": 1}}
    result = planned([NODES, apps], plugins, **{limit: value})
    assert len({move.pod for move in result.moves}) == len(result.moves) == moves
    assert set(refused(result).values()) == {reason}


def test_the_policys_node_selector_picks_sources_even_if_there_is_one():
    cluster = [NODES, workload("web", ["n1", "n2"])]
    assert evicted(planned(cluster, {TAINTS: {}}, nodeSelector="kubernetes.io/hostname=n2")) == [
        "web-1"
    ]
    assert "nodeSelector" in planned(cluster, {TAINTS: {}}, nodeSelector="a=b").summary


@pytest.mark.parametrize(
    ("replicas", "extra", "fields", "widest"),
    [
        (3, [], {}, 1),
        (30, [], {}, 3),
        (30, [budget("web", 30, max_unavailable=2)], {}, 2),
        (30, [], {"disruption": {"maxUnavailable": "20%"}}, 6),
    ],
)
def test_waves_keep_within_every_budget(replicas, extra, fields, widest):
    now = snapshot([NODES, workload("web", ["n1"] * replicas), extra])
    policy = settings({TAINTS: {}}, **fields)
    sizes = Counter(pacing.waves(plan(now, policy), now, policy)).values()
    assert (sum(sizes), max(sizes)) == (replicas, widest)


@pytest.mark.parametrize(
    "budgets", [[budget("web", 3, min_available=3)], [budget("web", 3), budget("web", 3, name="b")]]
)
def test_a_budget_that_the_api_would_enforce_is_planned_for(budgets):
    assert set(refused(planned([NODES, WEB, budgets], {TAINTS: {}})).values()) == {
        "DisruptionBudget"
    }


def test_a_degraded_workload_loses_only_its_unready_pod():
    web = workload("web", ["n1"] * 3)
    web[-1]["status"] = pod("x", "n1", ready=False)["status"]
    result = planned([NODES, web], {TAINTS: {}})
    assert (evicted(result), set(refused(result).values())) == (["web-2"], {"WorkloadDisrupted"})


def test_pods_that_nothing_replaces_use_up_their_budget():
    bare = [pod(f"p{i}", "n1", labels={"app": "p"}, annotations={pods.EVICT: ""}) for i in range(3)]
    assert len(planned([NODES, bare, budget("p", 3)], {TAINTS: {}}).moves) == 1


def test_a_move_in_flight_holds_its_workload_now_but_not_in_the_plan():
    now = snapshot([NODES, WEB])
    first, second, _ = plan(now, LEAVE).moves
    assert Budgets(now, LEAVE, [first]).objection(second.pod).reason == "WorkloadDisrupted"
    assert Budgets(now, LEAVE, [first], recovering=True).objection(second.pod) is None


def test_what_a_run_feeds_back():
    now = snapshot([NODES, WEB, workload("db", ["n1"]), workload("me", ["n1"])])
    progress = Progress(
        first=now.with_pods(drop=[now.pods["default", "web-0"]]),
        backoffs={Workload("default", "Deployment", "db"): NOW + 1},
        own_pod=("default", "me-0"),
    )
    result = plan(now, LEAVE, progress)
    assert refused(result) == {
        "web-0": "CreatedDuringRun",
        "db-0": "BackedOff",
        "me-0": "Protected",
    }
    limited = settings({TAINTS: {}}, maxNoOfPodsToEvictTotal=3)
    later = now.with_pods(drop=[move.pod for move in result.moves])
    assert len(plan(later, limited, Progress(evicted=result.moves)).moves) == 1


def test_room_is_kept_for_a_replacement_that_does_not_exist_yet():
    now = snapshot([retiring(), node("n2", cpu="1"), [workload(n, ["n1"], "1") for n in "ab"]])
    (move,) = plan(now, LEAVE).moves
    assert evicted(plan(now.with_pods(drop=[move.pod]), LEAVE, Progress(unplaced=[move]))) == []


def test_a_migration_under_way_counts_against_the_limits():
    both = dict.fromkeys((pods.REQUEST_EVICT_ONLY, pods.EVICTION_IN_PROGRESS), "")
    cluster = [NODES, workload("vm", ["n1"], annotations=both), WEB]
    assert evicted(planned(cluster, {TAINTS: {}}, maxNoOfPodsToEvictTotal=2)) == ["web-0"]


def test_the_recheck_allows_for_a_terminating_pod_vanishing():
    fussy = workload("web", ["n1"], "2", affinity=node_affinity("tier", "fast", weight=9))
    leaving = pod("old", "n1", "2")
    leaving["metadata"]["deletionTimestamp"] = timestamp(NOW)
    now = snapshot(
        [node("n1", labels={"tier": "fast"}), node("n2"), fussy, leaving, pod("db", "n1", "3")]
    )
    low = settings({"LowNodeUtilization": LOW})
    (move,) = plan(now, low).moves
    assert Rechecker(low).check(move, now, Progress()).reason == "WouldReturn"


def test_a_move_that_another_strategy_or_policy_would_undo_is_refused():
    prefer = {AFFINITY: {"nodeAffinityType": ["preferredDuringSchedulingIgnoredDuringExecution"]}}
    web = workload("web", ["n2"], "2", affinity=node_affinity("tier", "fast", weight=9))
    cluster = [node("n1", labels={"tier": "fast"}), node("n2"), pod("db", "n1", "3"), web]
    assert evicted(planned(cluster, prefer)) == ["web-0"]
    assert refused(planned(cluster, prefer | {"LowNodeUtilization": LOW})) == {
        "web-0": "WouldBeUndone"
    }
    peer = settings({"LowNodeUtilization": LOW})
    assert refused(plan(snapshot(cluster), settings(prefer), peers=[peer])) == {
        "web-0": "WouldBeUndone"
    }


class HalfWay(Strategy):
    def propose(self, context):
        yield Proposal(context.sim.pods.records, "why not")
        raise RuntimeError("boom")


class Picky(Evictor):
    def filter(self, context, pod):
        return 1 / 0 if pod.name == "web-0" else None

    def sort(self, context, pod):
        return 1 / 0 if pod.name == "web-1" else 0


def with_profile(**changes):
    return replace(LEAVE, profiles=(replace(LEAVE.profiles[0], **changes),))


def test_a_strategy_that_raises_fails_only_its_own_step():
    broken = with_profile(strategies=(HalfWay(Model()), *LEAVE.profiles[0].strategies))
    result = plan(snapshot([NODES, WEB]), broken)
    assert [move.step.strategy for move in result.moves] == [TAINTS] * 3
    assert result.summary.startswith("HalfWay failed: RuntimeError('boom')")


def test_an_evictor_that_raises_protects_the_pod():
    picky = (Picky(Model()),)
    result = plan(snapshot([NODES, WEB]), with_profile(filter=picky, sort=picky))
    assert refused(result) == {"web-0": "PluginFailed", "web-1": "PluginFailed"}


def at_points(plugins, cluster, **points):
    spec = policy_spec(plugins)
    spec["profiles"][0]["plugins"] |= points
    return evicted(plan(snapshot(cluster), compile_policy(spec).settings))


def test_extension_points_can_be_switched():
    off, on = {"disabled": ["DefaultEvictor"]}, {"enabled": ["DefaultEvictor"]}
    apps = [workload("a", ["n1"], priority=9, age=200), workload("b", ["n1"], age=100)]
    old = {"PodLifeTime": {"maxPodLifeTimeSeconds": 1}}
    assert at_points({TAINTS: {}}, [NODES, apps]) == ["b-0", "a-0"]
    assert at_points({TAINTS: {}}, [NODES, apps], sort=off) == ["a-0", "b-0"]
    assert at_points(old, [NODES, apps], presort=on) == ["b-0", "a-0"]
    assert at_points({TAINTS: {}}, [retiring(), apps[0]], preevictionfilter=off) == ["a-0"]
    unowned = [pod("bare", "n1"), pod("mirror", "n1", annotations={pods.MIRROR: ""})]
    assert at_points({TAINTS: {}}, [NODES, unowned], filter=off) == ["bare"]


def test_after_many_misses_one_pod_answers_for_those_like_it(monkeypatch):
    monkeypatch.setattr("descheduler.planning.transaction.MISSES_JUDGED_SINGLY", 1)
    result = planned([retiring(), WEB, workload("db", ["n1"], "1")], {TAINTS: {}})
    borrowed = [r.pod.name for r in result.refusals if "as for default/web-1" in r.objection.detail]
    assert (borrowed, set(refused(result).values())) == (["web-2"], {"NoNodeFits"})


def test_a_replacement_that_the_sample_sent_astray_may_go_in_the_same_run():
    now, progress = snapshot([NODES, WEB]), Progress(first=snapshot(NODES))
    assert evicted(plan(now, LEAVE, progress)) == []
    astray = Progress(first=progress.first, missed={("default", "web-1")})
    assert evicted(plan(now, LEAVE, astray)) == ["web-1"]
