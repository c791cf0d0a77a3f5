"""A validated policy, in the form that the planner runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from descheduler.cluster.pods import Pod
from descheduler.cluster.selectors import EVERYTHING, Selector
from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.contract import Evictor, Strategy
from descheduler.plugins.evictor.args import DefaultEvictorArgs
from descheduler.scheduling.profiles import KNOWN_SCHEDULERS, Allocation, SchedulerProfile


@dataclass(frozen=True)
class Profile:
    name: str
    strategies: tuple[Strategy[Any], ...]  # in the order of the `enabled` lists
    # The evictors at each extension point. Unless disabled, DefaultEvictor is at the first three.
    filter: tuple[Evictor[Any], ...] = ()
    pre_eviction_filter: tuple[Evictor[Any], ...] = ()
    sort: tuple[Evictor[Any], ...] = ()
    pre_eviction_sort: tuple[Evictor[Any], ...] = ()

    @property
    def fit_args(self) -> DefaultEvictorArgs | None:
        """nodeFit is DefaultEvictor's, and applies while that is a preEvictionFilter."""
        found = (evictor.args for evictor in self.pre_eviction_filter)
        return next((args for args in found if isinstance(args, DefaultEvictorArgs)), None)


@dataclass(frozen=True)
class Limits:
    """The most evictions in one run; None is no limit."""

    total: int | None = None
    per_node: int | None = None
    per_namespace: int | None = None

    @property
    def any(self) -> bool:
        return self != Limits()


@dataclass(frozen=True)
class Settings:
    profiles: tuple[Profile, ...] = ()
    nodes: Selector = EVERYTHING
    limits: Limits = field(default_factory=Limits)
    schedulers: Mapping[str, SchedulerProfile] = field(default_factory=dict)  # by schedulerName
    max_unavailable: int | str = "10%"  # of a workload at a time; never less than one pod
    sampling_risk: float = 0  # the greatest chance that the scheduler's sample wastes a move
    grace_seconds: int | None = None
    steering: bool = False
    replace_first: bool = False
    plain_fallback: bool = False  # a pod that cannot be replaced first is evicted plainly
    directing: bool = False  # replacements can be sent to a chosen node

    @property
    def steps(self) -> list[tuple[Profile, Strategy[Any]]]:
        """In running order: every profile's deschedule strategies, and then the balance ones."""
        return [
            (profile, strategy)
            for phase in ("deschedule", "balance")
            for profile in self.profiles
            for strategy in profile.strategies
            if strategy.phase == phase
        ]

    def scheduler_of(self, pod: Pod) -> SchedulerProfile | None:
        name = pod.shape.spec.scheduler
        return self.schedulers.get(name) or KNOWN_SCHEDULERS.get(name)

    @property
    def usage_queries(self) -> frozenset[UsageQuery]:
        """What must be measured before planning."""
        scorings = (profile.scoring for profile in self.schedulers.values())
        wanted = {s.usage for s in scorings if not isinstance(s, Allocation)}
        strategies = (s for profile in self.profiles for s in profile.strategies)
        return frozenset(wanted | {s.usage_query for s in strategies if s.usage_query})
