"""What the caller tells the executor: about the installation, and about one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from descheduler.cluster.pods import Key
from descheduler.execution.history import History
from descheduler.execution.report import Observer, Report
from descheduler.planning.settings import Settings
from descheduler.policy.compile import Policy
from descheduler.usage.access import Access


@dataclass(frozen=True)
class Installation:
    """What the installer decided. No policy can change it."""

    own_pod: Key | None = None
    allow_steering: bool = False
    allow_replace_first: bool = False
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


@dataclass(eq=False)
class Run:
    name: str
    policy: Policy
    uid: str = ""  # of the DeschedulerPolicy, for its Events; "" for a policy from a file
    dry_run: bool = False
    history: History = field(default_factory=History)
    # Asked just before every eviction: why nothing may be evicted now, which ends the run.
    gate: Callable[[], str] = str
    observer: Observer = field(default_factory=Observer)
    peers: Callable[[], Sequence[Settings]] = tuple  # the other live policies
    report: Report = field(default_factory=Report)
