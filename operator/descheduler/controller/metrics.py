"""Prometheus metrics: upstream's, under its names and labels, and our own."""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.registry import Collector

from descheduler.cluster.objects import Namespace
from descheduler.controller.attempts import EvictionAttempt, attempt_of
from descheduler.controller.gauges import policy_gauges
from descheduler.controller.run_record import RunEnded, RunRecord
from descheduler.controller.status import PolicyState
from descheduler.execution import events
from descheduler.execution.events import RunEvent
from descheduler.execution.methods.direct_pods import gated_pods
from descheduler.execution.ports import Clock
from descheduler.kube.cache import Cache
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
    def __init__(
        self,
        cache: Cache,
        clock: Clock,
        leading: Callable[[], bool],
        states: Callable[[], list[PolicyState]],
    ) -> None:
        self._cache, self._clock, self._leading, self._states = cache, clock, leading, states
        self._planning: dict[events.RunId, dict[Step, float]] = {}  # seconds, by run under way
        self._series: dict[MetricWrapperBase, set[tuple[tuple[str, str], ...]]] = defaultdict(set)
        self._cache.listen("namespaces", self._namespace_changed)
        registry = self.registry = CollectorRegistry()
        registry.register(self)  # first, so that a scrape prunes before it reads the others
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"descheduler_{name}", meaning, labels, registry=registry)

        where = ("strategy", "profile", "namespace", "node")
        self._evicted = counter("pods_evicted", "Eviction attempts, by result.", "result", *where)
        self._outcomes = counter(
            "outcomes",
            "Evictions, by how their replacements fared.",
            "policy",
            "strategy",
            "outcome",
        )
        self._runs = counter("runs", "Runs, by how they ended.", "policy", "result")
        self._directed = counter(
            "directed_moves",
            "Directed replacements, by whether they landed there.",
            "policy",
            "result",
        )
        self._emptied = counter("nodes_emptied", "Nodes left with no pod to move.", "policy")
        self._saving = counter("hourly_savings", "The hourly prices of emptied nodes.", "policy")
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

    def on_event(self, event: RunEvent, record: RunRecord) -> None:
        policy = event.run.policy.name
        if attempt := attempt_of(event):
            # Beside live policies, a dry one must not count as evicting.
            pretend = record.head.dry_run and event.run.policy.uid
            self._count(attempt._replace(result="dry-run") if pretend else attempt)
        match event:
            case events.Planned(plan=plan):
                spent = self._planning.setdefault(event.run, defaultdict(float))
                for report in plan.steps:
                    spent[report.step] += report.seconds
            case events.Settled(eviction=eviction):
                self._settled(policy, eviction)
            case events.CommandSettled(command=command) if command.empties and not event.failure:
                self._child(self._emptied, policy=policy).inc()
                self._child(self._saving, policy=policy).inc(command.hourly_saving)
            case RunEnded():
                self._ended(event, record)

    def _count(self, attempt: EvictionAttempt) -> None:
        self._child(
            self._evicted,
            result=attempt.result,
            strategy=attempt.step.strategy,
            profile=attempt.step.profile,
            namespace=attempt.namespace,
            node=attempt.node,
        ).inc()

    def _settled(self, policy: str, eviction: events.Eviction) -> None:
        labels = {"strategy": eviction.step.strategy, "outcome": eviction.outcome.value}
        self._child(self._outcomes, policy=policy, **labels).inc()
        if eviction.directed and eviction.made:
            result = "landed" if eviction.landed == eviction.predicted else "missed"
            self._child(self._directed, policy=policy, result=result).inc()

    def _ended(self, event: RunEnded, record: RunRecord) -> None:
        self._loop.observe(event.seconds)
        self._child(self._runs, policy=event.run.policy.name, result=event.result.value).inc()
        for step, spent in self._planning.pop(event.run, {}).items():
            self._child(self._strategy, strategy=step.strategy, profile=step.profile).observe(spent)
        # Once for each limit that was hit, not for each pod behind it, which could be thousands.
        hits = {}
        for refusal in record.refusals or ():
            if (reason := refusal.objection.reason) in _LIMITS:
                pod = refusal.pod
                scope = {Reason.NODE_LIMIT: pod.node, Reason.NAMESPACE_LIMIT: pod.namespace}
                hits[refusal.step, reason, scope.get(reason)] = pod
        for (step, reason, _), pod in hits.items():
            self._count(EvictionAttempt(pod.namespace, pod.name, pod.node, step, _LIMITS[reason]))
        self._prune(self._states())

    def collect(self) -> Iterator[Metric]:
        states = self._states()
        self._prune(states)
        yield GaugeMetricFamily("descheduler_leader", "1 on the leader.", self._leading())
        yield GaugeMetricFamily(
            "descheduler_cache_age_seconds",
            "The time since the most silent watch was last heard from.",
            self._cache.age,
        )
        if self._cache.fresh:
            gated = len(gated_pods(self._cache.snapshot()))
            yield GaugeMetricFamily("descheduler_gated_pods", "Pods that directing holds.", gated)
        yield from policy_gauges(states, self._cache.problem, self._clock.now())

    def _child(self, family: F, **labels: str) -> F:
        labels = {label: printable(value) for label, value in labels.items()}
        self._series[family].add(tuple(labels.items()))
        return family.labels(**labels)

    def _prune(self, states: list[PolicyState]) -> None:
        """Drops each series that names a policy, profile or node that is gone."""
        policies = (state.revision.policy for state in states)
        profiles = {printable(each.name) for p in policies if p for each in p.settings.profiles}
        exists: dict[str, Callable[[str], object]] = {
            "policy": {state.id.name for state in states}.__contains__,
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
