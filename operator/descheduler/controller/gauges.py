"""Each policy's state as Prometheus gauges, which are worked out at every scrape."""

from collections import Counter
from collections.abc import Iterable, Iterator

from prometheus_client.core import GaugeMetricFamily

from descheduler.controller.conditions import ConditionType, true_condition
from descheduler.controller.status import PolicyState

# The meaning of each, and its label besides `policy`.
_GAUGES = {
    "policy_ready": ("1 while the policy's Ready condition is true.",),
    "next_run_timestamp_seconds": ("When the policy's next run is due.",),
    "last_success_timestamp_seconds": ("When a run of it last completed.",),
    "backoffs": ("Workloads that the policy leaves alone at present.",),
    "awaiting_approval": ("Evictions in the plan that awaits approval.",),
    "held": ("1 while the policy's moves are held for this reason.", "reason"),
    "refusals": ("Selected pods that stayed in the last run.", "reason"),
    "goal_unmet": ("What the last run left of a strategy's goal, such as nodes.", "strategy"),
}


def policy_gauges(
    states: Iterable[PolicyState], cache_error: str, now: float
) -> Iterable[GaugeMetricFamily]:
    families = {
        name: GaugeMetricFamily(f"descheduler_{name}", meaning, labels=["policy", *labels])
        for name, (meaning, *labels) in _GAUGES.items()
    }
    for state in states:
        for name, labels, value in _samples(state, cache_error, now):
            families[name].add_metric([state.id.name, *labels], value)
    return families.values()


def _samples(
    state: PolicyState, cache_error: str, now: float
) -> Iterator[tuple[str, list[str], float]]:
    yield "policy_ready", [], true_condition(state, cache_error, now).type == ConditionType.READY
    yield "backoffs", [], sum(backoff.until > now for backoff in state.brake.backoffs.values())
    yield "awaiting_approval", [], state.waiting.evictions if state.waiting else 0
    yield "held", ["Paused"], bool(state.pause(now))
    yield "held", ["ReplacementMissing"], bool(state.brake.missing)
    yield "held", ["Incident"], bool(state.brake.incident)
    if due := state.next_time(now):
        yield "next_run_timestamp_seconds", [], due
    if state.last_success:
        yield "last_success_timestamp_seconds", [], state.last_success
    if run := state.last_run:
        for group in run.refusals:
            yield "refusals", [group.reason], group.count
        unmet: Counter[str] = Counter()
        for result in run.strategies:
            unmet[result.strategy] += result.unmet or 0
        for strategy, figure in unmet.items():
            yield "goal_unmet", [strategy], figure
