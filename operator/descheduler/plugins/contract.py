"""What a plugin is. Built-in and out-of-tree plugins have the same contract."""

from contextlib import suppress
from typing import Any, ClassVar, Generic, Literal, TypeVar

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Model, NamespacedArgs, ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.proposal import Proposals
from descheduler.plugins.reasons import Objection
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import Ints
from descheduler.scheduling.profiles import Scoring

A = TypeVar("A", bound=Model)


class Plugin(Generic[A]):
    """Its name in a policy is that of its entry point, which must be the class's name too.

    One instance serves every run of a policy, so it keeps no state; `Context.once` does.
    """

    Args: ClassVar[type[Model]] = Model

    def __init__(self, args: A) -> None:
        self.args = args

    @property
    def name(self) -> str:
        return type(self).__name__

    def notices(self) -> list[str]:
        """What `validate` and the status should say about arguments that are valid."""
        return []


class Strategy(Plugin[A]):
    """Proposes pods to evict. Protections, limits, budgets and landings are the planner's job."""

    phase: ClassVar[Literal["deschedule", "balance"]] = "deschedule"
    checks_setting: ClassVar[str] = "nodeFit"  # the argument behind any checks of its own
    restarts: ClassVar[bool] = False  # it evicts pods for their age or status, and moves none

    def plan(self, context: Context, transaction: Transaction) -> None:
        """Tries moves. A strategy that only lists pods can override `propose` instead."""
        proposals = self.propose(context)
        with suppress(StopIteration):
            proposal = next(proposals)
            while True:
                proposal = proposals.send(transaction.offer(proposal))

    def propose(self, context: Context) -> Proposals:
        raise NotImplementedError

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        """Whether its arguments let it evict such pods."""
        args = self.args
        if isinstance(args, ScopedArgs) and not args.label_selector.selector.matches(shape.labels):
            return False
        return not isinstance(args, NamespacedArgs) or args.namespaces.admits(shape.namespace)

    def would_undo(self, context: Context, pod: Pod, landings: Ints) -> bool:
        """Whether another strategy's move, to any of these nodes, sets this one's goal back.

        It is asked while the pod is live nowhere.
        """
        return False

    @property
    def usage_query(self) -> UsageQuery | None:
        return None

    @property
    def presumes(self) -> Scoring | None:
        """The scheduler's scoring that it is made for, where the policy describes none."""
        return None


class Evictor(Plugin[A]):
    """One method for each extension point. If one raises, the pod is protected."""

    def filter(self, context: Context, pod: Pod) -> Objection | None:
        return None

    def pre_eviction_filter(self, context: Context, pod: Pod) -> Objection | None:
        return None

    def sort(self, context: Context, pod: Pod) -> Any:
        """A key by which to choose among the pods that a strategy offers; the lowest goes first."""
        return 0

    def pre_eviction_sort(self, context: Context, pod: Pod) -> Any:
        """Like `sort`, but it also overrides a strategy's own order, such as oldest first."""
        return self.sort(context, pod)


def owner_kinds(snapshot: Snapshot, shape: Shape) -> set[str]:
    return {owner.kind for owner in (*shape.owners, *snapshot.lineage(shape))}
