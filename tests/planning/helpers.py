"""Plans on a cluster that is given as manifests."""

from collections import Counter

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.planning.planner import plan
from descheduler.policy.compile import compile_policy
from descheduler.sandbox.objects import NOW, node, policy_spec, taint

TAINTS = "RemovePodsViolatingNodeTaints"
SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
AFFINITY = "RemovePodsViolatingNodeAffinity"
APART = "RemovePodsViolatingInterPodAntiAffinity"
LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
METRICS = UsageQuery("KubernetesMetrics")


def flatten(objects):
    for item in objects:
        yield from [item] if isinstance(item, dict) else flatten(item)


def snapshot(objects):
    return snapshot_of(list(flatten(objects)), NOW)


def settings(plugins, **fields):
    return compile_policy(policy_spec(plugins, **fields)).settings


def planned(objects, plugins, usage=None, **fields):
    result = plan(snapshot(objects), settings(plugins, **fields), usage=usage)
    assert [report.error for report in result.steps if report.error] == []
    return result


def evicted(result):
    return [move.pod.name for move in result.moves]


def landings(result):
    return Counter(move.landing for move in result.moves)


def refused(result):
    return {refusal.pod.name: refusal.objection.reason for refusal in result.refusals}


def nodes(count, **options):
    return [node(f"n{i}", **options) for i in range(1, count + 1)]


def retiring(name="n1", **options):
    return node(name, taints=[taint("retiring")], **options)


def measured(loads, pods=None, query=METRICS, resource="cpu"):
    """`loads` gives each node a steady fraction, or a Reading; `pods` gives millicores."""
    readings = {
        name: {resource: load if isinstance(load, Reading) else Reading(load, 0, load, load)}
        for name, load in loads.items()
    }
    sizes = {("default", name): {"cpu": size} for name, size in (pods or {}).items()}
    return {query: Usage(readings, sizes)}
