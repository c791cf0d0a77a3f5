"""How a strategy tries moves. Each one is judged, and shows in `context.sim` until rolled back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from descheduler.cluster.pods import Demand, Pod
from descheduler.plugins.goals import Goal
from descheduler.plugins.proposal import Proposal
from descheduler.plugins.reasons import Objection
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import Check


@dataclass(frozen=True)
class Landing:
    """Where a replacement will go."""

    node: int  # the likeliest; NOWHERE for a pod that needs no node, or is to wait for a new one
    demand: Demand
    winners: Mask  # every node that the scheduler may plausibly pick
    acceptable: Mask  # every node that serves the goal
    certainty: float = 1  # the chance of an acceptable node
    directed: bool = False
    assumed: bool = False  # it holds only because checks are switched off
    overlaps: bool = False  # the old pod serves until the replacement does


class Savepoint(NamedTuple):
    simulation: int
    moves: int
    refusals: int
    reservations: int
    commands: int


class Transaction(Protocol):
    def move(
        self,
        pod: Pod,
        why: str,
        goal: Goal | None = None,
        *,
        to: int | None = None,
        steer: Mask | None = None,
        checks: frozenset[Check] | None = None,
    ) -> Landing | Objection:
        """Evicts the pod in the plan, or records why it stays. With no goal it is a restart.

        `to` names the node: with directing it is sent there, and without it must go there by
        itself. `steer` has the nodes to keep it off, and `checks` stands in for nodeFit.
        """

    def offer(self, proposal: Proposal) -> bool:
        """Tries several pods in the evictors' order, and says whether any was accepted."""

    def objection(self, pod: Pod) -> Objection | None:
        """What speaks against moving the pod, apart from its landing. Nothing is recorded."""

    def refuse(self, pod: Pod, why: str, objection: Objection) -> None:
        """Records that the strategy selects the pod and that it stays."""

    def in_order(self, pods: Sequence[Pod]) -> list[Pod]:
        """Those that take nothing down come first, and then the evictors' order holds."""

    def ranks(self, pods: Sequence[Pod]) -> list[int]:
        """Each pod's place in that order, which is equal for pods that tie."""

    def directable(self, pod: Pod) -> Mask:
        """The other nodes that its replacement could be directed to, if they had room."""

    def moves_left(self) -> int | None:
        """How many more evictions the run's total limit allows, if it has one."""

    def reserve(self, pod: Pod, node: int) -> Objection | None:
        """Gives room to a Pending pod. It belongs to the next command that is committed."""

    def savepoint(self) -> Savepoint: ...

    def roll_back(self, savepoint: Savepoint, keep_refusals: bool = False) -> None:
        """Takes back all that was done since."""

    def forget_refusals(self, savepoint: Savepoint) -> None:
        """Lets the pods that were refused since be offered again. The moves stay."""

    def commit(
        self,
        savepoint: Savepoint,
        goal: Goal | None,
        *,
        empties: str = "",
        hourly_saving: float = 0,
        hold_seconds: float = 0,
    ) -> None:
        """Makes the moves since the savepoint one command, which is begun only if all can be made.

        With no such move, the reservations join the command that freed their node.
        """
