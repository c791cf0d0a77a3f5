"""Upstream's three strategies for age, failure and restarts, each a spelling of PodStatusPhase."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from descheduler.cluster.pods import Shape
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.args import Count, Mistake, Name, OwnerKind, ScopedArgs
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy
from descheduler.plugins.proposal import Proposals
from descheduler.plugins.strategies.pod_status import (
    ExitCode,
    PodStatusPhase,
    PodStatusPhaseArgs,
    StatusArgs,
)
from descheduler.plugins.strategies.states import KnownStatus

# An old pod should not go on its first moment in a bad state.
_SETTLING_SECONDS = 300


class OldArgs(ScopedArgs):
    def translated(self) -> PodStatusPhaseArgs:
        raise NotImplementedError

    def _with(self, **renamed: object) -> PodStatusPhaseArgs:
        """The arguments that kept their names, and those given."""
        same = self.model_dump(by_alias=True, include=set(PodStatusPhaseArgs.model_fields))
        return PodStatusPhaseArgs.model_validate(same | renamed)


class PodLifeTimeArgs(OldArgs, StatusArgs):
    max_pod_life_time_seconds: Count | None = Field(None, description="The pod is older than this.")
    states: list[KnownStatus] = Field(
        [], description="One of these is the pod's phase, its reason or a container's reason."
    )

    @model_validator(mode="after")
    def _has_criterion(self) -> Self:
        listed = self.states or self.conditions or self.exit_codes
        if self.max_pod_life_time_seconds is None and not listed:
            fix = "set maxPodLifeTimeSeconds, states, conditions or exitCodes"
            raise Mistake("with no criterion it would evict every pod", fix)
        return self

    def translated(self) -> PodStatusPhaseArgs:
        age = self.max_pod_life_time_seconds
        settling = min(age, _SETTLING_SECONDS) if age and (self.states or self.exit_codes) else 0
        return self._with(maxLifetimeSeconds=age, minStateSeconds=settling)


class RemoveFailedPodsArgs(OldArgs):
    min_pod_lifetime_seconds: Count = Field(3600, description="The pod is at least this old.")
    reasons: list[Name] = Field(
        [], description="One of these is the pod's reason or a container's reason."
    )
    exit_codes: list[ExitCode] = Field(
        [], description="A container is terminated with one of these codes."
    )
    including_init_containers: bool = Field(False, description="Look at init containers too.")
    exclude_owner_kinds: list[OwnerKind] = Field(
        [], description="No pods with an owner, or top owner, of one of these kinds."
    )

    def translated(self) -> PodStatusPhaseArgs:
        age = self.min_pod_lifetime_seconds
        return self._with(
            podStatuses=["Failed"],
            states=self.reasons,
            maxLifetimeSeconds=age - 1 if age else None,
            ownerKinds={"exclude": self.exclude_owner_kinds},
        )


class TooManyRestartsArgs(OldArgs):
    pod_restart_threshold: int = Field(
        ge=1, lt=2**31, description="The pod's containers have restarted at least this often."
    )
    including_init_containers: bool = Field(False, description="Count init containers too.")
    states: list[Literal["Running", "CrashLoopBackOff"]] = Field(
        [], description="One of these is the pod's phase or a container's waiting reason."
    )

    def translated(self) -> PodStatusPhaseArgs:
        return self._with(maxRestarts=self.pod_restart_threshold - 1)


A = TypeVar("A", bound=OldArgs)


class Translation(Strategy[A]):
    phase = "deschedule"
    restarts = True

    @cached_property
    def _equivalent(self) -> PodStatusPhase:
        return PodStatusPhase(self.args.translated())

    def propose(self, context: Context) -> Proposals:
        return self._equivalent.propose(context)

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        return self._equivalent.covers(snapshot, shape)

    def notices(self) -> list[str]:
        words = "; ".join(_in_words(self._shown_args()))
        return [f"{self.name} runs as PodStatusPhase, with {words}"]

    def _shown_args(self) -> dict[str, Any]:
        return self._equivalent.args.model_dump(by_alias=True, exclude_defaults=True)


def _in_words(args: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in args.items():
        if isinstance(value, dict):
            yield from _in_words(value, f"{prefix}{key}.")
        elif isinstance(value, list) and isinstance(value[0], dict):
            for index, entry in enumerate(value):
                yield from _in_words(entry, f"{prefix}{key}[{index}].")
        else:
            values = value if isinstance(value, list) else [value]
            yield f"{prefix}{key}: {', '.join(map(str, values))}"


class PodLifeTime(Translation[PodLifeTimeArgs]):
    """Evicts pods by age and state. Every criterion that is given must hold."""

    Args = PodLifeTimeArgs


class RemoveFailedPods(Translation[RemoveFailedPodsArgs]):
    """Removes pods in phase Failed."""

    Args = RemoveFailedPodsArgs

    def _shown_args(self) -> dict[str, Any]:
        """The second that parts "at least" from "older than" would only puzzle a reader."""
        age = self.args.min_pod_lifetime_seconds
        return super()._shown_args() | ({"maxLifetimeSeconds": age} if age else {})


class RemovePodsHavingTooManyRestarts(Translation[TooManyRestartsArgs]):
    """Evicts live pods that have restarted too often, the last time within a day."""

    Args = TooManyRestartsArgs
