"""Carries out a Proposal in a transaction: each of its pods, one of them, or all or none."""

from typing import TYPE_CHECKING

from descheduler.cluster.pods import Pod
from descheduler.optimizer.orders import Trial, best_order
from descheduler.plugins.proposal import Proposal, Take
from descheduler.plugins.reasons import Objection, Reason

if TYPE_CHECKING:
    from descheduler.planning.transaction import StepTransaction

_PREDICTIONS = 600  # the most that the search for a better order may cost


def offer(transaction: "StepTransaction", proposal: Proposal) -> bool:
    if not proposal.pods:
        return False
    context = transaction.context
    context.moving, slot = proposal.goal is not None, context.sim.pods.slot
    pods = [pod for pod in proposal.pods if context.available[slot[pod]]]
    if proposal.take is Take.ALL:
        return bool(pods) and _take_all(transaction, proposal, pods)
    # A pod that was refused is not tried again, or n pods would cost n * n predictions.
    pods = transaction.in_order([p for p in pods if p not in transaction.refusals], proposal.ranked)
    if proposal.take is Take.ONE:
        return any(_take(transaction, proposal, pod) for pod in pods)
    transaction.wanted.update(pods)
    return _take_most(transaction, proposal, pods)


def _take(transaction: "StepTransaction", proposal: Proposal, pod: Pod) -> bool:
    if proposal.still and not proposal.still(pod):
        return False
    why = proposal.reason(pod)
    if proposal.futile:
        transaction.refuse(pod, why, transaction.context.objection(pod) or proposal.futile)
        return False
    goal = proposal.goal_of(pod)
    verdict = transaction.move(pod, why, goal, steer=proposal.steer, checks=proposal.checks)
    return not isinstance(verdict, Objection)


def _take_most(transaction: "StepTransaction", proposal: Proposal, pods: list[Pod]) -> bool:
    """In the order given, unless another finds room for more of them.

    The scheduler spreads small pods over the gaps that large or choosy ones needed. Smallest first
    suits room for only some.
    """
    start = transaction.savepoint()

    def attempt(order: list[Pod]) -> Trial[Pod]:
        taken = sum(_take(transaction, proposal, pod) for pod in order)
        refusals = filter(None, map(transaction.refusals.get, order))
        roomless = {r.pod for r in refusals if r.objection.reason is Reason.NO_ROOM}
        order_matters = taken and proposal.goal and proposal.still is None
        return Trial((-taken,), roomless if order_matters else (), len(order))

    by_size = sorted(pods, key=lambda pod: pod.shape.spec.demand.scored)
    best = best_order(
        pods, attempt, lambda: transaction.roll_back(start), _PREDICTIONS, [by_size, by_size[::-1]]
    )
    return bool(best.score[0])


def _take_all(transaction: "StepTransaction", proposal: Proposal, pods: list[Pod]) -> bool:
    start = transaction.savepoint()
    # Protections are cheap to ask, and spare the predictions for a group that cannot go.
    doomed = [pod for pod in proposal.pods if _cannot_go(transaction, pod)][:1]
    order = doomed or transaction.in_order(pods, proposal.ranked)
    held = next((pod for pod in order if not _take(transaction, proposal, pod)), None)
    if held is None:
        transaction.commit(start, proposal.goal_of(pods[0]))
        return True
    transaction.roll_back(start, keep_refusals=True)
    if refusal := transaction.refusals.get(held):
        detail = f"it must go together with {held}, which stays: {refusal.objection.detail}"
        incomplete = Objection(Reason.GROUP_INCOMPLETE, detail, refusal.objection.remedy)
        for pod in pods:
            if pod is not held:
                transaction.refuse(pod, proposal.reason(pod), incomplete)
    return False


def _cannot_go(transaction: "StepTransaction", pod: Pod) -> bool:
    context = transaction.context
    slot = context.sim.pods.slot[pod]
    has_left = not pod.node or context.sim.live_at[slot] != context.home(pod)
    return not has_left and (not context.available[slot] or bool(transaction.objection(pod)))
