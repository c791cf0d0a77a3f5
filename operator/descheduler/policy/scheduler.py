"""The part of a policy that says how the cluster's schedulers score nodes."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from descheduler.plugins.args import Mistake, Model, Name, one_of
from descheduler.plugins.strategies.load_args import LoadRiskScore, ResourceName, TargetLoadScore
from descheduler.scheduling.profiles import (
    DEFAULT_SCHEDULER,
    KNOWN_SCHEDULERS,
    Allocation,
    SchedulerProfile,
    Scoring,
)
from descheduler.scheduling.releases import parse_version

ScoringName = Literal[
    "LeastAllocated",
    "MostAllocated",
    "RequestedToCapacityRatio",
    "TargetLoadPacking",
    "LoadVariationRiskBalancing",
]
_BY_REQUESTS = ("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")
_ONLY_FOR = {
    "resources": _BY_REQUESTS,
    "shape": ("RequestedToCapacityRatio",),
    "target_load_packing": ("TargetLoadPacking",),
    "load_variation_risk_balancing": ("LoadVariationRiskBalancing",),
}


# Each score plugin, and the scorings that have it. The rest are in every profile.
_SCORE_PLUGINS: dict[str, tuple[str, ...] | None] = {
    "TaintToleration": None,
    "NodeAffinity": None,
    "PodTopologySpread": None,
    "InterPodAffinity": None,
    "ImageLocality": None,
    "NodeResourcesFit": _BY_REQUESTS,
    "NodeResourcesBalancedAllocation": _BY_REQUESTS,
    "TargetLoadPacking": ("TargetLoadPacking",),
    "LoadVariationRiskBalancing": ("LoadVariationRiskBalancing",),
}


def _version(text: str) -> str:
    if not parse_version(text):
        raise Mistake("it is not a version of Kubernetes", 'write it like "1.34"')
    return text


class WeightedResource(Model):
    name: ResourceName = Field(description="A resource, such as cpu.")
    weight: int = Field(1, ge=1, le=100, description="Its share in the score.")


class ShapePoint(Model):
    utilization: int = Field(ge=0, le=100, description="Percent of allocatable that is requested.")
    score: int = Field(ge=0, le=10, description="The score at that utilization.")


class Scheduler(Model):
    scheduler_name: Name | None = Field(
        None, description=f"The name that pods give it; {DEFAULT_SCHEDULER} unless set."
    )
    scoring: ScoringName | None = Field(
        None, description="How it scores load; LeastAllocated unless it is known to differ."
    )
    resources: list[WeightedResource] = Field(
        [], description="For the scorings by requests, what counts; cpu and memory unless set."
    )
    shape: list[ShapePoint] = Field(
        [], description="For RequestedToCapacityRatio, the curve, by rising utilization."
    )
    target_load_packing: TargetLoadScore | None = Field(
        None, description="For TargetLoadPacking, its arguments."
    )
    load_variation_risk_balancing: LoadRiskScore | None = Field(
        None, description="For LoadVariationRiskBalancing, its arguments."
    )
    percentage_of_nodes_to_score: int | None = Field(
        None, ge=0, le=100, description="As in the scheduler's own configuration; 0 is adaptive."
    )
    weights: dict[str, Annotated[int, Field(ge=0, le=100)]] = Field(
        {},
        description="The score plugins whose weight is not the default, such as NodeResourcesFit. "
        "A weight of 0 stands for a plugin that is disabled.",
    )
    version: Annotated[str, Field(max_length=64), AfterValidator(_version)] | None = Field(
        None, description='Its version of Kubernetes, such as "1.34"; the API server\'s unless set.'
    )

    @model_validator(mode="after")
    def _weights_name_its_plugins(self) -> Self:
        scoring = self.scoring or "LeastAllocated"
        plugins = [name for name, only in _SCORE_PLUGINS.items() if not only or scoring in only]
        for name in self.weights:
            if name not in plugins:
                problem = f"a scheduler with {scoring} has no score plugin {name}"
                raise Mistake(problem, one_of(name, plugins), "weights", name)
        return self

    @model_validator(mode="after")
    def _settings_suit_scoring(self) -> Self:
        for field, scorings in _ONLY_FOR.items():
            if getattr(self, field) and self.scoring not in scorings:
                key, fix = to_camel(field), f"set scoring to {' or '.join(scorings)}"
                raise Mistake(f"{key} has no effect with this scoring", fix, key)
        steps = [point.utilization for point in self.shape]
        if self.scoring == "RequestedToCapacityRatio" and not steps:
            raise Mistake(f"{self.scoring} needs a shape", "copy the scheduler's", "scoring")
        if steps != sorted(set(steps)):
            raise Mistake("utilization does not rise from point to point", "sort them", "shape")
        return self

    @property
    def name(self) -> str:
        return self.scheduler_name or DEFAULT_SCHEDULER

    def _scoring(self) -> Scoring:
        match self.scoring:
            case None:
                return KNOWN_SCHEDULERS.get(self.name, SchedulerProfile()).scoring
            case "TargetLoadPacking":
                return (self.target_load_packing or TargetLoadScore()).scoring
            case "LoadVariationRiskBalancing":
                return (self.load_variation_risk_balancing or LoadRiskScore()).scoring
        weights = tuple((resource.name, resource.weight) for resource in self.resources)
        shape = tuple((point.utilization, point.score) for point in self.shape)
        return Allocation(self.scoring, weights or Allocation().resources, shape)

    def profile(self) -> SchedulerProfile:
        return SchedulerProfile(
            self._scoring(),
            self.percentage_of_nodes_to_score or 0,
            tuple(self.weights.items()),
            parse_version(self.version or ""),
        )


class Schedulers(Scheduler):
    others: list[Scheduler] = Field(
        [], max_length=20, description="Further schedulers, each with its own schedulerName."
    )

    @property
    def described(self) -> list[Scheduler]:
        named = self.scheduler_name or self.scoring or self.weights or self.version
        said = named or self.percentage_of_nodes_to_score is not None
        return [self, *self.others] if said else self.others

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [scheduler.name for scheduler in self.described]
        for index, other in enumerate(self.others):
            if names.count(other.name) > 1:
                fix = "give each its own schedulerName"
                raise Mistake(f"{other.name} is described twice", fix, "others", index)
        return self
