"""All that can keep a pod in place, wherever its replacement would land."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from descheduler.cluster.objects import Budget
from descheduler.cluster.owners import Replaces, controller_kind
from descheduler.cluster.pods import EVICTION_IN_PROGRESS, REQUEST_EVICT_ONLY, Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.planning.budgets import Budgets, exhausted
from descheduler.planning.plan import Progress
from descheduler.planning.settings import Settings
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.text import span

_SETTINGS = {
    Reason.TOTAL_LIMIT: "maxNoOfPodsToEvictTotal",
    Reason.NODE_LIMIT: "maxNoOfPodsToEvictPerNode",
    Reason.NAMESPACE_LIMIT: "maxNoOfPodsToEvictPerNamespace",
}
_RUN = "this run"


class Admission:
    """It is also the one place where evictions are counted against a run's limits."""

    def __init__(
        self, settings: Settings, progress: Progress, budgets: Budgets, migrating: Iterable[Pod]
    ) -> None:
        self._settings, self._progress, self.budgets = settings, progress, budgets
        self._counts: Counter[Hashable] = Counter()
        if settings.limits.any:
            self._count_earlier_evictions(migrating)

    def _count_earlier_evictions(self, migrating: Iterable[Pod]) -> None:
        """An eviction in the background counts in every run until it is over, whoever began it."""
        progress = self._progress
        flying = [
            m.pod for m in progress.in_flight if REQUEST_EVICT_ONLY in m.pod.shape.annotations
        ]
        pods = {pod.uid: pod for pod in (*flying, *migrating, *(m.pod for m in progress.evicted))}
        places = Counter((pod.node, pod.namespace) for pod in pods.values())
        places.update((node, namespace) for _, node, namespace in progress.earlier)
        for place, count in places.items():
            for _, scope, _ in self._accounts(*place):
                self._counts[scope] += count

    def objection(self, context: Context, pod: Pod) -> Objection | None:
        return next(filter(None, self._objections(context, pod)), None)

    def _objections(self, context: Context, pod: Pod) -> Iterator[Objection | None]:
        progress, snapshot = self._progress, context.snapshot
        node, selector = snapshot.nodes.get(pod.node), self._settings.nodes
        if not (selector.matches(node.labels) if node else not selector.requirements):
            yield Objection(Reason.OUT_OF_SCOPE, "the policy's nodeSelector leaves its node out")
        yield context.objection(pod)
        first = progress.first if pod.key not in progress.missed else None
        if first and getattr(first.pods.get(pod.key), "uid", None) != pod.uid:
            yield Objection(Reason.TOO_NEW, "it was created after this run began")
        yield progress.failed.get(pod.uid)
        if progress.backoffs and not pod.state.finished:
            wait = progress.backoffs.get(snapshot.workload(pod), 0) - snapshot.time
            if wait > 0:
                detail = f"its workload's last eviction went badly; the next try is in {span(wait)}"
                yield Objection(Reason.BACKED_OFF, detail)
        yield self._over_limit(pod)
        yield self.budgets.objection(pod)

    def _accounts(self, node: str, namespace: str) -> Iterator[tuple[Reason, str, int]]:
        limits = self._settings.limits
        if limits.total is not None:
            yield Reason.TOTAL_LIMIT, _RUN, limits.total
        if limits.per_node is not None and node:
            yield Reason.NODE_LIMIT, f"node {node}", limits.per_node
        if limits.per_namespace is not None:
            yield Reason.NAMESPACE_LIMIT, f"namespace {namespace}", limits.per_namespace

    def _over_limit(self, pod: Pod) -> Objection | None:
        for reason, scope, limit in self._accounts(pod.node, pod.namespace):
            if self._counts[scope] >= limit:
                detail = f"{scope} has reached its limit of {limit}"
                return Objection(reason, detail, f"raise {_SETTINGS[reason]}")
        for budget, allowed in self._taken_for_good(pod):
            if self._counts[budget] >= allowed:
                return exhausted(budget, pod)
        return None

    def moves_left(self) -> int | None:
        total = self._settings.limits.total
        return None if total is None else max(total - self._counts[_RUN], 0)

    def spend(self, pod: Pod, change: int) -> None:
        """Counts a planned eviction, which no PodDisruptionBudget's status shows yet."""
        for _, scope, _ in self._accounts(pod.node, pod.namespace):
            self._counts[scope] += change
        for budget, _ in self._taken_for_good(pod):
            self._counts[budget] += change

    def _taken_for_good(self, pod: Pod) -> list[tuple[Budget, int]]:
        """What a pod that nothing replaces takes from a budget stays taken."""
        if controller_kind(pod.shape).replaces is not Replaces.NEVER:
            return []
        return [(key, n) for key, n in self.budgets.allowances(pod) if isinstance(key, Budget)]


def migrating_pods(snapshot: Snapshot) -> list[Pod]:
    """Those that are being evicted in the background."""
    return [
        pod
        for shape, pods in snapshot.shapes.items()
        if EVICTION_IN_PROGRESS in shape.annotations and REQUEST_EVICT_ONLY in shape.annotations
        for pod in pods
        if not pod.state.finished
    ]
