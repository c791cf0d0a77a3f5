"""What every source of measured load offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from descheduler.cluster.objects import Node
from descheduler.cluster.usage import Usage, UsageQuery

Nodes = Mapping[str, Node]


class UsageSource(ABC):
    """Its methods raise UserError when the source as a whole fails."""

    async def poll(self, nodes: Nodes) -> bool:
        """Takes a sample, and says whether history has to be gathered that way."""
        return False

    @abstractmethod
    async def measure(self, nodes: Nodes, query: UsageQuery, window: float) -> Usage: ...


class NodeNames:
    """Finds the node that a label means: its name, host name or address, with or without a port."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._aliases: dict[str, str] = {}
        for node in nodes.values():
            for alias in {node.labels.get("kubernetes.io/hostname", ""), *node.addresses}:
                # One that two nodes share names neither.
                self._aliases[alias] = "" if alias in self._aliases or not alias else node.name

    def find(self, label: str) -> str:
        for name in (label, label.rpartition(":")[0].strip("[]")):
            if node := name if name in self._nodes else self._aliases.get(name):
                return node
        return ""
