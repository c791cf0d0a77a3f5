"""The taint that keeps replacements off the nodes that a policy is relieving or emptying."""

import asyncio
from collections.abc import Set
from typing import Any

from descheduler.cluster.objects import STEERING_TAINT, Node
from descheduler.execution.editing import Editor, Manifest
from descheduler.execution.signal import Signal
from descheduler.kube.cache import Cache

SEEN_SECONDS = 10
SCHEDULER_LAG = 0.3  # its watch of nodes and its watch of pods are not in step
_OURS = {"key": STEERING_TAINT.key, "effect": STEERING_TAINT.effect}


class Steering:
    def __init__(self, editor: Editor, cache: Cache, changes: Signal) -> None:
        self._editor, self._cache, self._changes = editor, cache, changes
        self._tainted: set[str] = set()
        self._unsure: set[str] = set()  # a write was sent and not answered
        self._touched: set[str] = set()

    @property
    def nodes(self) -> Set[str]:
        return self._tainted | self._unsure

    def adopt(self) -> None:
        """Takes over the taints that an earlier process left."""
        nodes = self._cache.snapshot().nodes.values()
        self._tainted = {node.name for node in nodes if STEERING_TAINT in node.taints}

    def see(self, old: Node | None, new: Node | None) -> None:
        """Listens to the cache's nodes, since a write that was given up on can still land."""
        if new is None:
            self._touched.discard(old.name if old else "")
        elif STEERING_TAINT in new.taints and new.name in self._touched - self._tainted:
            self._unsure.add(new.name)
        self._changes.notify()

    async def set(self, wanted: Set[str]) -> None:
        """Leaves the taint on exactly these nodes, and gives the scheduler time to see that."""
        lost = {name for name in wanted & self._tainted if not self._shows(name, True)}
        changes = sorted((self._tainted ^ wanted) | self._unsure | lost)
        for start in range(0, len(changes), 8):
            batch = (self._mark(name, name in wanted) for name in changes[start : start + 8])
            for failure in filter(None, await asyncio.gather(*batch, return_exceptions=True)):
                raise failure
        if changes:
            await self._changes.until(
                lambda: all(self._shows(name, name in wanted) for name in changes), SEEN_SECONDS
            )
            await asyncio.sleep(SCHEDULER_LAG)

    def _shows(self, name: str, tainted: bool) -> bool:
        node = self._cache.node(name)
        return node is None or (STEERING_TAINT in node.taints) == tainted

    async def _mark(self, name: str, tainted: bool) -> None:
        def change(node: Manifest) -> Manifest | None:
            taints: list[dict[str, Any]] = node["spec"].get("taints") or []
            others = [taint for taint in taints if _identity(taint) != _identity(_OURS)]
            if (len(others) < len(taints)) == tainted:
                return None
            return {"spec": {"taints": [*others, _OURS] if tainted else others}}

        self._unsure.add(name)
        self._touched.add(name)
        await self._editor.edit(f"/api/v1/nodes/{name}", change)
        self._unsure.discard(name)
        (self._tainted.add if tainted else self._tainted.discard)(name)


def _identity(taint: Manifest) -> tuple[str, str]:
    return taint["key"], taint["effect"]
