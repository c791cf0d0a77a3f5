"""Measured load, as the usage sources hand it to planning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from descheduler.cluster.pods import Key, Resources

METRIC = "MetricResource"  # upstream's name for whatever a single Prometheus query measures

Source = Literal["KubernetesMetrics", "Prometheus", "LoadWatcher"]


@dataclass(frozen=True)
class UsageQuery:
    """What a strategy wants measured. The policy's metricsProviders say how to reach the source."""

    source: Source
    queries: tuple[tuple[str, str], ...] = ()  # Prometheus only: a resource and its PromQL


@dataclass(frozen=True)
class Reading:
    """One resource of one node over the window, in fractions of the node's allocatable."""

    mean: float
    deviation: float
    low: float  # the node has been at least this busy all along, which no spike can raise
    latest: float


@dataclass(frozen=True)
class Usage:
    nodes: Mapping[str, Mapping[str, Reading]] = field(default_factory=dict)
    pods: Mapping[Key, Resources] = field(default_factory=dict)  # where the source measures pods
    left_out: Mapping[str, str] = field(default_factory=dict)  # nodes with no usable data, and why
    problem: str = ""  # why the source as a whole gave nothing
    notice: str = ""  # a caveat about readings that are usable
