"""The pods and nodes that a command line names."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import parse_selector
from descheduler.cluster.snapshot import Snapshot
from descheduler.errors import UserError
from descheduler.planning.preview.effects import Cluster
from descheduler.planning.preview.what_if import add_nodes, cordon_nodes, remove_nodes
from descheduler.planning.settings import Settings
from descheduler.text import plural, shorten

MOST_ADDED_NODES = 10_000


def find_pod(snapshot: Snapshot, text: str, namespace: str | None, default: str) -> Pod:
    prefix, _, name = text.rpartition("/")
    if prefix not in ("", "po", "pod", "pods"):  # kubectl's way to say that it is a pod
        if namespace not in (None, prefix):
            raise UserError(f"{text} is not in namespace {namespace}")
        namespace = prefix
    namespace = namespace or default
    if pod := snapshot.pods.get((namespace, name)):
        return pod
    alike = sorted(str(pod) for pod in snapshot.pods.values() if pod.name.startswith(name))
    hint = f"; did you mean {' or '.join(alike[:3])}?" if alike else ""
    raise UserError(f"there is no pod {name} in namespace {namespace}{hint}")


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
    return UserError(f'no node matches "{text}"' + (f"; did you mean {close[0]}?" if close else ""))


def _listed(names: list[str]) -> str:
    return f"{plural(len(names), 'node')} ({shorten(', '.join(names), 80)})"
