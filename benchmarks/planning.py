"""Planning alone, with no API server: when there is much to do, and on awkward clusters.

Each case makes 1,000 moves or 10,000 refusals; with --scaled, so many for every 5,000 nodes.
"""

from dataclasses import fields, replace
from functools import partial
from itertools import chain

import msgspec

from benchmarks import clusters, scenarios
from benchmarks.measure import call_cost, row, seconds, table
from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import Reading, Usage
from descheduler.planning.planner import plan
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects as make

TAINTS = {"RemovePodsViolatingNodeTaints": {}}


def _with(snapshot, manifests):
    """Generating a cluster takes longer than planning on it, so each case adds to the same one."""
    more = snapshot_of(manifests, snapshot.time)
    tables = (field.name for field in fields(snapshot) if field.name != "time")
    return replace(snapshot, **{t: getattr(snapshot, t) | getattr(more, t) for t in tables})


def _tainted(pods):
    count = pods // clusters.PODS_PER_NODE + 1
    return [clusters.node(index, taints=[make.taint("retired")]) for index in range(count)]


def _heat(nodes, moves):
    """Scattered nodes get 24 cores' worth of pods more, over half of which must then leave."""
    for i in range(moves // 12 + 1):
        hosts = [f"node-{i * 37 % nodes}"] * 8
        for part in "abc":
            yield from make.workload(f"heat-{i}{part}", hosts, cpu="1")


def _cases(nodes, moves):
    """Each case's title, strategy and arguments, and the manifests that give it work."""

    def workloads(count, offsets, rules=lambda name: {}):
        """Workload i has a pod on node 4i + offset, which is in the first zone for offset 0."""
        for i in range(count):
            hosts = [f"node-{(4 * i + offset) % nodes}" for offset in offsets]
            yield from make.workload(f"case-{i}", hosts, **rules(f"case-{i}"))

    def fives(**options):
        return workloads(moves // 5, range(0, 20, 4), lambda _: options)

    def apart(name):
        return {"affinity": make.anti_affinity(name)}

    def spread(name):
        return {"topologySpreadConstraints": [make.spread(name)]}

    spare = [clusters.node(index) for index in range(nodes, nodes + moves // 4)]
    yield "", "RemovePodsViolatingNodeTaints", {}, _tainted(moves)
    for kind, weight in (("required", 0), ("preferred", 100)):
        args = {"nodeAffinityType": [f"{kind}DuringSchedulingIgnoredDuringExecution"]}
        affinity = make.node_affinity(clusters.ZONE, "b", weight=weight)
        yield kind, "RemovePodsViolatingNodeAffinity", args, fives(affinity=affinity)
    strategy = "RemovePodsViolatingInterPodAntiAffinity"
    yield "", strategy, {}, workloads(moves // 2, (0, 0, 1, 1), apart)
    hosts = [f"node-{index % max(nodes - moves, nodes // 2)}" for index in range(nodes)]
    yield "one workload", strategy, {}, make.workload("big", hosts, **apart("big"))
    yield "", "RemoveDuplicates", {}, workloads(moves // 2, (0, 0, 0))
    strategy = "RemovePodsViolatingTopologySpreadConstraint"
    yield "", strategy, {}, workloads(moves // 3 + 1, (0, 4, 8, 12), spread)
    low = {"cpu": 10, "pods": 10}
    args = {"thresholds": low, "targetThresholds": {"cpu": 60, "pods": 60}}
    yield "", "LowNodeUtilization", args, chain(spare, _heat(nodes, moves))
    quiet = [node["metadata"]["name"] for node in spare]
    pods = (make.workload(f"case-{i}", quiet) for i in range(4))
    yield "", "HighNodeUtilization", {"thresholds": low}, chain(spare, *pods)
    yield "", "PodLifeTime", {"maxPodLifeTimeSeconds": 90 * make.DAY}, fives(age=99 * make.DAY)
    yield "", "RemovePodsHavingTooManyRestarts", {"podRestartThreshold": 50}, fives(restarts=99)
    yield "", "PodStatusPhase", {"maxRestarts": 50}, fives(restarts=99)
    yield "", "RemoveFailedPods", {}, fives(kind="Job", status={"phase": "Failed"})
    yield "", "TargetLoadPacking", {"targetUtilization": 60}, _heat(nodes, moves)
    yield "", "LoadVariationRiskBalancing", {"riskThreshold": 65}, _heat(nodes, moves)


def _usage(snapshot):
    """Pods use just what they request."""
    pods = {key: pod.shape.spec.demand.requests for key, pod in snapshot.pods.items()}
    totals = {name: {"cpu": 0, "memory": 0} for name in snapshot.nodes}
    for key, pod in snapshot.pods.items():
        for resource, amount in pods[key].items():
            totals[pod.node][resource] += amount / snapshot.nodes[pod.node].allocatable[resource]
    readings = {
        name: {resource: Reading(load, 0.02, load, load) for resource, load in total.items()}
        for name, total in totals.items()
    }
    return Usage(readings, pods)


def _plan(runs, snapshot, plugins, moves=None):
    limit = {"maxNoOfPodsToEvictTotal": moves} if moves else {}
    spec = make.policy_spec(plugins, metricsProviders=[{"source": "KubernetesMetrics"}], **limit)
    settings = compile_policy(spec).settings
    queries = {getattr(s, "usage_query", None) for s in settings.profiles[0].strategies} - {None}
    usage = {query: _usage(snapshot) for query in queries}
    cost, result = call_cost(runs, lambda: plan(snapshot, settings, usage=usage))
    if errors := [step.error for step in result.steps if step.error]:
        raise RuntimeError(errors[0])
    return cost, result


def _full(snapshot):
    def shrink(node):
        return msgspec.structs.replace(node, allocatable={**node.allocatable, "cpu": 1000})

    return replace(snapshot, nodes={name: shrink(node) for name, node in snapshot.nodes.items()})


def _moves(nodes, options):
    return nodes // 5 if options.scaled else min(1000, 2 * nodes)


def strategies(options):
    smallest = {}
    for nodes in options.nodes or (500, 5000):
        moves = _moves(nodes, options)
        table(f"Planning, {nodes:,} nodes", "", "Moves", "Refusals", "Wall", "CPU", "Growth")

        def report(title, *case):
            cost, result = _plan(options.runs, *case)
            growth = f"{cost.cpu / smallest[title]:.1f}x" if title in smallest else ""
            smallest.setdefault(title, cost.cpu)
            row(title, len(result.moves), len(result.refusals), *cost.cells()[:2], growth)

        base = snapshot_of(clusters.cluster(nodes, options.seed, options.variant), make.NOW)
        report("Healthy, seven strategies", base, clusters.USUAL)
        for note, strategy, args, manifests in _cases(nodes, moves):
            title = ", ".join(filter(None, (strategy, note)))
            if options.only in title:
                report(title, _with(base, manifests), {strategy: args}, moves)
        report("Refusals in a full cluster", _full(_with(base, _tainted(10 * moves))), TAINTS)


def optimiser(options):
    """The three jobs of the optimiser, with directing, and then again on what the plan leaves."""
    table("The optimiser", "Cluster", "Before", "Left", "Moves", "CPU", "Next run", "Its CPU")
    for name, build in scenarios.JOBS.items():
        for nodes in (options.nodes or (200, 1000, 5000)) * (options.only in name):
            scenario = build(options.seed, nodes)
            settings = (
                compile_policy(make.policy_spec(scenario.plugins)).with_directing(True).settings
            )
            before = snapshot_of(scenario.manifests, make.NOW)
            cost, first = call_cost(options.runs, partial(plan, before, settings))
            after = carried_out(before, first)
            again, second = call_cost(options.runs, partial(plan, after, settings))
            faults = (scenario.faults(placed(snapshot)) for snapshot in (before, after))
            figures = len(first.moves), seconds(cost.cpu), len(second.moves), seconds(again.cpu)
            row(f"{scenario.title}: {scenario.unit}", *faults, *figures)


def placed(snapshot):
    return [(pod.shape.labels["app"], pod.node) for pod in snapshot.pods.values() if pod.node]


def carried_out(snapshot, result):
    running = next(pod.state for pod in snapshot.pods.values() if pod.node)
    nodes = {move.pod: move.landing for move in result.moves}
    nodes |= {held.pod: held.node for command in result.commands for held in command.reservations}
    moved = [msgspec.structs.replace(pod, node=node, state=running) for pod, node in nodes.items()]
    return snapshot.with_pods(moved, nodes)


def awkward(options):
    for nodes in options.nodes or (5000,):
        table(f"Awkward clusters, {nodes:,} nodes, CPU", "", "Healthy", "Moves", "Refusals")
        plain, moves = [], _moves(nodes, options)
        for variant, title in clusters.VARIANTS.items():
            base = snapshot_of(clusters.cluster(nodes, options.seed, variant), make.NOW)
            cases = (
                (base, clusters.USUAL),
                (_with(base, _tainted(moves)), TAINTS, moves),
                (_full(_with(base, _tainted(10 * moves))), TAINTS),
            )
            times = [_plan(options.runs, *case)[0].cpu for case in cases]
            plain = plain or times
            row(title, *(f"{seconds(t)} ({t / p:.1f}x)" for t, p in zip(times, plain, strict=True)))
