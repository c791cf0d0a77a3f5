"""What kube-scheduler decided and in which order, read from its verbose log."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

FLAGS = ("-v=3", "--vmodule=schedule_one=10")

_LINE = re.compile(r'\] "([^"]+)" .*?pod="[^"/]+/([^"]+)"(.*)\n')
_FIELD = re.compile(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S+))')


@dataclass
class Cycle:
    """One attempt to place one pod."""

    pod: str
    node: str = ""
    refusal: str = ""
    # By node and plugin, weights applied. A node that alone is feasible is not scored.
    scores: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def feasible(self) -> set[str]:
        return set(self.scores) or {self.node} - {""}


def read_cycles(log: str) -> list[Cycle]:
    """The cycles in order, up to the first whose outcome is not logged yet."""
    cycles: list[Cycle] = []
    latest: dict[str, Cycle] = {}
    for message, pod, rest in _LINE.findall(log):
        fields = {key: quoted or bare for key, quoted, bare in _FIELD.findall(rest)}
        match message:
            case "Attempting to schedule pod":
                latest[pod] = Cycle(pod)
                cycles.append(latest[pod])
            case "Plugin scored node for pod":
                latest[pod].scores[fields["node"]][fields["plugin"]] = int(fields["score"])
            case "Successfully bound pod to node":
                latest[pod].node = fields["node"]
            case "Unable to schedule pod; no fit; waiting":
                latest[pod].refusal = fields["err"]
            case "Error scheduling pod; retrying":
                raise RuntimeError(f"kube-scheduler failed on {pod}:{rest}")
    for index, cycle in enumerate(cycles):
        if not cycle.node and not cycle.refusal:
            return cycles[:index]
    return cycles
