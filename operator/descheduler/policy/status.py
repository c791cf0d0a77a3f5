"""The status of a DeschedulerPolicy.

This is a stored format: the next leader, perhaps of another release, reads its totals, back-offs
and last run from here. So fields are only ever added, unknown ones are ignored, and the words for
reasons and outcomes are plain strings, not enumerations that a new word would break.
"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import ConfigDict, Field

from descheduler.plugins.args import Model

PLANNED, DROPPED = "Planned", "Dropped"  # the outcomes of a pod that has not been evicted
UNKNOWN = "Unknown"  # it was in flight when its leader went, and no journal tells of it
BAD_OUTCOMES = ("Bounced", "Stranded", "NotReady")
OUTCOMES = ("Improved", *BAD_OUTCOMES, "InFlight", "Removed", "Kept", UNKNOWN, PLANNED, DROPPED)


def moment(seconds: float) -> datetime:
    """A time as it is stored: in UTC, to the second."""
    return datetime.fromtimestamp(int(seconds), UTC)


def stamp(seconds: float) -> str:
    return f"{moment(seconds):%Y-%m-%dT%H:%M:%SZ}"


class RunResult(StrEnum):
    """The words that this release writes in a run's `result`."""

    RUNNING = "Running"
    COMPLETED = "Completed"
    STOPPED = "Stopped"  # on purpose: an edit, a window that closed, a pause
    INTERRUPTED = "Interrupted"  # by a shutdown, or by losing the Lease or the API server
    FAILED = "Failed"
    AWAITING_APPROVAL = "AwaitingApproval"
    SUPERSEDED = "Superseded"
    EXPIRED = "Expired"


class Stored(Model):
    model_config = ConfigDict(
        extra="ignore", strict=False, validate_by_name=True, serialize_by_alias=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Condition(Stored):
    """One aspect of the policy's state, in the standard form."""

    type: str = Field(description="Ready, Reconciling or Stalled.")
    status: str = Field(description="True, False or Unknown.")
    reason: str = Field(description="The cause, as one CamelCase word.")
    message: str = Field("", description="The cause, and what to do about it.")
    last_transition_time: datetime = Field(description="When `status` last changed.")
    observed_generation: int | None = Field(None, description="The generation that was judged.")


class Eviction(Stored):
    """A pod that was evicted, or is planned to be."""

    namespace: str = Field(description="The pod's namespace.")
    pod: str = Field(description="The pod's name.")
    uid: str | None = Field(None, description="The pod's UID.")
    workload: str | None = Field(None, description="Its top owner, as NAMESPACE/KIND/NAME.")
    time: datetime | None = Field(None, description="When it was evicted.")
    node: str = Field("", description="The node that it left.")
    strategy: str = Field(description="The strategy that selected it.")
    why: str = Field("", description="Why the strategy selected it.")
    predicted_node: str | None = Field(
        None, description="Where its replacement was likeliest to land."
    )
    directed: bool | None = Field(None, description="True if its replacement is sent there.")
    downtime: bool | None = Field(
        None, description="True if its workload has no available replica meanwhile."
    )
    replacement: str | None = Field(None, description="The name of the pod that replaced it.")
    actual_node: str | None = Field(None, description="Where its replacement landed.")
    outcome: str | None = Field(
        None,
        description="Improved, Bounced, Stranded or NotReady; InFlight while the replacement is "
        "awaited, Removed where none was due, and Kept if the pod stayed. Planned until it is "
        "evicted, Dropped if it never was, and Unknown if the operator lost track of it.",
    )
    message: str | None = Field(None, description="What went wrong, and the likely cause.")


class RefusedPod(Stored):
    """A pod that a strategy selected and that stayed."""

    namespace: str = Field(description="The pod's namespace.")
    pod: str = Field(description="The pod's name.")
    strategy: str = Field(description="The strategy that selected it.")
    message: str = Field(description="What stood in the way.")
    remedy: str | None = Field(None, description="The setting that would change the answer.")


class Refusals(Stored):
    """The pods that stayed for one reason."""

    reason: str = Field(description="Why they stayed, such as NoNodeFits or DisruptionBudget.")
    count: int = Field(description="How many stayed for this reason.")
    examples: list[RefusedPod] = Field([], description="The first few of them.")


class StrategyResult(Stored):
    """What one strategy of one profile did."""

    profile: str = Field(description="The profile's name.")
    strategy: str = Field(description="The strategy's name.")
    evicted: int = Field(0, description="Pods that it evicted, or in a dry run would have.")
    refused: int = Field(0, description="Pods that it selected and that stayed.")
    message: str | None = Field(None, description="Why it selected nothing, or was stopped.")
    shortfall: str | None = Field(None, description="What is left of its goal.")
    unmet: int | None = Field(None, description="The figure in `shortfall`.")
    error: str | None = Field(None, description="The error that its plugin raised.")


class Run(Stored):
    """One run of the policy. The counts are complete; the lists are cut to a bounded size."""

    name: str | None = Field(None, description="Its DeschedulerRun, if it has one.")
    start_time: datetime = Field(description="When the run began.")
    generation: int = Field(0, description="The generation of the spec that it ran.")
    completion_time: datetime | None = Field(None, description="When it ended, if it has.")
    trigger: str = Field(
        "", description="What started it: Schedule, Edit, Request, NodeChange or Approval."
    )
    result: str = Field(
        "",
        description="Running, Completed, Stopped, Interrupted or Failed. A DeschedulerRun can also "
        "be AwaitingApproval, Superseded or Expired.",
    )
    message: str | None = Field(None, description="Why it did not complete.")
    dry_run: bool = Field(False, description="Whether it only reported what it would evict.")
    summary: str = Field("", description="What the run did, or why it did nothing.")
    evicted: int = Field(0, description="Pods evicted. Always 0 in a dry run.")
    would_evict: int | None = Field(None, description="Pods that a dry run would have evicted.")
    outcomes: dict[str, int] = Field({}, description="Replacements, counted by how they fared.")
    directed: int | None = Field(None, description="Replacements that were sent to a node.")
    directed_landed: int | None = Field(None, description="Those of them that landed there.")
    nodes_emptied: int | None = Field(None, description="Nodes that it left with no pod to move.")
    hourly_saving: float | None = Field(None, description="What those nodes cost an hour.")
    strategies: list[StrategyResult] = Field([], description="Counts and errors by strategy.")
    refusals: list[Refusals] = Field([], description="Selected pods that stayed, by reason.")
    evictions: list[Eviction] = Field(
        [], description="A sample of the evictions, in which bad outcomes come first."
    )
    notices: list[str] = Field(
        [], description="What the run had to work around, such as a node without usage data."
    )


class Backoff(Stored):
    """A workload that is left alone for a while, because evicting from it did not help."""

    namespace: str = Field(description="The workload's namespace.")
    kind: str = Field(description="The workload's kind.")
    name: str = Field(description="The workload's name.")
    failures: int = Field(description="Its bad outcomes in a row; each doubles the wait.")
    until: datetime = Field(description="When its pods may be evicted again.")
    outcome: str = Field(description="The latest of them: Bounced, Stranded or NotReady.")


class Pause(Stored):
    """Why the policy stopped itself. An edit of the spec or a run request resumes it early."""

    until: datetime = Field(description="When the policy tries again by itself.")
    outcome: str = Field(description="The latest bad outcome: Bounced, Stranded or NotReady.")
    message: str = Field(description="What went wrong, and the likely cause.")


class PendingApproval(Stored):
    """A plan that has not been carried out, because it needs approval."""

    run: str = Field(description="The DeschedulerRun that holds it.")
    evictions: int = Field(description="How many pods it would evict.")
    expiry_time: datetime = Field(description="When it lapses.")


class PolicyStatus(Stored):
    """What the operator has done with the policy. It stays under 64 KiB."""

    observed_generation: int = Field(
        -1, description="The generation of the spec that the operator last acted on."
    )
    conditions: list[Condition] = Field([], description="Ready, Reconciling and Stalled.")
    cadence: str | None = Field(None, description="The interval or the cron schedule in force.")
    total_evicted: int | None = Field(None, description="Pods evicted by all runs together.")
    next_run_time: datetime | None = Field(
        None, description="When the next run is due. Absent while suspended or invalid."
    )
    last_run: Run | None = Field(None, description="The run under way, or else the latest one.")
    awaiting_approval: PendingApproval | None = Field(
        None, description="Set while a plan waits for approval."
    )
    last_handled_run_request: str | None = Field(
        None, description="The descheduler.io/run-requested-at value that was last acted on."
    )
    notices: list[str] = Field([], description="Remarks on the spec that do not make it invalid.")
    backoffs: list[Backoff] = Field([], description="Workloads whose evictions did not help.")
    consecutive_bad_outcomes: int | None = Field(
        None, description="Bad outcomes since the last good one. Several pause the policy."
    )
    pause: Pause | None = Field(None, description="Set while the policy has paused itself.")
