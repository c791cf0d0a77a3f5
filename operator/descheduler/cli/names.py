"""The pods and nodes that a command line names."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from descheduler.cli.kinds import BUILT_IN, kind_named
from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import parse_selector
from descheduler.cluster.snapshot import Snapshot
from descheduler.errors import UserError
from descheduler.planning.preview.effects import Cluster
from descheduler.planning.preview.what_if import add_nodes, cordon_nodes, remove_nodes
from descheduler.planning.settings import Settings
from descheduler.text import listed, plural

MOST_ADDED_NODES = 10_000


class NoSuchPod(UserError):
    def __init__(self, namespace: str, name: str, hint: str) -> None:
        super().__init__(f"there is no pod {name} in namespace {namespace}{hint}")
        self.namespace, self.name = namespace, name


def find_pods(
    snapshot: Snapshot, text: str, namespace: str | None, default: str
) -> Pod | list[Pod]:
    """The pod that `[NAMESPACE/][KIND/]NAME` names, or the pods of that workload."""
    *prefixes, name = text.split("/", 2)
    kind = ""
    if prefixes and (len(prefixes) == 2 or _is_kind(prefixes[0], name, snapshot)):
        kind = kind_named(prefixes.pop())
    if prefixes and namespace not in (None, prefixes[0]):
        raise UserError(f"{text} is not in namespace {namespace}")
    namespace = prefixes[0] if prefixes else namespace or default
    if kind in ("", "pod"):
        return _pod(snapshot, namespace, name)
    return _replicas(snapshot, namespace, kind, name)


def _is_kind(word: str, name: str, snapshot: Snapshot) -> bool:
    """A namespace may be called `jobs`, so a pod of that name in it comes first."""
    if (word, name) in snapshot.pods:
        return False
    owners = {
        kind_named(owner.kind) for shape in snapshot.shapes for owner in snapshot.lineage(shape)
    }
    return kind_named(word) in owners | BUILT_IN


def _pod(snapshot: Snapshot, namespace: str, name: str) -> Pod:
    if pod := snapshot.pods.get((namespace, name)):
        return pod
    alike = (str(pod) for pod in snapshot.pods.values() if pod.name.startswith(name))
    raise NoSuchPod(namespace, name, _hint(alike))


def _replicas(snapshot: Snapshot, namespace: str, kind: str, name: str) -> list[Pod]:
    pods: list[Pod] = []
    elsewhere = set()
    for shape, alike in snapshot.shapes.items():
        if any((kind_named(o.kind), o.name) == (kind, name) for o in snapshot.lineage(shape)):
            if shape.namespace == namespace:
                pods += alike
            else:
                elsewhere.add(f"-n {shape.namespace}")
    if not pods:
        raise UserError(
            f"no pod in namespace {namespace} belongs to {kind} {name}{_hint(elsewhere)}"
        )
    return pods


def _hint(guesses: Iterable[str]) -> str:
    best = sorted(guesses)[:3]
    return f"; did you mean {' or '.join(best)}?" if best else ""


def change_nodes(
    cluster: Cluster,
    settings: Settings,
    add: Sequence[str],
    remove: Sequence[str],
    cordon: Sequence[str],
) -> tuple[Cluster, list[str]]:
    """The changed cluster, and a sentence a change. Displaced pods can go to the added nodes."""
    snapshot, changes = cluster.snapshot, []
    for text in add:
        like, number = _addition(snapshot, text)
        cluster = add_nodes(cluster, like, number)
        changes.append(f"Added {plural(number, 'node')} like {like}.")
    if names := _nodes(snapshot, cordon):
        cluster = cordon_nodes(cluster, names)
        changes.append(f"Cordoned {_listed(names)}.")
    if names := _nodes(snapshot, remove):
        cluster = remove_nodes(cluster, names, settings)
        changes.append(
            f"Removed {_listed(names)}; the scheduler placed what it could of their pods."
        )
    return cluster, changes


def _addition(snapshot: Snapshot, text: str) -> tuple[str, int]:
    like, colon, count = text.partition(":")
    if like not in snapshot.nodes:
        raise _no_node(snapshot, like)
    if colon and not (re.fullmatch("[0-9]{1,9}", count) and 0 < int(count) <= MOST_ADDED_NODES):
        raise UserError(f"--add-node {text}: the count must be from 1 to {MOST_ADDED_NODES}")
    return like, int(count or 1)


def _nodes(snapshot: Snapshot, texts: Iterable[str]) -> list[str]:
    return sorted({name for text in texts for name in _matching(snapshot, text)})


def _matching(snapshot: Snapshot, text: str) -> list[str]:
    if text in snapshot.nodes:
        return [text]
    try:
        selector = parse_selector(text)
    except ValueError as error:
        raise UserError(f"{text} is neither a node nor a label selector: {error}") from None
    names = [name for name, node in snapshot.nodes.items() if selector.matches(node.labels)]
    # An unset shell variable would otherwise select every node.
    if not names or not selector.requirements:
        raise _no_node(snapshot, text)
    return names


def _no_node(snapshot: Snapshot, text: str) -> UserError:
    close = get_close_matches(text[:253], snapshot.nodes, 1)
    return UserError(f'no node matches "{text}"{_hint(close)}')


def _listed(names: list[str]) -> str:
    return f"{plural(len(names), 'node')} ({listed(names)})"
