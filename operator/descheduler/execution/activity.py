"""When others last changed each node, so that a landing is judged by the cluster as it was."""

from descheduler.cluster.objects import Node
from descheduler.cluster.pods import Pod
from descheduler.execution.ports import Clock

_OUR_TAINTS = "descheduler.io/"


class NodeActivity:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._filled: dict[str, float] = {}
        self._vacated: dict[str, float] = {}

    def filled_since(self, node: str, time: float) -> bool:
        """Whether the node may have become a worse place for a pod."""
        return node in self._filled and self._filled[node] >= time

    def vacated_since(self, node: str, time: float) -> bool:
        return node in self._vacated and self._vacated[node] >= time

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        """For pods that no eviction accounts for."""
        if new and new.node and not (old and old.node):
            self._filled[new.node] = self._clock.monotonic()
        elif old and old.node and (new is None or new.state.finished):
            self._vacated[old.node] = self._clock.monotonic()

    def see_node(self, old: Node | None, new: Node | None) -> None:
        if new and (old is None or _traits(old) != _traits(new)):
            self._filled[new.name] = self._vacated[new.name] = self._clock.monotonic()
        elif old and new is None:
            self._filled.pop(old.name, None)
            self._vacated.pop(old.name, None)


def _traits(node: Node) -> object:
    """What the scheduler goes by, less what we set ourselves."""
    taints = [taint for taint in node.taints if not taint.key.startswith(_OUR_TAINTS)]
    return node.ready, node.cordoned, node.labels, node.allocatable, taints
