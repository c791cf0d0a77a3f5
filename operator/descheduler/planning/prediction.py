"""Judges the node that the scheduler would pick by itself, at one moment."""

from dataclasses import dataclass, replace

import numpy as np

from descheduler.cluster.pods import Demand, Pod
from descheduler.planning import misses
from descheduler.planning.terms import Terms
from descheduler.plugins.context import Context
from descheduler.plugins.reasons import Objection, Reason
from descheduler.plugins.transaction import Landing
from descheduler.scheduling.arrays import NOWHERE, Mask
from descheduler.scheduling.filters import Fit
from descheduler.scheduling.profiles import EVERY_CHECK, Check, SchedulerProfile
from descheduler.scheduling.scheduler import Choice, Scheduler

# The model of the sample gives nearly every node some chance, so "no harm" cannot mean none.
_NEGLIGIBLE_RISK = 0.05


@dataclass(frozen=True)
class Case:
    """One replacement that is to be placed."""

    context: Context
    pod: Pod
    terms: Terms
    home: int
    demand: Demand
    acceptable: Mask
    profile: SchedulerProfile
    any_node: bool  # the goal asks only that it leaves
    tied: bool  # it can only return to its node
    overlaps: bool


class Prediction:
    def __init__(self, scheduler: Scheduler, sampling_risk: float) -> None:
        self._scheduler, self._sampling_risk = scheduler, sampling_risk

    def judge(self, case: Case, fit: Fit) -> Landing | Objection:
        feasible, checks = fit.feasible(), case.terms.checks
        if case.tied:
            feasible &= self._scheduler.sim.nodes.mask([case.home])
        verdict = self._assess(case, feasible, fit)
        if isinstance(verdict, Landing):
            return verdict
        if checks != EVERY_CHECK and (assumed := self._assume(case, fit, checks)):
            return assumed
        if verdict.reason is Reason.NO_ROOM and verdict.remedy != misses.OWN_NODE_REMEDY:
            failed = dict.fromkeys(check for (check, _), _ in fit.failures().most_common())
            for check in failed:
                if check in checks and self._assume(case, fit, checks - {check}):
                    return replace(verdict, remedy=misses.waiver_remedy(case.terms, check))
        return verdict

    def _assume(self, case: Case, fit: Fit, checks: frozenset[Check]) -> Landing | None:
        """The landing if every check that is switched off passes, on the other nodes."""
        feasible, relaxed = fit.feasible(), fit.feasible(checks)
        if case.terms.goal:
            relaxed[case.home] = feasible[case.home]
        if not feasible.any():
            # It will be Pending, which is how an autoscaler is asked for the room that it needs.
            relaxed &= case.acceptable
            if not relaxed.any() and not checks and case.any_node:
                return replace(self._landing(case, NOWHERE, relaxed), assumed=True)
        if not (relaxed & case.acceptable).any():
            return None
        verdict = self._assess(case, relaxed, fit)
        return replace(verdict, assumed=True) if isinstance(verdict, Landing) else None

    def _assess(self, case: Case, feasible: Mask, fit: Fit) -> Landing | Objection:
        terms, home = case.terms, case.home
        others = np.count_nonzero(feasible & terms.destinations)
        if terms.goal or terms.elsewhere:
            others -= bool(feasible[home] and terms.destinations[home])
        if not others:
            return misses.no_room(fit, home, terms)
        choice = self._scheduler.choose(case.pod, case.demand, feasible, case.profile)
        wrong = choice.winners & ~case.acceptable
        if not (terms.goal and wrong.any()):
            return self._landing(case, choice.best, choice.winners)
        # Only the scheduler's sample is ever gambled on: the best node of all must serve the goal.
        risk = choice.sampling_risk(wrong)
        nodes = self._scheduler.sim.nodes
        objection = misses.in_vain(nodes, home, choice, wrong, terms, sampled=risk is not None)
        if risk is None or self._may_harm(case, choice, wrong):
            return objection
        if risk > self._sampling_risk or not self._sampling_risk:
            return replace(objection, remedy=misses.sampling_remedy(risk))
        return replace(self._landing(case, choice.best, choice.winners), certainty=1 - risk)

    def _may_harm(self, case: Case, choice: Choice, wrong: Mask) -> bool:
        assert case.terms.goal
        harmless = case.terms.goal.harmless(case.context, case.pod)
        harmful = wrong & ~case.terms.destinations
        if harmless is not None:
            harmful |= wrong & ~harmless
        harmful[case.home] = False
        return bool(harmful.any()) and (choice.sampling_risk(harmful) or 0) > _NEGLIGIBLE_RISK

    def _landing(self, case: Case, node: int, winners: Mask) -> Landing:
        return Landing(node, case.demand, winners, case.acceptable, overlaps=case.overlaps)
