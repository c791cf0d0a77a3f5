"""One strategy for age, status and restarts."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from descheduler.plugins.args import Count, Mistake, Model, Name, OwnerKinds, ScopedArgs
from descheduler.plugins.contract import Strategy

ExitCode = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class ConditionFilter(Model):
    type: str = Field("", description="The condition's type, such as Ready.")
    status: str = Field("", description='Its status: "True", "False" or "Unknown".')
    reason: str = Field("", description="Its reason.")
    min_time_since_last_transition_seconds: Count | None = Field(
        None, description="It last changed at least this long ago."
    )

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        timed = self.min_time_since_last_transition_seconds is not None
        if not (self.type or self.status or self.reason or timed):
            raise Mistake("an empty entry would match every pod", "set type, status or reason")
        return self


class StatusArgs(ScopedArgs):
    """What PodStatusPhase has in common with PodLifeTime."""

    exit_codes: list[ExitCode] = Field(
        [], description="A container is terminated with one of these codes."
    )
    conditions: list[ConditionFilter] = Field(
        [], description="A condition of the pod equals every field given in one of these entries."
    )
    owner_kinds: OwnerKinds = Field(
        default_factory=OwnerKinds,
        description="Kinds of the pod's owner, or of its top owner such as Deployment or CronJob.",
    )
    including_init_containers: bool = Field(False, description="Look at init containers too.")
    including_ephemeral_containers: bool = Field(
        False, description="Look at the states of ephemeral containers too."
    )


class PodStatusPhaseArgs(StatusArgs):
    max_lifetime_seconds: Count | None = Field(None, description="The pod is older than this.")
    pod_statuses: list[Name] = Field(
        [], description="One of these is the pod's phase, its reason or the STATUS kubectl prints."
    )
    container_statuses: list[Name] = Field(
        [], description="A container is waiting or terminated for one of these reasons."
    )
    states: list[Name] = Field(
        [], description="One of these is the pod's phase, its reason or a container's reason."
    )
    max_restarts: Count | None = Field(
        None, description="The containers of a live pod have restarted more often than this in all."
    )
    restarted_within_seconds: Count = Field(
        86400, description="For maxRestarts, the last restart is this recent. 0 means at any time."
    )
    min_state_seconds: Count = Field(
        0, description="The pod has been in the matching state for at least this long."
    )

    @model_validator(mode="after")
    def _has_criterion(self) -> Self:
        states = self.pod_statuses or self.container_statuses or self.states
        counted = self.max_lifetime_seconds is not None or self.max_restarts is not None
        if not (states or counted or self.exit_codes or self.conditions):
            raise Mistake(
                "with no criterion it would evict every pod",
                "set maxLifetimeSeconds, podStatuses, containerStatuses, states, maxRestarts, "
                "exitCodes or conditions",
            )
        return self


class PodStatusPhase(Strategy[PodStatusPhaseArgs]):
    """Evicts pods by age, status and restarts. Every criterion that is given must hold."""

    Args = PodStatusPhaseArgs
    phase = "deschedule"
