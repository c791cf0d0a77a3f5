"""How many pods of a workload, or under a PodDisruptionBudget, may be away at once."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from descheduler.cluster.objects import Budget
from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.cluster.workloads import Workloads
from descheduler.planning.overlap import replaces_first
from descheduler.planning.plan import Move
from descheduler.planning.settings import Settings
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import memo
from descheduler.scheduling.pods import SelectorIndex


class Budgets:
    """With `recovering`, the moves in flight are taken as done: their replacements are there."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        in_flight: Sequence[Move] = (),
        recovering: bool = False,
        workloads: Workloads | None = None,
    ) -> None:
        self._snapshot, self._settings, self._recovering = snapshot, settings, recovering
        self._workloads = workloads or Workloads(snapshot)
        self._in_flight = in_flight
        self._scanned = False

    def objection(self, pod: Pod, overlaps: bool | None = None) -> Objection | None:
        """Why the pod may not go now. Unless told, it overlaps if the policy wants it to."""
        if pod.state.finished or pod.state.phase == "Pending":
            return None
        budgets = self.covering(pod.shape)
        if len(budgets) > 1:
            names = " and ".join(budget.name for budget in budgets[:2])
            detail = f"PodDisruptionBudgets {names} both select it, so the API refuses to evict it"
            return Objection(Reason.BUDGET, detail, "make their selectors disjoint")
        for drawn_on, allowed in self.allowances(pod, overlaps):
            if allowed < 1:
                is_budget = isinstance(drawn_on, Budget)
                return exhausted(budgets[0], pod) if is_budget else self._disrupted(pod)
        return None

    def _disrupted(self, pod: Pod) -> Objection:
        workload = self._snapshot.workload(pod)
        wanted, away, _ = self._health(workload)
        detail = f"{workload.kind} {workload.name} has {away} of {wanted} replicas unavailable"
        remedy = "wait for them, or raise disruption.maxUnavailable"
        return Objection(Reason.WORKLOAD_DISRUPTED, detail, remedy)

    def allowances(self, pod: Pod, overlaps: bool | None = None) -> Iterator[tuple[Hashable, int]]:
        """Each budget that the pod's going draws on, with how many may go at once."""
        if pod.state.finished or pod.state.phase == "Pending":
            return
        for budget in self.covering(pod.shape):
            free = budget.always_allow_unready or budget.healthy >= budget.desired > 0
            if pod.state.ready or not free:
                yield budget, self._allowed(pod, budget, overlaps)
        if pod.state.ready and pod.shape.owners:
            workload = self._snapshot.workload(pod)
            yield workload, self._spare(workload, pod.shape.owners[0].uid)

    @memo
    def covering(self, shape: Shape) -> list[Budget]:
        if self._scanned:
            found = self._index.find(shape.namespace, shape.labels)
        else:  # A re-check asks about one shape, for which an index would not pay.
            local = (b for b in self._snapshot.budgets.values() if b.namespace == shape.namespace)
            found, self._scanned = (b for b in local if b.selector.matches(shape.labels)), True
        return sorted(found, key=lambda budget: budget.name)

    @cached_property
    def _index(self) -> SelectorIndex[Budget]:
        budgets = self._snapshot.budgets.values()
        return SelectorIndex(((budget.namespace,), budget.selector, budget) for budget in budgets)

    def _allowed(self, pod: Pod, budget: Budget, overlaps: bool | None) -> int:
        if budget.stale:
            return 0
        if overlaps is None:
            overlaps = replaces_first(self._snapshot, self._settings, pod)
        if overlaps and not budget.forbids_all:
            # By the time that it is evicted, its replacement is one more healthy pod.
            return max(budget.allowed, budget.healthy + 1 - budget.desired)
        return budget.allowed + (self._drawn[budget] if self._recovering else 0)

    @cached_property
    def _drawn(self) -> Counter[Budget]:
        ready = (move.pod for move in self._in_flight if move.pod.state.ready)
        return Counter(budget for pod in ready for budget in self.covering(pod.shape))

    def _spare(self, workload: Workload, owner_uid: str) -> int:
        wanted, away, flying = self._health(workload)
        most = self._settings.max_unavailable
        if isinstance(most, str):
            most = wanted * int(most.removesuffix("%")) // 100
        spare, owner = max(most, 1) - away, self._snapshot.owners.get(owner_uid)
        # Were two members away, the higher one could not come back unless the lower one does.
        ordered = owner and owner.ordinals and owner.ordinals.ordered
        return min(spare, 1 - flying) if ordered else spare

    @memo
    def _health(self, workload: Workload) -> tuple[int, int, int]:
        """How many replicas it should have, how many are away, and how many of those we evicted."""
        ours = [move.pod for move in self._in_flight if move.workload == workload]
        wanted, available = self._workloads.health(workload, {pod.uid for pod in ours})
        flying = sum(pod.state.ready for pod in ours)
        away = max(wanted - available, flying)
        return (wanted, away - flying, 0) if self._recovering else (wanted, away, flying)


def exhausted(budget: Budget, pod: Pod) -> Objection:
    detail = f"PodDisruptionBudget {budget.name} allows no more disruptions"
    remedy = "loosen that budget, or wait for its pods to be Ready"
    if not pod.state.ready:
        remedy = "set unhealthyPodEvictionPolicy: AlwaysAllow on that budget"
    return Objection(Reason.BUDGET, detail, remedy)
