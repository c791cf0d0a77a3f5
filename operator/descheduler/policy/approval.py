"""Which of a plan's evictions wait for a person's consent."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from descheduler.planning.plan import Command
from descheduler.plugins.args import Count, Duration, Mistake, Model
from descheduler.policy.timing import at_least_a_second


class ApprovalWhen(Model):
    evictions_above: Count | None = Field(
        None, description="A plan that would take a run above this many evictions waits whole."
    )
    downtime: bool = Field(
        False, description="Moves that leave a workload with no available replica wait."
    )


class Approval(Model):
    approval: Literal["Automatic", "Manual"] = Field(
        "Automatic",
        description="With Manual, a run plans and then waits until its DeschedulerRun is approved.",
    )
    approval_when: ApprovalWhen = Field(
        default_factory=ApprovalWhen,
        description="If set, only these evictions wait for approval, and the others go ahead.",
    )
    approval_expires_after: Duration = Field(
        Duration("24h"), description="How long after it was made a plan can still be carried out."
    )

    @field_validator("approval_when")
    @classmethod
    def _narrows_manual(cls, when: ApprovalWhen, info: ValidationInfo) -> ApprovalWhen:
        if info.data.get("approval") == "Automatic" and when != ApprovalWhen():
            raise Mistake("nothing waits while approval is Automatic", "add approval: Manual")
        return when

    _leaves_time = field_validator("approval_expires_after")(at_least_a_second)


def needing_approval(spec: Approval, commands: Sequence[Command], earlier: int) -> list[Command]:
    """A command waits whole. `earlier` is how many pods the run has evicted before this plan."""
    if spec.approval == "Automatic":
        return []
    when = spec.approval_when
    evictions = earlier + sum(len(command.moves) for command in commands)
    too_many = when.evictions_above is not None and evictions > when.evictions_above
    if too_many or when == ApprovalWhen():
        return list(commands)
    return [c for c in commands if when.downtime and any(move.downtime for move in c.moves)]
