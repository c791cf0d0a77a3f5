"""How many pods of a workload, or under a PodDisruptionBudget, may be away at once."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property

from descheduler.cluster.objects import Budget
from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.planning.plan import Move
from descheduler.planning.settings import Settings
from descheduler.plugins.reasons import Objection, Reason
from descheduler.scheduling.arrays import memo
from descheduler.scheduling.pods import SelectorIndex


class Budgets:
    """With `recovering`, the moves in flight are taken as done: their replacements are Ready."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        in_flight: Sequence[Move] = (),
        recovering: bool = False,
    ) -> None:
        self._snapshot, self._settings, self._recovering = snapshot, settings, recovering
        self._in_flight = [move for move in in_flight if move.pod.state.ready]
        self._leaving = {move.pod.uid for move in in_flight}

    def objection(self, pod: Pod) -> Objection | None:
        """Why the pod may not go now."""
        if pod.state.finished or pod.state.phase == "Pending":
            return None
        budgets = self.covering(pod.shape)
        if len(budgets) > 1:
            names = " and ".join(budget.name for budget in budgets[:2])
            detail = f"PodDisruptionBudgets {names} both select it, so the API refuses to evict it"
            return Objection(Reason.BUDGET, detail, "make their selectors disjoint")
        if budgets and self._charged(pod, budgets[0]) and self._allowed(pod, budgets[0]) < 1:
            return exhausted(budgets[0])
        workload = self._snapshot.workload(pod)
        if pod.state.ready and pod.shape.owners and self._spare(workload) < 1:
            wanted, away = self._health(workload)
            detail = f"{workload.kind} {workload.name} has {away} of {wanted} replicas unavailable"
            remedy = "wait for them, or raise disruption.maxUnavailable"
            return Objection(Reason.WORKLOAD_DISRUPTED, detail, remedy)
        return None

    def allowances(self, pod: Pod) -> Iterator[tuple[Hashable, int]]:
        """Each budget that the pod's going draws on, with how many may go at once."""
        if pod.state.finished or pod.state.phase == "Pending":
            return
        for budget in self.covering(pod.shape):
            if self._charged(pod, budget):
                yield budget, self._allowed(pod, budget)
        if pod.state.ready and pod.shape.owners:
            workload = self._snapshot.workload(pod)
            yield workload, self._spare(workload)

    @memo
    def covering(self, shape: Shape) -> list[Budget]:
        return sorted(self._index.find(shape.namespace, shape.labels), key=lambda b: b.name)

    @cached_property
    def _index(self) -> SelectorIndex[Budget]:
        budgets = self._snapshot.budgets.values()
        return SelectorIndex(((budget.namespace,), budget.selector, budget) for budget in budgets)

    def _charged(self, pod: Pod, budget: Budget) -> bool:
        free = budget.always_allow_unready or budget.healthy >= budget.desired > 0
        return pod.state.ready or not free

    def _allowed(self, pod: Pod, budget: Budget) -> int:
        if budget.stale:
            return 0
        if replaces_first(self._snapshot, self._settings, pod) and not budget.forbids_all:
            # By the time that it is evicted, its replacement is one more healthy pod.
            return max(budget.allowed, budget.healthy + 1 - budget.desired)
        return budget.allowed + self._recovering * self._drawn[budget]

    @cached_property
    def _drawn(self) -> Counter[Budget]:
        return Counter(b for move in self._in_flight for b in self.covering(move.pod.shape))

    def _spare(self, workload: Workload) -> int:
        wanted, away = self._health(workload)
        most = self._settings.max_unavailable
        if isinstance(most, str):
            most = wanted * int(most.removesuffix("%")) // 100
        return max(most, 1) - away

    @memo
    def _health(self, workload: Workload) -> tuple[int, int]:
        """How many replicas it should have, and how many of those are missing or unready."""
        shapes = self._members[workload]
        pods = [pod for shape in shapes for pod in self._snapshot.shapes[shape]]
        staying = [pod for pod in pods if pod.uid not in self._leaving]
        flying = sum(move.workload == workload for move in self._in_flight)
        wanted = self._declared_replicas(shapes)
        if wanted is None:
            wanted = sum(not (pod.state.finished or pod.state.terminating) for pod in staying)
        away = max(wanted - sum(pod.state.ready for pod in staying), flying)
        return wanted, away - self._recovering * flying

    def _declared_replicas(self, shapes: list[Shape]) -> int | None:
        """The top owner's figure or, under an owner of a kind that we do not read, the sum."""
        owners = self._snapshot.owners
        declared = {}
        for shape in shapes:
            for ref in reversed(self._snapshot.lineage(shape)):
                if (owner := owners.get(ref.uid)) and owner.replicas is not None:
                    declared[ref.uid] = owner.replicas
                    break
        return sum(declared.values()) if declared else None

    @cached_property
    def _members(self) -> Mapping[Workload, list[Shape]]:
        members = defaultdict(list)
        for shape, pods in self._snapshot.shapes.items():
            if shape.owners:
                members[self._snapshot.workload(pods[0])].append(shape)
        return members


def exhausted(budget: Budget) -> Objection:
    detail = f"PodDisruptionBudget {budget.name} allows no more disruptions"
    return Objection(Reason.BUDGET, detail, "loosen that budget, or wait for its pods to be Ready")


def replaces_first(snapshot: Snapshot, settings: Settings, pod: Pod) -> bool:
    """Whether the pod is the only replica of a Deployment, and is to serve until replaced."""
    if not (settings.replace_first and pod.state.ready):
        return False
    chain = [snapshot.owners.get(ref.uid) for ref in snapshot.lineage(pod.shape)[1:2]]
    return any(owner and owner.kind == "Deployment" and owner.replicas == 1 for owner in chain)


class Waves:
    """Sorts moves into waves, each of which fits every budget at once."""

    def __init__(self, budgets: Budgets) -> None:
        self._budgets = budgets
        self._latest: dict[Hashable, tuple[int, int]] = {}  # the last wave, and its count

    def assign(self, pod: Pod) -> int:
        drawn = [(k, n, *self._latest.get(k, (0, 0))) for k, n in self._budgets.allowances(pod)]
        wave = max((last + (count >= most) for _, most, last, count in drawn), default=0)
        for key, _, last, count in drawn:
            self._latest[key] = wave, (count if last == wave else 0) + 1
        return wave
