"""What the controller knows about one policy, and when that policy runs next. No I/O."""

from dataclasses import dataclass, field
from enum import StrEnum

from descheduler.execution.history import History
from descheduler.planning.settings import Limits
from descheduler.policy import status, timing
from descheduler.policy.compile import Policy

_SHORTEST_RETRY, _LONGEST_RETRY = 5, 600
_DEBOUNCES_AT_MOST = 5  # nodes that never stop changing must not put a run off for ever


class Trigger(StrEnum):
    REQUEST = "Request"
    EDIT = "Edit"
    SCHEDULE = "Schedule"
    NODE_CHANGE = "NodeChange"
    RESUME = "Resume"  # goes on with the last run, so it is never recorded as a run's trigger


class Ending(StrEnum):
    RUNNING = "Running"
    COMPLETED = "Completed"
    STOPPED = "Stopped"  # on purpose: an edit, a window that closed, a pause
    INTERRUPTED = "Interrupted"  # by a shutdown, or by losing the Lease or the API server
    FAILED = "Failed"


@dataclass(frozen=True)
class Revision:
    """One generation of a policy's spec, judged. It has either a policy or a problem."""

    generation: int
    policy: Policy | None = None
    problem: str = ""

    @property
    def active(self) -> Policy | None:
        return self.policy if self.policy and not self.policy.spec.suspend else None


@dataclass(eq=False)
class PolicyState:
    name: str
    uid: str = ""  # "" for a policy from a file
    revision: Revision = Revision(-1)
    history: History = field(default_factory=History)
    total_evicted: int = 0
    last_run: status.Run | None = None
    last_success: float = 0
    request: str | None = None  # the latest run request
    handled_request: str | None = None
    pending: dict[Trigger, float] = field(default_factory=dict)  # reasons to run, and from when
    _first_node_change: float = 0

    def edit(self, revision: Revision, now: float) -> None:
        """An interval starts afresh, with a run now. A cron schedule waits for its time."""
        trigger = Trigger.SCHEDULE if self.revision.generation < 0 else Trigger.EDIT
        self.revision = revision
        self.history.resume()
        self.pending = {t: at for t, at in self.pending.items() if t == Trigger.REQUEST}
        if policy := revision.active:
            due = timing.next_run(policy.spec, None, now)
            self.pending[trigger if due <= now else Trigger.SCHEDULE] = due

    def take_over(self, revision: Revision, due: float | None, now: float) -> None:
        """Goes on where the last leader left the same generation, which was to run at `due`."""
        self.revision = revision
        self._note_success()
        if policy := revision.active:
            last = self.last_run.start_time.timestamp() if self.last_run else None
            self.pending[Trigger.SCHEDULE] = due or timing.next_run(policy.spec, last, now)
            if self._resumable():
                self.pending[Trigger.RESUME] = now

    def ask(self, request: str, now: float) -> bool:
        """Takes the run request annotation's value, and returns whether it is a new one."""
        if not request or request in (self.request, self.handled_request):
            return False
        self.request = request
        if self.history.paused(now):  # or a policy that runs only on request could never pause
            self.history.resume()
        self.pending[Trigger.REQUEST] = now
        return True

    def node_changed(self, now: float) -> None:
        policy = self.revision.active
        if policy and policy.spec.triggers.node_change:
            if Trigger.NODE_CHANGE not in self.pending:
                self._first_node_change = now
            debounce = policy.spec.triggers.debounce.seconds
            latest = self._first_node_change + _DEBOUNCES_AT_MOST * debounce
            self.pending[Trigger.NODE_CHANGE] = min(now + debounce, latest)

    def next_time(self, now: float, ignoring: tuple[Trigger, ...] = ()) -> float | None:
        """When the next run may start. A time in the past means that it is overdue."""
        policy = self.revision.active
        times = [at for trigger, at in self.pending.items() if trigger not in ignoring]
        if not policy or not times:
            return None
        due = max(min(times), self.history.pause.until if self.history.pause else 0)
        start = max(due, now)
        return (
            due
            if timing.window_open(policy.spec, start)
            else timing.next_window(policy.spec, start)
        )

    def begin(self, policy: Policy, now: float) -> Trigger:
        """Starts a run, which serves every reason to run so far."""
        trigger = next(t for t in Trigger if t in self.pending and self.pending[t] <= now)
        if trigger == Trigger.RESUME:
            del self.pending[trigger]
        else:
            self.pending = {Trigger.SCHEDULE: timing.next_run(policy.spec, now, now)}
            self.handled_request = self.request or self.handled_request
        return trigger

    def _note_success(self) -> None:
        run = self.last_run
        if run and run.result == Ending.COMPLETED and run.completion_time:
            self.last_success = run.completion_time.timestamp()

    def ended(self, now: float) -> None:
        """An unfinished run is retried. A failed one waits as long as it has lasted so far."""
        self._note_success()
        if self.last_run and self._resumable():
            lasted = now - self.last_run.start_time.timestamp()
            failed = self.last_run.result == Ending.FAILED
            wait = min(max(lasted if failed else 0, _SHORTEST_RETRY), _LONGEST_RETRY)
            self.pending[Trigger.RESUME] = now + wait

    def _resumable(self) -> bool:
        """A run's limits are counted in memory, so going on must not hand them out again."""
        run, policy = self.last_run, self.revision.active
        if not run or not policy or run.generation != self.revision.generation:
            return False
        # A process that was killed left no completion time, and may have left a short count.
        untouched = run.completion_time is not None and not run.evicted
        unfinished = run.result not in (Ending.COMPLETED, Ending.STOPPED)
        return unfinished and (untouched or policy.settings.limits == Limits())
