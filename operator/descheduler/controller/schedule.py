"""When one policy runs next. No I/O, and the time is passed in."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum

from descheduler.policy import timing

SHORTEST_RETRY, LONGEST_RETRY = 5, 600
_DEBOUNCES_AT_MOST = 5  # nodes that never stop changing must not put a run off for ever


class Trigger(StrEnum):
    """Of several that are due, the first one here starts the run."""

    APPROVAL = "Approval"
    REQUEST = "Request"
    EDIT = "Edit"
    SCHEDULE = "Schedule"
    NODE_CHANGE = "NodeChange"
    RESUME = "Resume"  # goes on with the last run, so it is never recorded as a run's trigger


@dataclass
class Schedule:
    spec: timing.Timing | None = None  # None while the policy is suspended or invalid
    handled_request: str | None = None
    _request: str | None = None  # the latest value of the run request annotation
    _pending: dict[Trigger, float] = field(default_factory=dict)  # reasons to run, and from when
    _first_node_change: float = 0
    _last_seen: float = 0  # the time at the last call, which tells when the clock was set back

    def start(self, spec: timing.Timing | None, trigger: Trigger, now: float) -> None:
        """An interval starts afresh, with a run now. A cron schedule waits for its time."""
        self.spec = spec
        self._pending = {t: at for t, at in self._pending.items() if t == Trigger.REQUEST}
        if spec:
            due = timing.next_run(spec, None, now)
            self._add(trigger if due <= now else Trigger.SCHEDULE, due, now)

    def take_over(
        self, spec: timing.Timing | None, due: float | None, last_start: float | None, now: float
    ) -> None:
        """Goes on from stored times, which may come from a wrong clock or from an edit by hand."""
        self.spec = spec
        if spec:
            last = None if last_start is None else min(max(last_start, 0), now)
            due = timing.next_run(spec, last, now) if due is None else max(due, 0)
            self._add(Trigger.SCHEDULE, min(due, timing.next_run(spec, now, now)), now)

    def ask(self, request: str, now: float) -> bool:
        """Takes the run request annotation's value, and returns whether it is a new one."""
        if not request or request in (self._request, self.handled_request):
            return False
        self._request = request
        self._add(Trigger.REQUEST, now, now)
        return True

    def node_changed(self, now: float) -> bool:
        """Returns whether the policy cares."""
        if not self.spec or not self.spec.triggers.node_change:
            return False
        if Trigger.NODE_CHANGE not in self._pending:
            self._first_node_change = now
        debounce = self.spec.triggers.debounce.seconds
        latest = self._first_node_change + _DEBOUNCES_AT_MOST * debounce
        self._add(Trigger.NODE_CHANGE, min(now + debounce, latest), now)
        return True

    def set_approved(self, approved: bool, now: float) -> None:
        if not approved:
            self._pending.pop(Trigger.APPROVAL, None)
        elif Trigger.APPROVAL not in self._pending:
            self._add(Trigger.APPROVAL, now, now)

    def resume_in(self, seconds: float, now: float) -> None:
        self._add(Trigger.RESUME, now + seconds, now)

    def next_time(
        self, now: float, not_before: float = 0, ignoring: Collection[Trigger] = ()
    ) -> float | None:
        """When the next run may start. A time in the past means that it is overdue."""
        self._follow_clock(now)
        times = [at for trigger, at in self._pending.items() if trigger not in ignoring]
        if not self.spec or not times:
            return None
        due = max(min(times), not_before)
        start = max(due, now)
        return due if timing.window_open(self.spec, start) else timing.next_window(self.spec, start)

    def begin(self, now: float, resume_first: bool = False) -> Trigger:
        """Starts the run that is due. One that plans afresh serves every reason to run so far."""
        assert self.spec
        self._follow_clock(now)
        due = [trigger for trigger in Trigger if self._pending.get(trigger, now + 1) <= now]
        trigger = Trigger.RESUME if resume_first and Trigger.RESUME in due else due[0]
        if trigger in (Trigger.RESUME, Trigger.APPROVAL):
            del self._pending[trigger]
            self._pending.pop(Trigger.RESUME, None)
        else:
            self._pending = {Trigger.SCHEDULE: timing.next_run(self.spec, now, now)}
            self.handled_request = self._request or self.handled_request
        return trigger

    def _add(self, trigger: Trigger, due: float, now: float) -> None:
        self._follow_clock(now)
        self._pending[trigger] = due

    def _follow_clock(self, now: float) -> None:
        """Times that were worked out while the clock was ahead must not silence the policy."""
        if now < self._last_seen:
            back = self._last_seen - now
            for trigger, at in self._pending.items():
                if trigger != Trigger.SCHEDULE:
                    self._pending[trigger] = at - back
                elif self.spec:
                    self._pending[trigger] = min(at, timing.next_run(self.spec, now, now))
        self._last_seen = now
