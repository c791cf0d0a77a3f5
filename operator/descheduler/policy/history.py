"""DeschedulerRun and DeschedulerReport: what was done, for a cluster and for one namespace.

Like a policy's status these are stored formats, to which fields are only ever added.
"""

from datetime import datetime
from typing import Self

from pydantic import Field

from descheduler.policy.document import API_VERSION
from descheduler.policy.status import Eviction, Run, Stored

RUN_KIND, RUN_PLURAL = "DeschedulerRun", "deschedulerruns"
REPORT_KIND, REPORT_PLURAL = "DeschedulerReport", "deschedulerreports"
RUNS = f"/apis/{API_VERSION}/{RUN_PLURAL}"
REPORTS = f"/apis/{API_VERSION}/{REPORT_PLURAL}"
REPORT_NAME = "descheduler"  # a namespace has one report
NOT_INSTALLED = (
    "the DeschedulerRun and DeschedulerReport CRDs are not installed; "
    "upgrade the chart, or apply crds/ and deploy/operator.yaml"
)


def reports_path(namespace: str) -> str:
    return f"/apis/{API_VERSION}/namespaces/{namespace}/{REPORT_PLURAL}"


class RunSpec(Stored):
    """The policy that the run belongs to, and the consent to its plan."""

    policy: str = Field(description="The DeschedulerPolicy's name.")
    approved: bool = Field(
        False, description="Set it to true to consent to a plan that is AwaitingApproval."
    )


class RunStatus(Run):
    """The plan and what came of it. Only the operator writes it. The counts are complete."""

    policy_uid: str = Field("", description="The UID of the DeschedulerPolicy.")
    expiry_time: datetime | None = Field(None, description="When a plan that waits lapses.")
    planned: int = Field(0, description="Pods that were planned, whether or not they were evicted.")
    bad_outcomes: int = Field(0, description="Outcomes that are Bounced, Stranded or NotReady.")
    evictions: list[Eviction] = Field([], description="Each planned pod, and what became of it.")
    unlisted: int | None = Field(None, description="Evicted pods that do not fit in `evictions`.")


class ReportedEviction(Eviction):
    """A pod that was evicted or is planned to be, and by whom."""

    policy: str = Field(description="The DeschedulerPolicy's name.")
    run: str | None = Field(None, description="The DeschedulerRun's name.")

    @classmethod
    def of(cls, eviction: Eviction, policy: str, run: str | None) -> Self:
        return cls(**dict(eviction), policy=policy, run=run)


class Staying(Stored):
    """Pods of one workload that a strategy selected in its last run, and why they stayed."""

    policy: str = Field(description="The DeschedulerPolicy's name.")
    strategy: str = Field(description="The strategy that selected them.")
    workload: str = Field(description="Their top owner, as NAMESPACE/KIND/NAME.")
    count: int = Field(description="How many they are.")
    pods: list[str] = Field([], description="The names of the first 50.")
    why: str = Field("", description="Why the strategy selected the first of them.")
    reason: str = Field(description="Why they stayed, such as NoNodeFits or DisruptionBudget.")
    message: str = Field(description="What stood in the way of the first of them.")
    remedy: str | None = Field(None, description="The setting that would change the answer.")


class Report(Stored):
    """It names nothing in any other namespace. The totals are complete; the lists are bounded."""

    update_time: datetime | None = Field(None, description="When it last changed.")
    total_evicted: int = Field(0, description="Pods evicted since the report was created.")
    total_planned: int = Field(0, description="Pods that a dry run or a waiting plan would evict.")
    total_staying: int = Field(0, description="Refusals of this namespace's pods in the last runs.")
    evictions: list[ReportedEviction] = Field([], description="Evicted pods, the latest first.")
    planned: list[ReportedEviction] = Field(
        [], description="Pods that a dry run or a waiting plan would evict."
    )
    staying: list[Staying] = Field([], description="Selected pods that stayed, by workload.")


class Metadata(Stored):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class RunObject(Stored):
    """A DeschedulerRun as the API server returns it. It has no status just after its creation."""

    metadata: Metadata
    spec: RunSpec
    status: RunStatus | None = None


class ReportObject(Stored):
    metadata: Metadata
    report: Report = Field(default_factory=Report)
