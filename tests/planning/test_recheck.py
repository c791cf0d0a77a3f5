import random
from dataclasses import replace

import pytest

from descheduler.cluster import pods
from descheduler.cluster.decode import add, from_manifest
from descheduler.cluster.kinds import BY_NAME, PODS
from descheduler.cluster.store import Store
from descheduler.planning import recheck
from descheduler.planning.plan import Progress
from descheduler.planning.planner import plan
from descheduler.planning.recheck import Rechecker
from descheduler.plugins.goals import Goal
from descheduler.sandbox.objects import NOW, anti_affinity, node, pod, timestamp, workload
from tests.planning.clusters import random_cluster, random_policy
from tests.planning.helpers import (
    TAINTS,
    edited,
    flatten,
    nodes,
    retiring,
    scripted,
    settings,
    snapshot,
)

LEAVE = settings({TAINTS: {}})
NODES = [retiring(), node("n2", cpu="4"), node("n3")]


def web(**options):
    return workload("web", ["n1", "n1"], "3", **options)


def check(move, objects, progress=Progress(), policy=LEAVE):  # noqa: B008 - frozen
    return Rechecker(policy).check(move, snapshot(objects), progress)


@pytest.fixture
def moves():
    return plan(snapshot([NODES, web()]), LEAVE).moves


def test_it_runs_no_strategy(moves, monkeypatch):
    strategy = type(LEAVE.profiles[0].strategies[0])
    for method in ("plan", "propose", "covers", "would_undo"):
        monkeypatch.setattr(strategy, method, None)
    assert check(moves[0], [NODES, web()]).landing == "n3"


@pytest.mark.parametrize(
    ("objects", "said"),
    [
        ([NODES, web(), pod("a", "n2", "4"), pod("b", "n3", "8")], "insufficient cpu"),
        ([NODES, web(), pod("a", None, "8"), pod("b", None, "4")], "insufficient cpu"),
        ([nodes(3), web()], "no longer selects it"),
        ([NODES, web(annotations={pods.EVICT: "false"})], "annotated"),
        ([NODES, web(labels={"new": "label"})], "has changed"),
        ([NODES, web()[:2]], "already gone"),
        ([NODES, web()[:3]], "1 of 2 replicas unavailable"),
    ],
)
def test_it_sees_what_has_changed(moves, objects, said):
    assert said in check(moves[0], objects).detail


def test_moves_in_flight_hold_their_budget_and_their_room(moves):
    first, second = moves
    assert check(second, [NODES, web()], Progress(in_flight=[first])).reason == "WorkloadDisrupted"
    other = replace(first, pod=snapshot(workload("big", ["n1"], "7")).pods["default", "big-0"])
    assert check(second, [NODES, web()], Progress(unplaced=[other])).landing == "n2"


def test_evictions_before_a_failover_count_against_the_limits(moves):
    limited, earlier = (
        settings({TAINTS: {}}, maxNoOfPodsToEvictPerNode=1),
        Progress(earlier=[(0, "n1", "x")]),
    )
    assert check(moves[0], [NODES, web()], earlier, limited).reason == "NodeLimit"
    assert plan(snapshot([NODES, web()]), limited, earlier).moves == ()


def test_a_goal_that_was_given_as_a_function_is_kept_as_data():
    def script(context, transaction):
        goal = Goal(nodes=lambda pod: context.sim.nodes.mask([2]), miss="it is wrong")
        transaction.move(context.snapshot.pods["default", "web-0"], "because", goal)

    policy = scripted(script)
    (move,) = plan(snapshot([NODES, web()]), policy).moves
    assert (move.goal.nodes, list(move.goal.names)) == (None, ["n3"])
    assert check(move, [NODES, web()], policy=policy).landing == "n3"
    assert "it is wrong" in check(move, [NODES, web(), pod("b", "n3", "8")], policy=policy).detail
    assert "no longer" in check(move, [node("n1"), NODES[1:], web()], policy=policy).detail


def test_a_pod_that_has_recovered_is_not_restarted():
    policy = settings({"PodStatusPhase": {"conditions": [{"type": "Ready", "status": "False"}]}})
    (move,) = plan(snapshot([nodes(2), workload("web", ["n1"], ready=False)]), policy).moves
    assert check(move, [nodes(2), workload("web", ["n1"], ready=False)], policy=policy).landing
    assert "has changed" in check(move, [nodes(2), workload("web", ["n1"])], policy=policy).detail


def test_a_directed_move_keeps_its_node_until_that_fills_up(moves):
    policy, move = replace(LEAVE, directing=True), replace(moves[0], directed=True, landing="n2")
    assert check(move, [NODES, web()], policy=policy).landing == "n2"
    filled = [NODES, web(), pod("a", "n2", "4")]
    assert check(move, filled, policy=policy).landing == "n3"
    progress = Progress(in_flight=[move], unplaced=[move])
    gone = [each for each in flatten(filled) if each["metadata"]["name"] != move.pod.name]
    assert Rechecker(policy).choose_again(move, snapshot(gone), progress) == "n3"
    assert (
        Rechecker(policy).choose_again(move, snapshot([gone, pod("b", "n3", "8")]), progress) == ""
    )


def test_a_detached_pod_can_become_protected():
    (move,) = plan(snapshot([NODES, workload("web", ["n1"])]), LEAVE).moves
    detached = workload("web", ["n1"])
    detached[2]["metadata"]["ownerReferences"][0]["controller"] = False
    assert Rechecker(LEAVE).protection(move, snapshot([NODES, detached])) is None
    protected = edited(detached, 2, "metadata.annotations", {pods.DO_NOT_DISRUPT: "true"})
    assert Rechecker(LEAVE).protection(move, snapshot([NODES, protected])).reason == "Protected"


def put(store, manifest):
    kind = BY_NAME[manifest["kind"]]
    add(store, kind, from_manifest(kind, manifest))


def churn(rng, store, manifests, count):
    """One random change to a pod, of the kinds that happen during a run."""
    chosen = rng.choice([each for each in manifests if each["kind"] == "Pod"])
    host, name = rng.choice(sorted(store.snapshot(NOW).nodes)), f"new-{count}"
    sibling = edited(edited([chosen], 0, "metadata.name", name), 0, "metadata.uid", name)
    match rng.choice(["delete", "terminate", "sibling", "sibling", "pending", "stranger", "shy"]):
        case "delete":
            store.put(PODS, ("default", chosen["metadata"]["name"]), None)
        case "terminate":
            put(store, edited([chosen], 0, "metadata.deletionTimestamp", timestamp(NOW))[0])
        case "sibling":
            manifests += edited(sibling, 0, "spec.nodeName", host)
            put(store, manifests[-1])
        case "pending":
            manifests += edited(sibling, 0, "spec.nodeName", host)
            put(store, edited(edited(sibling, 0, "spec.nodeName", ""), 0, "status", {})[0])
        case "stranger":
            put(store, pod(name, host, "900m", labels=rng.choice([{}, {"app": "app0"}])))
        case "shy":
            put(store, pod(name, host, affinity=anti_affinity("app0")))


def gist(verdict):
    return getattr(verdict, "reason", None) or (verdict.landing, sorted(verdict.winners))


@pytest.mark.parametrize("seed", range(60))
def test_following_the_cluster_gives_the_same_answers_as_starting_afresh(seed):
    rng, store = random.Random(seed), Store()
    manifests, _ = random_cluster(rng)
    plugins, fields = random_policy(rng)
    policy = replace(
        settings(plugins, **fields, disruption={"maxUnavailable": "100%"}), directing=seed % 2
    )
    for each in manifests:
        put(store, each)
    moves, following = plan(store.snapshot(NOW), policy).moves, Rechecker(policy)
    for count in range(25 * bool(moves)):
        churn(rng, store, manifests, count)
        now, move = store.snapshot(NOW), rng.choice(moves)
        progress = Progress(unplaced=[rng.choice(moves)] * (count % 2))
        fresh = Rechecker(policy).check(move, now, progress)
        assert gist(following.check(move, now, progress)) == gist(fresh)


def test_a_run_of_moves_builds_the_simulation_once(monkeypatch):
    built, mirror, store = [], recheck.Mirror, Store()
    monkeypatch.setattr(recheck, "Mirror", lambda *args: built.append(1) or mirror(*args))
    apps = [workload(f"app{i}", ["n1", "n3"], "100m") for i in range(20)]
    for each in flatten([NODES, apps]):
        put(store, each)
    rechecker = Rechecker(LEAVE)
    for app, move in zip(
        sorted(apps, key=lambda a: a[2]["metadata"]["name"]),
        plan(store.snapshot(NOW), LEAVE).moves,
        strict=True,
    ):
        landing = rechecker.check(move, store.snapshot(NOW), Progress()).landing
        put(
            store,
            edited(
                edited(app, 2, "metadata.uid", f"new-{move.pod.uid}"), 2, "spec.nodeName", landing
            )[2],
        )
        put(store, pod(f"job-{move.pod.name}", "n3", "10m", labels={"job": move.pod.name}))
    assert len(built) == 1
