"""Moves running pods so that Pending ones fit. Every moved pod has a place: none is preempted."""

import numpy as np
from pydantic import Field

from descheduler.cluster.pods import Pod, Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.optimizer.problem import Chain
from descheduler.plugins.args import Duration
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Proposal, Take
from descheduler.plugins.reasons import Objection
from descheduler.plugins.strategies.load_args import LoadArgs
from descheduler.plugins.strategies.load_goals import RoomFor
from descheduler.plugins.strategies.statement import HELPERS, ROUNDS, Statement, Vacancy, send
from descheduler.plugins.transaction import Transaction
from descheduler.scheduling.arrays import NOWHERE, Mask
from descheduler.scheduling.nodes import NodeSet
from descheduler.scheduling.profiles import EVERY_CHECK, KNOWN_SCHEDULERS, Check
from descheduler.text import listed, plural, span

_BUT_ROOM = EVERY_CHECK - {Check.RESOURCES}
_HOSTS_A_POD = 3  # how many more nodes are looked into for each further pod of a size


class MakeRoomArgs(LoadArgs):
    wait_for: Duration = Field(
        Duration("2m"),
        description="How long a pod is left Pending first, so that an autoscaler can add a node "
        "or the scheduler can preempt.",
    )


class MakeRoomForPendingPods(Strategy[MakeRoomArgs]):
    """Moves the fewest running pods so that unschedulable ones fit, highest priority first."""

    Args = MakeRoomArgs
    phase = "balance"

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        return self.args.evictable_namespaces.admits(shape.namespace)

    def plan(self, context: Context, transaction: Transaction) -> None:
        stuck = _unschedulable(context)
        due = [pod for pod in stuck if self._wait(context, pod) <= 0]
        if not due:
            context.idle = "no Pending pod lacks room"
            if stuck:
                wait = span(min(self._wait(context, pod) for pod in stuck) + 1)
                context.idle = (
                    f"an autoscaler has {wait} more to act for {plural(len(stuck), 'Pending pod')}"
                )
            return
        context.idle = "no move makes room for a Pending pod"
        nodes = context.nodes & context.sim.nodes.selected(self.args.node_selector.selector)
        job = _Job(context, transaction, nodes, due)
        more = job.run()
        if left := len(job.waiting()):
            verb = "fits" if left == 1 else "fit"
            context.unmet = left
            context.shortfall = f"{left} of {plural(len(due), 'Pending pod')} still {verb} no node"
            if more and not context.directing:
                context.shortfall += f"; directing would place {more} more"

    def _wait(self, context: Context, pod: Pod) -> float:
        """The seconds that are left. Nothing is awaited for pods that came with a new cluster."""
        wait = self.args.wait_for.seconds
        begun = context.once(min, (node.created for node in context.sim.nodes.records))
        if pod.created - begun < wait and "wait_for" not in self.args.model_fields_set:
            return 0
        return pod.created + wait - context.snapshot.time


def _unschedulable(context: Context) -> list[Pod]:
    """The simulation has placed those that fit, and those for which the scheduler is preempting."""
    sim = context.sim
    pods = sim.pods.at(np.flatnonzero((sim.pods.home == NOWHERE) & (sim.held_at == NOWHERE)))
    stuck = [pod for pod in pods if pod.live and not pod.node and _lacks_only_a_node(pod)]
    return sorted(stuck, key=lambda pod: (pod.created, pod.key)) if len(sim.nodes) else []


def _lacks_only_a_node(pod: Pod) -> bool:
    """Room does not help a pod that waits for a gate, a device, its gang or an absent scheduler."""
    spec = pod.shape.spec
    if spec.gates or spec.resource_claims or spec.gang:
        return False
    turned_down = any(condition.reason == "Unschedulable" for condition in pod.state.conditions)
    return turned_down or spec.scheduler in KNOWN_SCHEDULERS


def _possible_hosts(context: Context, pod: Pod) -> Mask:
    """The nodes that would take a Pending pod if they had no other pods' requests."""
    nodes, demand = context.sim.nodes, pod.shape.spec.demand
    mask = context.scheduler.filters.fit(pod, demand).feasible(_BUT_ROOM) & nodes.ready
    for resource, amount in demand.requests.items():
        mask &= nodes.allocatable(resource) >= amount
    return mask


class _Job:
    def __init__(
        self, context: Context, transaction: Transaction, nodes: Mask, pods: list[Pod]
    ) -> None:
        self._context, self._transaction, self._sim = context, transaction, context.sim
        self._nodes, self._pods = nodes, pods

    def waiting(self) -> list[Pod]:
        sim = self._sim
        return [pod for pod in self._pods if sim.held_at[sim.pods.slot[pod]] == NOWHERE]

    def run(self) -> int:
        """Returns how many more pods the optimiser would place than the simulation lets it."""
        refused = np.zeros_like(self._nodes)
        for _ in range(ROUNDS):
            pods, chains = self._solve(refused)
            failed = [chain.node for chain in chains if not self._carry_out(pods, chain, chains)]
            refused[failed] = True
            if not failed:
                break
        if not (refused.any() and self.waiting()):
            return 0
        # The best moves for the pods that are left are tried once more, to say why they fail.
        pods, chains = self._solve(np.zeros_like(refused))
        unmade = [chain for chain in chains if not self._carry_out(pods, chain, chains, True)]
        return sum(not pods[each.pod].node for chain in unmade for each in chain.transfers)

    def _solve(self, refused: Mask) -> tuple[dict[int, Pod], list[Chain]]:
        from descheduler.optimizer.admitting import admit

        context, hosts = self._context, dict[Shape, Mask]()
        for pod in self.waiting():
            if pod.shape not in hosts:
                hosts[pod.shape] = _possible_hosts(context, pod) & self._nodes & ~refused
        waiting = [pod for pod in self.waiting() if hosts[pod.shape].any()]
        statement = Statement(context, self._transaction)
        statement.add_movable(self._likeliest(waiting, hosts))
        if not statement.pods:
            return {}, []
        vacancies = [Vacancy(p.shape.spec.demand.requests, hosts[p.shape], p) for p in waiting]
        problem = statement.problem(vacancies=vacancies)
        indexed = dict(enumerate(waiting, len(problem.home) - len(waiting)))
        priorities = {index: pod.shape.spec.priority or 0 for index, pod in indexed.items()}
        return dict(enumerate(statement.pods)) | indexed, admit(problem, priorities)

    def _likeliest(self, waiting: list[Pod], hosts: dict[Shape, Mask]) -> list[int]:
        """The nodes that lack the least for each size of pod. Only their pods are looked at."""
        sim, chosen = self._sim, ~self._sim.nodes.every
        kinds = {(p.shape.spec, hosts[p.shape].tobytes()): p for p in waiting}
        for pod in kinds.values():
            requests = pod.shape.spec.demand.requests
            lacks = [
                1 - (sim.nodes.allocatable(r) - sim.requested(r)) / amount
                for r, amount in {"pods": 1, **requests}.items()
                if amount
            ]
            order = np.argsort(np.max(lacks, axis=0), kind="stable")
            chosen[order[hosts[pod.shape][order]][: HELPERS + _HOSTS_A_POD * len(waiting)]] = True
        return list(np.flatnonzero(chosen).tolist())

    def _carry_out(
        self, pods: dict[int, Pod], chain: Chain, chains: list[Chain], explain: bool = False
    ) -> bool:
        context, transaction, nodes = self._context, self._transaction, self._sim.nodes
        start = transaction.savepoint()
        served = {pods[index]: node for index, node, _ in chain.transfers if not pods[index].node}
        moves = {pods[index]: node for index, node, _ in chain.transfers if pods[index].node}
        hosts = nodes.mask(list(served.values()))
        names, host = listed(map(str, served)), nodes.names[chain.node]
        why = f"{names} cannot be scheduled, and would fit on {host}"
        waiting = tuple(pod.key for pod in served)

        def goal(avoid: Mask) -> RoomFor:
            miss = "that node's room is kept for a Pending pod"
            return RoomFor(miss=miss, waiting=waiting, avoid=NodeSet(nodes, avoid))

        if context.directing:
            made = all(
                send(context, transaction, pod, why, goal(hosts & ~nodes.mask([node])), node)
                for pod, node in moves.items()
            )
        else:
            steer = nodes.mask([each.node for each in chains]) | hosts
            proposal = Proposal(list(moves), why, goal(hosts), Take.ALL, ranked=True, steer=steer)
            made = not moves or transaction.offer(proposal)
        refusals = (transaction.reserve(pod, node) for pod, node in served.items())
        if made and not any(isinstance(refusal, Objection) for refusal in refusals):
            transaction.commit(start, goal(hosts))
            return True
        transaction.roll_back(start, keep_refusals=explain)
        return False
