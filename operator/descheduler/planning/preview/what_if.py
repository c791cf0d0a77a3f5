"""Changes to a cluster's nodes, to see what a policy would make of them."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count, islice

from msgspec import structs

from descheduler.cluster.objects import HOSTNAME
from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import ANYWHERE, Pod
from descheduler.cluster.selectors import Taint
from descheduler.cluster.usage import Reading, Usage
from descheduler.planning.preview.effects import Cluster, Departure, settle
from descheduler.planning.settings import Settings
from descheduler.plugins.context import belongs_to_kubelet

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
_CONDITION_TAINTS = "node.kubernetes.io/"


def cordon_nodes(cluster: Cluster, names: Collection[str]) -> Cluster:
    nodes = dict(cluster.snapshot.nodes)
    for name in names:
        taints = tuple(dict.fromkeys((*nodes[name].taints, _CORDON)))
        nodes[name] = structs.replace(nodes[name], cordoned=True, taints=taints)
    return replace(cluster, snapshot=replace(cluster.snapshot, nodes=nodes))


def remove_nodes(cluster: Cluster, names: Collection[str], settings: Settings) -> Cluster:
    """Their pods' owners replace them on the nodes that remain."""
    snapshot, gone = cluster.snapshot, set(names)
    nodes = {name: node for name, node in snapshot.nodes.items() if name not in gone}
    departures = [Departure(pod) for pod in snapshot.pods.values() if pod.node in gone]
    return settle(replace(cluster, snapshot=replace(snapshot, nodes=nodes)), settings, departures)


def add_nodes(cluster: Cluster, like: str, number: int) -> Cluster:
    """Healthy copies of a node, which hold nothing but copies of its DaemonSets' pods."""
    snapshot = cluster.snapshot
    model = snapshot.nodes[like]
    candidates = (f"{like}-new-{i}" for i in count(1))
    names = list(islice((name for name in candidates if name not in snapshot.nodes), number))
    nodes, limits = dict(snapshot.nodes), dict(snapshot.attach_limits)
    for name in names:
        nodes[name] = structs.replace(
            model,
            name=name,
            labels={**model.labels, HOSTNAME: name},
            taints=tuple(t for t in model.taints if not t.key.startswith(_CONDITION_TAINTS)),
            cordoned=False,
            ready=True,
            images=(),
            created=int(snapshot.time),
        )
        if like in limits:
            limits[name] = limits[like]
    daemons = [pod for pod in snapshot.pods.values() if pod.node == like and _is_daemon(pod)]
    grown = snapshot.with_pods(add=(copy for pod in daemons for copy in _copies(pod, names)))
    usage = {query: _with_idle(usage, like, names) for query, usage in cluster.usage.items()}
    return Cluster(replace(grown, nodes=nodes, attach_limits=limits), usage, cluster.pending)


def _is_daemon(pod: Pod) -> bool:
    return (
        not pod.state.finished
        and controller_kind(pod.shape).same_node
        and not belongs_to_kubelet(pod.shape)
    )


def _copies(pod: Pod, nodes: list[str]) -> Iterator[Pod]:
    # The original's node affinity names its own node.
    shape = structs.replace(pod.shape, spec=structs.replace(pod.shape.spec, node_rules=ANYWHERE))
    for node in nodes:
        name, uid = f"{pod.name}-{node}", f"{pod.uid}-{node}"
        yield structs.replace(pod, name=name, uid=uid, node=node, shape=shape)


def _with_idle(usage: Usage, like: str, names: list[str]) -> Usage:
    idle = dict.fromkeys(usage.nodes.get(like, ()), Reading(0, 0, 0, 0))
    return replace(usage, nodes={**usage.nodes, **dict.fromkeys(names, idle)}) if idle else usage
