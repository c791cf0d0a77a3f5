"""Prometheus metrics: upstream's, under its names and labels, and our own."""

import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.registry import Collector

from descheduler.cluster.objects import Namespace
from descheduler.cluster.pods import Pod
from descheduler.controller.conditions import Health, judge
from descheduler.controller.engine import Engine
from descheduler.controller.state import PolicyState
from descheduler.execution.report import Eviction, Report
from descheduler.planning.plan import Step
from descheduler.plugins.reasons import Reason
from descheduler.text import printable

_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500)
_LIMITS = {
    Reason.TOTAL_LIMIT: "maximum number of evicted pods per a descheduling cycle reached",
    Reason.NODE_LIMIT: "maximum number of evicted pods per node reached",
    Reason.NAMESPACE_LIMIT: "maximum number of evicted pods per namespace reached",
}
F = TypeVar("F", bound=MetricWrapperBase)


class Metrics(Collector):
    def __init__(self, engine: Engine, states: Callable[[], list[PolicyState]]) -> None:
        self._engine, self._cache, self._states = engine, engine.cache, states
        self._series: dict[MetricWrapperBase, set[tuple[tuple[str, str], ...]]] = defaultdict(set)
        self._cache.listen("namespaces", self._namespace_changed)
        registry = self.registry = CollectorRegistry()
        registry.register(self)  # first, so that a scrape prunes before it reads the others
        ProcessCollector(registry=registry)
        self._evicted = Counter(
            "descheduler_pods_evicted",
            "Eviction attempts, by result.",
            ["result", "strategy", "profile", "namespace", "node"],
            registry=registry,
        )
        self._outcomes = Counter(
            "descheduler_outcomes",
            "Evictions, by how their replacements fared.",
            ["policy", "strategy", "outcome"],
            registry=registry,
        )
        self._runs = Counter(
            "descheduler_runs", "Runs, by how they ended.", ["policy", "result"], registry=registry
        )
        self._loop = Histogram(
            "descheduler_loop_duration_seconds",
            "The length of a run, waiting for replacements included.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self._strategy = Histogram(
            "descheduler_strategy_duration_seconds",
            "The time that a strategy spent planning in one run.",
            ["strategy", "profile"],
            buckets=_BUCKETS[:-2],
            registry=registry,
        )
        release = version("descheduler-operator")
        Gauge(
            "descheduler_build_info",
            "Always 1.",
            ["AppVersion", "DeschedulerVersion", "PythonVersion"],
            registry=registry,
        ).labels(release, release, platform.python_version()).set(1)

    def requested(self, pod: Pod, step: Step, result: str) -> None:
        labels = {"strategy": step.strategy, "profile": step.profile, "result": result}
        self._child(self._evicted, **labels, namespace=pod.namespace, node=pod.node).inc()

    def settled(self, policy: str, eviction: Eviction) -> None:
        labels = {"strategy": eviction.move.step.strategy, "outcome": eviction.outcome.value}
        self._child(self._outcomes, policy=policy, **labels).inc()

    def finished(self, policy: str, ending: str, report: Report, seconds: float) -> None:
        self._loop.observe(seconds)
        self._child(self._runs, policy=policy, result=str(ending)).inc()
        for step, spent in report.durations.items():
            self._child(self._strategy, strategy=step.strategy, profile=step.profile).observe(spent)
        # Once for each limit that was hit, not for each pod behind it, which could be thousands.
        hits = {}
        for refusal in report.refusals:
            if (reason := refusal.objection.reason) in _LIMITS:
                pod = refusal.pod
                scope = {Reason.NODE_LIMIT: pod.node, Reason.NAMESPACE_LIMIT: pod.namespace}
                hits[refusal.step, reason, scope.get(reason)] = pod
        for (step, reason, _), pod in hits.items():
            self.requested(pod, step, _LIMITS[reason])
        self._prune(self._states())

    def collect(self) -> Iterator[Metric]:
        states, now = self._states(), time.time()
        self._prune(states)
        yield GaugeMetricFamily("descheduler_leader", "1 on the leader.", self._engine.leading())
        yield GaugeMetricFamily(
            "descheduler_cache_age_seconds",
            "The time since the most silent watch was last heard from.",
            self._cache.age,
        )
        ready = _gauge("policy_ready", "1 while the policy's Ready condition is true.")
        due = _gauge("next_run_timestamp_seconds", "When the policy's next run is due.")
        success = _gauge("last_success_timestamp_seconds", "When a run of it last completed.")
        backoffs = _gauge("backoffs", "Workloads that the policy leaves alone at present.")
        refusals = _gauge("refusals", "Selected pods that stayed in the last run.", "reason")
        for state in states:
            name, last = state.name, state.last_run
            ready.add_metric(
                [name], judge(state, self._engine.obstacle, now).health == Health.READY
            )
            backoffs.add_metric([name], sum(b.until > now for b in state.history.backoffs.values()))
            if at := state.next_time(now):
                due.add_metric([name], at)
            if state.last_success:
                success.add_metric([name], state.last_success)
            for group in last.refusals if last else ():
                refusals.add_metric([name, group.reason], group.count)
        yield from (ready, due, success, backoffs, refusals)

    def _child(self, family: F, **labels: str) -> F:
        labels = {label: printable(value) for label, value in labels.items()}
        self._series[family].add(tuple(labels.items()))
        return family.labels(**labels)

    def _prune(self, states: list[PolicyState]) -> None:
        """Drops each series that names a policy, profile or node that is gone."""
        policies = (state.revision.policy for state in states)
        profiles = {printable(each.name) for p in policies if p for each in p.settings.profiles}
        exists: dict[str, Callable[[str], object]] = {
            "policy": {state.name for state in states}.__contains__,
            "profile": profiles.__contains__,
            "node": lambda name: not name or self._cache.node(name),
        }
        self._drop(lambda label, value: label in exists and not exists[label](value))

    def _namespace_changed(self, old: Namespace | None, new: Namespace | None) -> None:
        if old and new is None:
            gone = ("namespace", old.name)
            self._drop(lambda *label: label == gone)

    def _drop(self, stale: Callable[[str, str], bool]) -> None:
        for family, series in self._series.items():
            for labels in list(series):
                if any(stale(*label) for label in labels):
                    series.remove(labels)
                    family.remove_by_labels(dict(labels))


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"descheduler_{name}", meaning, labels=["policy", *labels])
