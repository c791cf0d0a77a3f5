"""What the caller tells the executor: about the installation, and about one run."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from descheduler.cluster.pods import Key
from descheduler.execution.events import PolicyId, RunId
from descheduler.planning.plan import Move, Plan
from descheduler.planning.settings import Settings
from descheduler.policy.compile import Policy
from descheduler.usage.access import Access


@dataclass(frozen=True)
class Installation:
    """What the installer decided. No policy can change it."""

    own_pod: Key | None = None
    namespace: str = ""  # the one that this process runs in, if it runs in the cluster
    allow_steering: bool = False
    allow_replace_first: bool = False
    allow_directing: bool = False
    allow_dry_run_creation: bool = False
    max_in_flight: int | None = None  # over all policies; None grows with the cluster
    access: Access = field(default_factory=Access)

    def forbids(self, settings: Settings) -> str:
        """Why a policy cannot run in this installation, or "" if it can."""
        for wanted, allowed, name, flag in (
            (settings.steering, self.allow_steering, "steering", "steering"),
            (settings.replace_first, self.allow_replace_first, "replaceFirst", "replace-first"),
        ):
            if wanted and not allowed:
                return (
                    f"the policy turns on {name}, which this installation does not allow; "
                    f"turn it off, or start the descheduler with --allow-{flag}"
                )
        return ""


class ApprovedMove(NamedTuple):
    """A move as it was shown to whoever approved it."""

    strategy: str
    downtime: bool = False


@dataclass(frozen=True)
class RunRequest:
    id: RunId  # the same one again resumes that run
    policy: Policy
    dry_run: bool = False
    # Asked just before every write: why nothing may be evicted now, which ends the run.
    gate: Callable[[], str] = str
    peers: Callable[[], Sequence[Policy]] = tuple  # the other live policies
    # Once the policy's next run is due, this one stops waiting for pods that are slow to terminate.
    next_is_due: Callable[[], bool] = bool
    # Asked of every plan that has moves, with the number of pods that the run has evicted so far.
    needs_approval: Callable[[Plan, int], bool] = lambda _plan, _evicted: False
    approved: Mapping[str, ApprovedMove] | None = None  # by pod UID; no other pod may go

    def permits(self, move: Move) -> bool:
        if self.approved is None:
            return True
        shown = self.approved.get(move.pod.uid)
        if shown is None or shown.strategy != move.step.strategy:
            return False
        return shown.downtime or not move.downtime


def file_policy_id(name: str, policy: Policy) -> PolicyId:
    """An edited file is another policy, which starts with no back-off and no pause."""
    cadence = {"interval", "schedule"}
    spec = policy.spec.model_dump_json(exclude_defaults=True, exclude=cadence, warnings=False)
    return PolicyId(name, digest=hashlib.sha256(spec.encode()).hexdigest()[:16])
