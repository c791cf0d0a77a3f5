"""Keeps new pods off a node that was emptied, until an autoscaler has had its time to remove it.

The taint is PreferNoSchedule, so a pod that fits nowhere else still lands there, and autoscalers
judge the node as before. Its value is the time at which it ends, so any process can lift it.
"""

import logging
from functools import partial

from descheduler.cluster.objects import Node
from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import Pod
from descheduler.execution.methods.editing import Editor
from descheduler.execution.methods.taints import set_taint
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.tasks import Chores

log = logging.getLogger("descheduler.execution")

EMPTIED = "descheduler.io/emptied"
LONGEST = 86400


class NodeHolds:
    def __init__(self, editor: Editor, cluster: ClusterView, chores: Chores, clock: Clock) -> None:
        self._editor, self._cluster, self._chores, self._clock = editor, cluster, chores, clock
        self._until: dict[str, float] = {}

    async def hold(self, node: str, seconds: float) -> None:
        self._until[node] = until = self._clock.now() + seconds
        await set_taint(self._editor, node, EMPTIED, str(int(until)))

    def give_back(self, node: str, why: str) -> None:
        if self._until.pop(node, None) is not None:
            log.info("Opening %s to new pods again: %s", node, why)
            self._chores.add(partial(self._lift, node))

    async def _lift(self, node: str) -> None:
        if node not in self._until:
            await set_taint(self._editor, node, EMPTIED, None)

    def recover(self) -> None:
        snapshot, found = self._cluster.snapshot(), {}
        for node in snapshot.nodes.values():
            if node.name not in self._until and (until := _held_until(node)) is not None:
                found[node.name] = min(until, self._clock.now() + LONGEST)
        self._until |= found
        for pod in snapshot.pods.values() if found else ():
            if pod.node in found and _is_resident(pod):
                self.give_back(pod.node, f"it is not empty, since {pod} runs there")
        self.tick()

    def tick(self) -> None:
        now = self._clock.now()
        for node in [node for node, until in self._until.items() if now >= until]:
            self.give_back(node, "no autoscaler has removed it in time")

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        if new and new.node in self._until and not (old and old.node) and _is_resident(new):
            self.give_back(new.node, f"{new} needed its room")

    def see_node(self, old: Node | None, new: Node | None) -> None:
        if old and not new:
            self._until.pop(old.name, None)


def _held_until(node: Node) -> float | None:
    for taint in node.taints:
        if taint.key == EMPTIED:
            return int(taint.value) if taint.value.isdecimal() else 0
    return None


def _is_resident(pod: Pod) -> bool:
    """Whether it keeps an autoscaler from taking its node for empty."""
    return pod.live and not controller_kind(pod.shape).same_node
