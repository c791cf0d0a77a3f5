"""What a strategy hands to the planner."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from descheduler.cluster.pods import Pod
from descheduler.plugins.goals import Goal
from descheduler.plugins.reasons import Objection
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import Check

__all__ = ["Goal", "Proposal", "Proposals", "Take"]


class Take(Enum):
    EACH = auto()  # every pod that can go
    ONE = auto()  # the first that can go; any one of them helps
    ALL = auto()  # all of them or none


@dataclass(frozen=True)
class Proposal:
    pods: Sequence[Pod]  # best first; the evictors' order comes before this one unless `ranked`
    why: str | Callable[[Pod], str]
    # With no goal, a live pod is restarted and any other cleaned up.
    goal: Goal | Callable[[Pod], Goal] | None = None
    take: Take = Take.EACH
    ranked: bool = False
    still: Callable[[Pod], bool] | None = None  # whether earlier moves have left it a reason to go
    steer: Mask | None = None  # the nodes to keep replacements off, if the policy allows steering
    checks: frozenset[Check] | None = None  # in place of the evictor's nodeFit
    futile: Objection | None = None  # the strategy's own reason to evict none of them after all

    def reason(self, pod: Pod) -> str:
        return self.why if isinstance(self.why, str) else self.why(pod)

    def goal_of(self, pod: Pod) -> Goal | None:
        return self.goal(pod) if callable(self.goal) else self.goal


# Each `yield` answers whether any pod was accepted. By then the simulation shows it moved.
Proposals = Generator[Proposal, bool, None]
