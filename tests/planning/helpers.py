"""Plans on a cluster that is given as manifests."""

import copy
from collections import Counter
from dataclasses import replace

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading, Usage, UsageQuery
from descheduler.planning.planner import plan
from descheduler.plugins.args import Model
from descheduler.plugins.contract import Strategy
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


def directed(objects, plugins, **fields):
    return plan(snapshot(objects), replace(settings(plugins, **fields), directing=True))


def scripted(script):
    """Settings with DefaultEvictor and one strategy, whose `plan` is this function."""
    strategy = type("Scripted", (Strategy,), {"plan": staticmethod(script)})(Model())
    usual = settings({TAINTS: {}})
    return replace(usual, profiles=(replace(usual.profiles[0], strategies=(strategy,)),))


def edited(manifests, index, path, value):
    """A copy of the manifests, in which one has this value at a dotted path."""
    manifests = copy.deepcopy(manifests)
    *parents, last = path.split(".")
    holder = manifests[index]
    for key in parents:
        holder = holder.setdefault(key, {})
    holder[last] = value
    return manifests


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
