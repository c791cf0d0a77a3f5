"""Every remedy, when it is applied, changes the answer."""

import random
import re
from dataclasses import replace

import pytest

from descheduler.planning.planner import plan
from descheduler.sandbox.objects import budget, node, node_affinity, pod, spread, workload
from tests.planning.clusters import random_cluster, random_policy
from tests.planning.helpers import (
    AFFINITY,
    SPREAD,
    TAINTS,
    evicted,
    nodes,
    planned,
    retiring,
    settings,
    snapshot,
)

REQUIRED = {"nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]}


def remedied(remedy, plugins, fields):
    """The policy with the remedy applied, or None for a remedy that is no setting."""
    plugins, fields = dict(plugins), dict(fields)
    if found := re.search(r"set nodeFit: \{(\w+): false\}", remedy):
        plugins["DefaultEvictor"] = {"nodeFit": {found[1]: False}}
    elif found := re.search(r"set topologyBalanceNodeFit: \{(\w+): false\}", remedy):
        plugins[SPREAD] = plugins[SPREAD] | {"topologyBalanceNodeFit": {found[1]: False}}
    elif found := re.search(r"add (\w+) to podProtections.defaultDisabled", remedy):
        plugins["DefaultEvictor"] = {"podProtections": {"defaultDisabled": [found[1]]}}
    elif found := re.search(r"raise (maxNoOf\w+)", remedy):
        del fields[found[1]]
    elif found := re.search(r"loosen or disable (\w+)", remedy):
        del plugins[found[1]]
    elif "allow directing" not in remedy:
        return None
    return replace(settings(plugins, **fields), directing="allow directing" in remedy)


def refusals_with_settings(seed):
    rng = random.Random(seed)
    (objects, _), (plugins, fields) = random_cluster(rng), random_policy(rng)
    now, policy = snapshot(objects), settings(plugins, **fields)
    for uid in list(dict.fromkeys(r.pod.uid for r in plan(now, policy).refusals))[:4]:
        for refusal in plan(now, policy, only=[uid]).refusals:
            if refusal.pod.uid == uid and (
                after := remedied(refusal.objection.remedy, plugins, fields)
            ):
                yield refusal, plan(now, after, only=[uid])


@pytest.mark.parametrize("seed", range(60))
def test_a_remedy_changes_the_answer(seed):
    for refusal, after in refusals_with_settings(seed):
        again = [(each.pod, each.step.strategy, each.objection) for each in after.refusals]
        assert (refusal.pod, refusal.step.strategy, refusal.objection) not in again


def test_the_seeds_meet_several_kinds_of_remedy():
    kinds = {
        refusal.objection.reason
        for seed in range(20)
        for refusal, _ in refusals_with_settings(seed)
    }
    assert {"Protected", "NoNodeFits", "WouldReturn"} <= kinds


def test_turning_affinity_off_is_advised_and_works():
    cluster = [nodes(2), workload("web", ["n1"], affinity=node_affinity("pool", "fast"))]
    (refusal,) = planned(cluster, {AFFINITY: REQUIRED}).refusals
    assert refusal.objection.remedy.endswith("nodeFit: {affinity: false}")
    for fit, moves in (({"affinity": False}, ["web-0"]), (False, [])):
        assert (
            evicted(planned(cluster, {AFFINITY: REQUIRED, "DefaultEvictor": {"nodeFit": fit}}))
            == moves
        )


def test_the_spread_strategy_names_its_own_setting():
    web = workload("web", ["a", "a"], topologySpreadConstraints=[spread("web")])
    result = planned([node("a"), node("b", zone="b"), pod("full", "b", "8"), web], {SPREAD: {}})
    assert result.refusals[0].objection.remedy.endswith("topologyBalanceNodeFit: {requests: false}")
    assert result.summary.startswith("1 of 1 skewed workload cannot be evened out")


def test_a_crash_loop_is_not_told_to_wait_for_readiness():
    closed = budget("web", 1, min_available=1)
    closed["status"] |= {"currentHealthy": 0}
    cluster = [nodes(2), workload("web", ["n1"], ready=False, restarts=9), closed]
    (refusal,) = planned(cluster, {"PodStatusPhase": {"maxRestarts": 1}}).refusals
    assert "AlwaysAllow" in refusal.objection.remedy


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "DaemonSet"},
        {"kind": "Job"},
        {"priority": 2_000_000_000},
        {"volumes": [{"name": "data", "hostPath": {"path": "/data"}}]},
    ],
)
def test_nothing_harmful_is_advised(options):
    result = planned([retiring(), node("n2"), workload("it", ["n1"], **options)], {TAINTS: {}})
    listed = options.get("kind") != "DaemonSet"
    assert [refusal.objection.remedy for refusal in result.refusals] == [""] * listed
