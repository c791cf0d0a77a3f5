"""States the cluster as a problem for the optimiser, and takes the answer to the simulation."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from descheduler.cluster.objects import HOSTNAME
from descheduler.cluster.pods import Pod, Shape, Spec
from descheduler.cluster.snapshot import Workload
from descheduler.optimizer.problem import ALONE, PINNED, Problem
from descheduler.plugins.context import Context
from descheduler.plugins.goals import Goal
from descheduler.plugins.reasons import Objection
from descheduler.plugins.strategies.utilization import Limit
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import NOWHERE, Floats, Ints, Mask
from descheduler.scheduling.simulation import Simulation

ROUNDS = 3  # the optimiser is asked again where the simulation refuses some of its moves
HELPERS = 200  # the most nodes whose pods are listed only so that they can make way for others
# What a move costs if it takes nothing down, takes a last replica, or takes a database's primary.
DOWNTIME_LAST = (1, 10, 100)
_MANY_REPLICAS = 50  # so many are not listed merely to keep them from all sharing one node


class Vacancy(NamedTuple):
    """Something that needs a node and has none: a Pending pod, or room to be kept free."""

    requests: Mapping[str, int]
    nodes: Mask
    pod: Pod | None = None


class Statement:
    """The problem's pods are `pods`, then replicas that only count as company, then vacancies."""

    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        barred: Callable[[Pod], Mask] | None = None,
    ) -> None:
        """`barred` gives the nodes that the strategy keeps a pod off."""
        self._context, self._transaction, self._barred = context, transaction, barred
        self.pods: list[Pod] = []
        self._rules: list[int] = []
        self._rows = {(~context.sim.nodes.every).tobytes(): PINNED}
        self._known: dict[Hashable, int] = {}

    def add(self, pods: Iterable[Pod]) -> bool:
        """Lists the pods if every one of them may move and has somewhere to go."""
        rules, pods = [], list(pods)
        for pod in pods:
            rules.append(self._rule(pod))
            if rules[-1] == PINNED:
                return False
        self.pods += pods
        self._rules += rules
        return True

    def add_movable(self, nodes: Iterable[int], but: Iterable[Pod] = ()) -> None:
        context, listed = self._context, {*self.pods, *but}
        for node in nodes:
            for pod in context.candidates(context.sim.residents(node)):
                if pod not in listed:
                    self.add([pod])

    def _rule(self, pod: Pod) -> int:
        context, sim = self._context, self._context.sim
        context.check_cancelled()
        if not context.available[sim.pods.slot[pod]] or self._transaction.objection(pod):
            return PINNED
        spec, home = pod.shape.spec, context.home(pod)
        keys = [key for key in _topology_keys(spec) if key != HOSTNAME]
        domains = [sim.nodes.domains(key).of for key in keys]
        picky = spec.preferred_nodes or spec.preferred_pods or spec.spread
        place = home if picky or sim.nodes.records[home].taints else NOWHERE
        barred = self._barred(pod) if self._barred else ~sim.nodes.every
        kind = pod.shape, place, bool(barred.any()), *(int(each[home]) for each in domains)
        if kind not in self._known:
            self._known[kind] = self._row(self._destinations(pod, home, domains, barred))
        return self._known[kind]

    def _destinations(self, pod: Pod, home: int, domains: list[Ints], barred: Mask) -> Mask:
        nodes, spec = self._context.sim.nodes, pod.shape.spec
        mask = self._transaction.directable(pod) & ~barred
        # Within its own zone a move changes no count, so no other move can make it wrong.
        for each in domains:
            if (near := mask & (each[:-1] == each[home])).any():
                mask = near
        # Its replicas share the row, and they may go to its node.
        if mask.any() and not _keeps_apart(pod.shape):
            usable = nodes.tolerable(spec.tolerations)[home] and not nodes.cordoned[home]
            mask[home] = usable and nodes.allowed(spec.node_rules)[home] and not barred[home]
        return mask

    def _row(self, mask: Mask) -> int:
        return self._rows.setdefault(mask.tobytes(), len(self._rows))

    def problem(
        self,
        limits: Sequence[Limit] = (),
        vacancies: Sequence[Vacancy] = (),
        closed: Mask | None = None,
        disruption_costs: Sequence[float] = DOWNTIME_LAST,
    ) -> Problem:
        """No pod goes to a node that is `closed`."""
        sim = self._context.sim
        company, groups, most_together = self._groups(vacancies)
        slots = np.array([sim.pods.slot[pod] for pod in (*self.pods, *company)], np.int64)
        rows = list(_resources(sim, self.pods, slots, limits, vacancies))
        allocatable, limit, load, sizes = map(np.array, zip(*rows, strict=True))
        rules = self._rules + [PINNED] * len(company) + [self._row(v.nodes) for v in vacancies]
        allowed = np.array([np.frombuffer(row, bool) for row in self._rows])
        if closed is not None:
            allowed[:, closed] = False
        idle = np.zeros(len(company) + len(vacancies))
        return Problem(
            allocatable,
            limit,
            load,
            sizes,
            np.append(sim.live_at[slots], np.full(len(vacancies), NOWHERE)),
            np.append(self._costs(disruption_costs), idle),
            allowed,
            np.array(rules, np.int64),
            groups,
            most_together,
            self._transaction.moves_left(),
            self._context.check_cancelled,
        )

    def _costs(self, disruption_costs: Sequence[float]) -> Floats:
        """Downtime weighs most. Then a pod costs more the later the evictors would take it."""
        levels = np.array([self._context.disruption(pod) for pod in self.pods], np.int64)
        ranks, costs = np.array(self._transaction.ranks(self.pods)), np.ones(len(levels))
        for level in np.unique(levels).tolist():
            places = np.unique(ranks[levels == level], return_inverse=True)[1]
            costs[levels == level] = disruption_costs[level] * (
                1 + 2 * places / max(places.max(), 1)
            )
        costs /= costs.min(initial=np.inf)
        return costs

    def _groups(self, vacancies: Sequence[Vacancy]) -> tuple[list[Pod], Ints, Ints]:
        """No node gets two replicas that ask to be apart, nor all the replicas of any workload."""
        context, sim = self._context, self._context.sim
        waiting = [vacancy.pod for vacancy in vacancies]
        listed: dict[Workload, list[Pod]] = defaultdict(list)
        for pod in filter(None, (*self.pods, *waiting)):
            listed[context.snapshot.workload(pod)].append(pod)
        company, group_of, most = list[Pod](), dict[Pod | None, int](), list[int]()
        for workload, pods in listed.items():
            members = context.workloads.members(workload)
            others = [p for p in set(members).difference(pods) if _is_live(sim, p)]
            apart, count = _keeps_apart(pods[0].shape), len(pods) + len(others)
            if count > 1 and (apart or (pods[0].node and count < _MANY_REPLICAS)):
                company += sorted(others, key=lambda pod: pod.key)
                group_of |= dict.fromkeys((*pods, *others), len(most))
                most.append(1 if apart else count - 1)
        groups = [group_of.get(pod, ALONE) for pod in (*self.pods, *company, *waiting)]
        return company, np.array(groups, np.int64), np.array(most, np.int64)


def send(
    context: Context, transaction: Transaction, pod: Pod, why: str, goal: Goal, node: int
) -> bool:
    """Directs a pod to the optimiser's node or, if that is refused, to any that serves the goal."""
    start = transaction.savepoint()
    if not isinstance(transaction.move(pod, why, goal, to=node), Objection):
        return True
    transaction.roll_back(start)
    return not isinstance(transaction.move(pod, why, goal), Objection)


def roomiest(context: Context, among: Mask) -> list[int]:
    """The nodes whose pods are likeliest to be able to make way."""
    sim = context.sim
    free = [1 - sim.requested(r) / sim.nodes.allocatable(r).clip(1) for r in ("cpu", "memory")]
    order = np.argsort(-np.min(free, axis=0), kind="stable")
    return list(order[among[order]][:HELPERS].tolist())


def _resources(
    sim: Simulation,
    pods: list[Pod],
    slots: Ints,
    limits: Sequence[Limit],
    vacancies: Sequence[Vacancy],
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """For each resource: the nodes' allocatable, limit and load, and the pods' sizes."""
    shapes: set[Shape] = {pod.shape for pod in pods}
    asked = [*(shape.spec.demand.requests for shape in shapes), *(v.requests for v in vacancies)]
    requested = {limit.resource: limit.most for limit in limits if not limit.measured}
    for resource in sorted({"pods", *requested}.union(*asked)):
        load = sim.load(resource)
        # Terminating pods, and Pending ones that are about to arrive, take room but are no load.
        room = (sim.nodes.allocatable(resource) - sim.requested(resource) + load).astype(float)
        wanted = [
            v.requests.get(resource, int(resource == "pods" and bool(v.pod))) for v in vacancies
        ]
        sizes = np.append(sim.requests(resource)[slots], wanted).astype(float)
        yield room, np.minimum(room, requested.get(resource, np.inf)), load.astype(float), sizes
    for limit in limits:
        if limit.measured:
            sizes = np.append(limit.sizes[slots], np.zeros(len(vacancies)))
            yield np.full(len(sim.nodes), np.inf), limit.most, limit.load, sizes


def _is_live(sim: Simulation, pod: Pod) -> bool:
    return bool(sim.live_at[sim.pods.slot[pod]] != NOWHERE)


def _topology_keys(spec: Spec) -> list[str]:
    terms = (*spec.affinity, *spec.anti_affinity, *(term for _, term in spec.preferred_pods))
    return [term.topology_key for term in terms] + [each.topology_key for each in spec.spread]


def _keeps_apart(shape: Shape) -> bool:
    """Whether its replicas are likely to be barred from sharing a node."""
    spec = shape.spec
    terms = (*spec.anti_affinity, *(term for weight, term in spec.preferred_pods if weight < 0))
    opposed = any(term.selector.matches(shape.labels) for term in terms)
    by_host = any(each.topology_key == HOSTNAME for each in spec.spread)
    return bool(opposed or by_host or spec.host_ports)
