"""How a scheduler is configured, and which of its filters a policy wants checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from descheduler.cluster.usage import UsageQuery
from descheduler.scheduling.releases import NEWEST, OLDEST, Version, version_text

DEFAULT_SCHEDULER = "default-scheduler"


class Check(StrEnum):
    SELECTOR = "nodeSelector"
    AFFINITY = "affinity"
    TAINTS = "tolerateTaints"
    RESOURCES = "requests"
    SCHEDULABLE = "schedulable"
    POD_AFFINITY = "podAffinity"
    SPREAD = "topologySpread"
    PORTS = "hostPorts"
    VOLUMES = "volumes"
    RESOURCE_CLAIMS = "resourceClaims"


EVERY_CHECK = frozenset(Check)


@dataclass(frozen=True)
class Allocation:
    """The scoring strategy of the NodeResourcesFit plugin."""

    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[tuple[str, int], ...] = (("cpu", 1), ("memory", 1))  # name and weight
    shape: tuple[tuple[int, int], ...] = ()  # utilization from 0 to 100, and score from 0 to 10


@dataclass(frozen=True)
class TargetLoad:
    """Trimaran's TargetLoadPacking. It replaces both scores that go by requests."""

    usage: UsageQuery
    target: int = 40
    default_millicores: int = 1000
    multiplier: float = 1.5


@dataclass(frozen=True)
class LoadRisk:
    """Trimaran's LoadVariationRiskBalancing. It replaces both scores that go by requests."""

    usage: UsageQuery
    margin: float = 1.0
    sensitivity: float = 1.0


Scoring = Allocation | TargetLoad | LoadRisk


@dataclass(frozen=True)
class SchedulerProfile:
    scoring: Scoring = Allocation()
    percentage_of_nodes_to_score: int = 0  # 0 is the scheduler's adaptive default
    weights: tuple[tuple[str, int], ...] = ()  # of the score plugins that differ; 0 is off
    version: Version | None = None  # where it is not the API server's


KNOWN_SCHEDULERS: Mapping[str, SchedulerProfile] = {
    DEFAULT_SCHEDULER: SchedulerProfile(),
    "gke.io/optimize-utilization-scheduler": SchedulerProfile(Allocation("MostAllocated")),
}


def version_notice(server: Version | None, schedulers: Mapping[str, SchedulerProfile]) -> str:
    """Says so if the default scheduler is of a version that is not modelled; "" otherwise."""
    version = schedulers.get(DEFAULT_SCHEDULER, SchedulerProfile()).version or server
    if version is None or OLDEST <= version <= NEWEST:
        return ""
    age, nearest = ("newer", NEWEST) if version > NEWEST else ("older", OLDEST)
    return (
        f"Kubernetes {version_text(version)} is {age} than the schedulers that are modelled, "
        f"so landings are predicted as for {version_text(nearest)}"
    )
