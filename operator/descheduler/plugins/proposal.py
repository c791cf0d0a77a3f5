"""What a strategy hands to the planner."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from descheduler.cluster.pods import Pod
from descheduler.plugins.reasons import Objection
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import Check


class Take(Enum):
    EACH = auto()  # every pod that can go
    ONE = auto()  # the first that can go; any one of them helps
    ALL = auto()  # all of them or none
    BACK = auto()  # none: their moves, and all since, are taken back, to try another way


@dataclass(frozen=True)
class Goal:
    """What a move is for. The replacement must be sure to land on another node that serves it."""

    # The nodes that serve it, asked while the pod is live nowhere. None means any other node.
    nodes: Callable[[Pod], Mask] | None = None
    miss: str = "that is no better"  # completes "it may land on n2, but ..."
    gain: Callable[[Pod], str] | None = None  # asked once the move is in the simulation
    # It restores a rule that the scheduler enforces, so no other strategy gets a say.
    required: bool = False


@dataclass(frozen=True)
class Proposal:
    pods: Sequence[Pod]  # best first; the evictors' order comes before this one unless `ranked`
    why: str | Callable[[Pod], str]
    goal: Goal | None = None  # with none, a live pod is restarted and any other cleaned up
    take: Take = Take.EACH
    ranked: bool = False
    still: Callable[[Pod], bool] | None = None  # whether earlier moves have left it a reason to go
    steer: Mask | None = None  # the nodes to keep replacements off, if the policy allows steering
    checks: frozenset[Check] | None = None  # in place of the evictor's nodeFit
    futile: Objection | None = None  # the strategy's own reason to evict none of them after all

    def reason(self, pod: Pod) -> str:
        return self.why if isinstance(self.why, str) else self.why(pod)


START_OVER = Proposal((), "", take=Take.BACK)  # takes back every move of this strategy

# Each `yield` answers whether any pod was accepted. By then the simulation shows it moved.
Proposals = Generator[Proposal, bool, None]
