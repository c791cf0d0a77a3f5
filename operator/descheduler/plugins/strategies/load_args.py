"""Arguments shared by the strategies that go by load, and by the schedulers that score on it."""

import math
import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from descheduler.cluster import quantities
from descheduler.cluster.usage import METRIC, Source, UsageQuery
from descheduler.plugins.args import (
    KEY_PATTERN,
    Count,
    Mistake,
    Model,
    Namespaces,
    Percent,
    SelectorText,
    parsed_by,
    suggest,
)
from descheduler.scheduling.profiles import LoadRisk, TargetLoad

_MEASURED = ("cpu", "memory", "pods")
_STANDARD = (*_MEASURED, "ephemeral-storage", METRIC)


def _resource(name: str) -> str:
    # A misspelt resource reads as 0% on every node, which would make every node look idle.
    extended = "/" in name or name.startswith(("hugepages-", "attachable-volumes-"))
    if name in _STANDARD or (extended and re.fullmatch(KEY_PATTERN, name)):
        return name
    usual = "use cpu, memory, pods, ephemeral-storage, hugepages-2Mi or a name like nvidia.com/gpu"
    raise Mistake(f"{name!r} is not a resource that a node has", suggest(name, _STANDARD) or usual)


ResourceName = Annotated[str, AfterValidator(_resource)]
Thresholds = Annotated[dict[ResourceName, Percent], Field(min_length=1)]
Query = Annotated[str, Field(min_length=1, max_length=8192)]


class PrometheusQuery(Model):
    query: Query = Field(description="PromQL giving one series a node, with values from 0 to 1.")

    def queries(self, resource: str) -> tuple[tuple[str, str], ...]:
        return ((resource, self.query),)


class MetricsUtilization(Model):
    source: Source | None = Field(
        None, description="Where measurements come from. metricsProviders says how to reach it."
    )
    prometheus: PrometheusQuery | None = Field(None, description="For source Prometheus.")
    metrics_server: bool = Field(False, description="Deprecated: use source KubernetesMetrics.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._exclusive("source", "metrics_server")
        if self.prometheus and self.source != "Prometheus":
            fix = "set source: Prometheus, or remove the block"
            raise Mistake("prometheus is set but is not the source", fix, "prometheus")
        if self.source == "Prometheus" and not self.prometheus:
            raise Mistake("source Prometheus needs a query", "set prometheus.query", "source")
        return self

    def query(self, resource: str) -> UsageQuery:
        """`resource` names what a Prometheus query measures."""
        queries = self.prometheus.queries(resource) if self.prometheus else ()
        return UsageQuery(self.source or "KubernetesMetrics", queries)


class EvictableNamespaces(Namespaces):
    include: list[str] = Field([], description="Not supported here; it must be empty.")

    @model_validator(mode="after")
    def _exclude_only(self) -> Self:
        if self.include:
            raise Mistake("evictableNamespaces has no include", "use exclude", "include")
        return self


class LoadArgs(Model):
    evictable_namespaces: EvictableNamespaces = Field(
        default_factory=EvictableNamespaces,
        description="Pods of excluded namespaces count as load but are never evicted.",
    )
    node_selector: SelectorText = Field(
        SelectorText(""),
        description="Of the policy's nodes, only those with these labels are judged and lose pods.",
    )


class UtilizationArgs(LoadArgs):
    thresholds: Thresholds = Field(
        description="Percent of allocatable, by resource. A node at or under all is under-used."
    )
    number_of_nodes: Count = Field(
        0, description="Act only when more nodes than this are under-used."
    )
    metrics_utilization: MetricsUtilization = Field(
        default_factory=MetricsUtilization,
        description="Go by measured usage instead of requests. With Prometheus, the only "
        f"resource in the thresholds is {METRIC}.",
    )

    @property
    def usage_query(self) -> UsageQuery | None:
        metrics = self.metrics_utilization
        return metrics.query(METRIC) if metrics.source or metrics.metrics_server else None

    @model_validator(mode="after")
    def _source_measures_resources(self) -> Self:
        source = self.usage_query.source if self.usage_query else None
        measured = (METRIC,) if source == "Prometheus" else _MEASURED
        for name in self.thresholds:
            if source and name not in measured:
                fix = f"it gives {', '.join(measured)}"
                raise Mistake(f"{source} does not measure {name}", fix, "thresholds", name)
            if not source and name == METRIC:
                fix = "set metricsUtilization.source: Prometheus"
                raise Mistake(f"{METRIC} needs a Prometheus query", fix, "thresholds", name)
        return self


def _millicores(value: object) -> int:
    try:
        millicores = quantities.parse(str(value), "cpu")
    except ValueError:
        millicores = -1
    if not 0 <= millicores <= 10**9 or str(value).startswith("-"):
        raise Mistake(f"{value!r} is not an amount of cpu", "write it like 500m or 2")
    return millicores


def _multiplier(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 < number <= 1000:
        raise Mistake(f"{value!r} is not a number above 0 and up to 1000", 'write it like "1.5"')
    return number


class DefaultRequests(Model):
    cpu: Annotated[int, parsed_by(_millicores, str | float)] = Field(
        "1000m", validate_default=True, description="A quantity, such as 500m."
    )


class TargetLoadScore(Model):
    """The arguments of Trimaran's TargetLoadPacking score."""

    target_utilization: int = Field(
        40, ge=1, le=100, description="The cpu load, in percent, up to which nodes are filled."
    )
    default_requests: DefaultRequests = Field(
        default_factory=DefaultRequests,
        description="The predicted load of a container with no cpu request or limit.",
    )
    default_requests_multiplier: Annotated[float, parsed_by(_multiplier, str | float)] = Field(
        "1.5",
        validate_default=True,
        description="A container with no cpu limit is predicted to use its request times this.",
    )
    metrics_utilization: MetricsUtilization = Field(
        default_factory=MetricsUtilization,
        description="Where cpu load is measured; KubernetesMetrics unless set.",
    )

    @property
    def usage_query(self) -> UsageQuery:
        return self.metrics_utilization.query("cpu")

    @property
    def scoring(self) -> TargetLoad:
        return TargetLoad(
            self.usage_query,
            self.target_utilization,
            self.default_requests.cpu,
            self.default_requests_multiplier,
        )


class RiskQueries(PrometheusQuery):
    memory_query: Query | None = Field(None, description="Like query, which is cpu, for memory.")

    def queries(self, resource: str) -> tuple[tuple[str, str], ...]:
        memory = (("memory", self.memory_query),) if self.memory_query else ()
        return super().queries(resource) + memory


class RiskMetrics(MetricsUtilization):
    prometheus: RiskQueries | None = Field(None, description="For source Prometheus.")


class LoadRiskScore(Model):
    """The arguments of Trimaran's LoadVariationRiskBalancing score."""

    safe_variance_margin: float = Field(
        1, ge=0, description="How many times the variation of load is added to its mean."
    )
    safe_variance_sensitivity: float = Field(
        1, ge=0, description="The root taken of the standard deviation; above 1 magnifies it."
    )
    metrics_utilization: RiskMetrics = Field(
        default_factory=RiskMetrics,
        description="Where cpu and memory load are measured; KubernetesMetrics unless set.",
    )

    @property
    def usage_query(self) -> UsageQuery:
        return self.metrics_utilization.query("cpu")

    @property
    def scoring(self) -> LoadRisk:
        return LoadRisk(self.usage_query, self.safe_variance_margin, self.safe_variance_sensitivity)
