"""The one place where evictions are counted against a run's limits."""

from collections import Counter
from collections.abc import Hashable, Iterator

from descheduler.cluster.objects import Budget
from descheduler.cluster.pods import Pod
from descheduler.planning.budgets import Budgets, exhausted
from descheduler.planning.settings import Limits
from descheduler.plugins.reasons import Objection, Reason

_SETTINGS = {
    Reason.TOTAL_LIMIT: "maxNoOfPodsToEvictTotal",
    Reason.NODE_LIMIT: "maxNoOfPodsToEvictPerNode",
    Reason.NAMESPACE_LIMIT: "maxNoOfPodsToEvictPerNamespace",
}


class Ledger:
    def __init__(self, limits: Limits, budgets: Budgets) -> None:
        self._limits, self._budgets = limits, budgets
        self._counts: Counter[Hashable] = Counter()

    def _accounts(self, pod: Pod) -> Iterator[tuple[Reason, str, int]]:
        limits = self._limits
        if limits.total is not None:
            yield Reason.TOTAL_LIMIT, "this run", limits.total
        if limits.per_node is not None and pod.node:
            yield Reason.NODE_LIMIT, f"node {pod.node}", limits.per_node
        if limits.per_namespace is not None:
            yield Reason.NAMESPACE_LIMIT, f"namespace {pod.namespace}", limits.per_namespace

    def objection(self, pod: Pod) -> Objection | None:
        for reason, scope, limit in self._accounts(pod):
            if self._counts[scope] >= limit:
                detail = f"{scope} has reached its limit of {limit}"
                return Objection(reason, detail, f"raise {_SETTINGS[reason]}")
        for budget, allowed in self._for_good(pod):
            if self._counts[budget] >= allowed:
                return exhausted(budget)
        return None

    def count(self, pod: Pod, change: int = 1) -> None:
        for _, scope, _ in self._accounts(pod):
            self._counts[scope] += change

    def spend(self, pod: Pod, change: int = 1) -> None:
        """Counts a planned eviction, which no PodDisruptionBudget's status shows yet."""
        self.count(pod, change)
        for budget, _ in self._for_good(pod):
            self._counts[budget] += change

    def _for_good(self, pod: Pod) -> list[tuple[Budget, int]]:
        """Nothing replaces a pod with no owner, so what it takes from a budget stays taken."""
        drawn = () if pod.shape.owners else self._budgets.allowances(pod)
        return [(key, allowed) for key, allowed in drawn if isinstance(key, Budget)]
