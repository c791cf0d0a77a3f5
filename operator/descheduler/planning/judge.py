"""Judges single moves for one strategy of one profile, in a plan and in the re-check alike."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from descheduler.cluster.pods import Pod
from descheduler.cluster.usage import UsageQuery
from descheduler.cluster.workloads import Workloads
from descheduler.planning.admission import Admission
from descheduler.planning.placement import Placement
from descheduler.planning.plan import Move, Progress
from descheduler.planning.settings import Profile, Settings
from descheduler.planning.terms import Terms
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.goals import Goal
from descheduler.plugins.reasons import Objection
from descheduler.plugins.transaction import Landing
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.nodes import NodeSet
from descheduler.scheduling.profiles import Allocation, Check, LoadRisk, Scoring
from descheduler.scheduling.scheduler import Scheduler


@dataclass(frozen=True)
class Basis:
    """What all the steps of one plan, or one re-check, judge by."""

    scheduler: Scheduler
    workloads: Workloads
    progress: Progress
    admission: Admission
    placement: Placement
    available: Mask
    cancelled: Callable[[], bool] = bool

    def context(self, settings: Settings, profile: Profile, strategy: Strategy[Any]) -> Context:
        """`settings` can be another policy's, whose goals a move must not undo."""
        nodes, args = self.scheduler.sim.nodes, profile.fit_args
        filters = [evictor.filter for evictor in profile.filter]
        filters += [evictor.pre_eviction_filter for evictor in profile.pre_eviction_filter]
        return Context(
            self.scheduler,
            strategy,
            nodes.ready & nodes.selected(settings.nodes),
            self.available,
            self.admission.budgets.covering,
            filters,
            self.workloads,
            moving=not strategy.restarts,
            recovering={move.pod.key for move in self.progress.in_flight},
            every_node=not settings.nodes.requirements,
            own_pod=self.progress.own_pod,
            checks=args.node_fit.checks if args else frozenset(),
            steering=settings.steering and not settings.directing,
            directing=settings.directing,
            cancelled=self.cancelled,
        )

    def evicted_by(self, step: int) -> Counter[str]:
        """How many pods one step has evicted from each node in this run."""
        nodes = Counter(m.pod.node for m in self.progress.evicted if m.step.index == step)
        return nodes + Counter(node for index, node, _ in self.progress.earlier if index == step)


class Judge:
    def __init__(self, basis: Basis, profile: Profile, context: Context) -> None:
        self._basis, self._profile, self._context = basis, profile, context
        self._sim = context.sim

    def terms(self, goal: Goal | None, checks: frozenset[Check] | None, to: int | None) -> Terms:
        args, nodes, strategy = self._profile.fit_args, self._sim.nodes, self._context.strategy
        destinations = nodes.ready
        if args and args.node_fit.checks:
            destinations = destinations & nodes.selected(args.node_selector.selector)
        return Terms(
            goal,
            destinations,
            self._context.checks if checks is None else checks,
            "nodeFit" if checks is None else strategy.checks_setting,
            bool(args and args.node_fit.elsewhere),
            strategy.presumes,
            to,
        )

    def landing(self, pod: Pod, terms: Terms) -> Landing | Objection:
        """The pod must already be terminating in the simulation."""
        basis = self._basis
        landing = basis.placement.judge(self._context, pod, terms)
        if isinstance(landing, Landing) and not landing.overlaps:
            # A budget may have let it through only because it was to be replaced first.
            return basis.admission.budgets.objection(pod, overlaps=False) or landing
        return landing

    def with_landing(self, move: Move, landing: Landing) -> Move:
        """The move, with all that follows from where its replacement lands."""
        pod, nodes, context = move.pod, self._sim.nodes, self._context
        presumed = self._basis.placement.presumption(pod, context.strategy.presumes)
        return replace(
            move,
            landing="" if landing.assumed else nodes.names[landing.node],
            winners=() if landing.assumed else NodeSet(nodes, landing.winners),
            acceptable=NodeSet(nodes, landing.acceptable if move.goal else nodes.every),
            certainty=landing.certainty,
            directed=landing.directed,
            downtime=not landing.overlaps and context.workloads.is_last_replica(pod),
            presumed=_scoring_name(presumed) if presumed else "",
            replace_first=landing.overlaps,
            load=self._load(pod),
        )

    def _load(self, pod: Pod) -> Mapping[UsageQuery, Mapping[str, float]]:
        slot, home = self._sim.pods.slot[pod], self._context.home(pod)
        loads: dict[UsageQuery, dict[str, float]] = {}
        for query, usage in self._sim.usage.items():
            for resource in usage.nodes.get(pod.node, ()):
                load = self._context.scheduler.measured(query, resource)
                share = load.sizes[slot] / max(load.capacity[home], 1)
                loads.setdefault(query, {})[resource] = float(share)
        return loads


def _scoring_name(scoring: Scoring) -> str:
    if isinstance(scoring, Allocation):
        return scoring.type
    return "LoadVariationRiskBalancing" if isinstance(scoring, LoadRisk) else "TargetLoadPacking"
