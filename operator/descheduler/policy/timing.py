"""When a policy runs, and when it may evict. Times are Unix seconds."""

from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, ValidationInfo, field_validator, model_validator

from descheduler.plugins.args import Duration, Mistake, Model, Text, matching, suggest

DEFAULT_INTERVAL = Duration("5m")
_DAY = 24 * 60
_WEEK = 7 * _DAY
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def at_least_a_second(length: Duration) -> Duration:
    if length.seconds < 1:
        raise Mistake(f"{length!r} is too short", "use 1s or more")
    return length


class Cron(Text):
    """A schedule as a CronJob takes it."""

    def check(self) -> None:
        fix = 'write five fields, like "0 3 * * *"; interval and timeZone are keys of their own'
        if len(self._line.split()) != 5:
            raise Mistake(f"{self!r} is not a cron line", fix)
        try:
            self.after(0, UTC)
        except CronSimError as error:
            raise Mistake(f"{self!r} is not a cron line: {str(error).lower()}", fix) from None
        except StopIteration:
            raise Mistake(f"{self!r} never comes", "check its day and month") from None

    @property
    def _line(self) -> str:
        return _MACROS.get(self, self).replace("?", "*")

    def after(self, time: float, zone: tzinfo) -> float:
        # In the repeated hour of autumn, the next time on the wall may already be past.
        times = (at.timestamp() for at in CronSim(self._line, datetime.fromtimestamp(time, zone)))
        return next(at for at in times if at > time)


class Zone(Text):
    def check(self) -> ZoneInfo:
        try:
            return ZoneInfo(str(self))
        except (KeyError, ValueError, OSError):
            fix = suggest(self, available_timezones()) or "use a name like Europe/Oslo"
            raise Mistake(f"{self!r} is not a time zone", fix) from None


Day = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
Clock = Annotated[
    str, matching(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", "a time of day", 'write it like "22:00"')
]


def _minute(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


class Window(Model):
    days: list[Day] = Field([], description="The days on which it opens; every day unless set.")
    start: Clock = Field("00:00", description="When it opens, as HH:MM.")
    end: Clock = Field("24:00", description="When it closes; if before start, on the next day.")

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if _minute(self.start) in (_minute(self.end), _DAY):
            fix = "for whole days, leave out start and end"
            raise Mistake(f"it never opens between {self.start} and {self.end}", fix, "start")
        return self

    def minutes(self) -> set[int]:
        """The minutes of the week that it covers, counted from Monday 00:00."""
        start, end = _minute(self.start), _minute(self.end)
        covered = range(start, end if end > start else end + _DAY)
        days = [n for n, day in enumerate(get_args(Day)) if day in self.days or not self.days]
        return {(day * _DAY + minute) % _WEEK for day in days for minute in covered}


class Triggers(Model):
    node_change: bool = Field(
        False, description="Also run when a node joins, or its labels or taints change."
    )
    debounce: Duration = Field(
        Duration("30s"), description="How long changes are gathered before that run."
    )


class Timing(Model):
    interval: Duration | None = Field(
        None, description="The time from the start of one run to the next; 5m unless set."
    )
    schedule: Cron | None = Field(None, description="A cron line, instead of interval.")
    time_zone: Zone = Field(Zone("UTC"), description="The IANA time zone of schedule and windows.")
    windows: list[Window] = Field(
        [],
        max_length=50,
        description="If set, nothing is evicted outside these. A run that falls due outside "
        "them waits for the next.",
    )
    triggers: Triggers = Field(default_factory=Triggers, description="What else starts a run.")

    _not_a_busy_loop = field_validator("interval")(at_least_a_second)

    @field_validator("schedule")
    @classmethod
    def _instead_of_interval(cls, schedule: Cron, info: ValidationInfo) -> Cron:
        if info.data.get("interval"):
            raise Mistake("interval and schedule are both set", "keep one of them")
        return schedule

    @property
    def cadence(self) -> str:
        return str(self.schedule or self.interval or DEFAULT_INTERVAL)

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.time_zone.check()

    @cached_property
    def open_minutes(self) -> frozenset[int]:
        return frozenset(minute for window in self.windows for minute in window.minutes())


def window_open(spec: Timing, now: float) -> bool:
    """Windows follow the wall clock, so daylight saving can lengthen or shorten one."""
    if not spec.windows:
        return True
    wall = datetime.fromtimestamp(now, spec.zone)
    return wall.weekday() * _DAY + wall.hour * 60 + wall.minute in spec.open_minutes


def next_window(spec: Timing, now: float) -> float:
    """The first moment from `now` on at which evicting is allowed."""
    while not window_open(spec, now):
        now = (now // 60 + 1) * 60
    return now


def next_run(
    spec: Timing, last_start: float | None, now: float, created: float | None = None
) -> float:
    """When the next run is due, which is `now` if it is overdue. Missed runs count as one.

    A policy that has never run is due at once by interval. By schedule it is due at the first
    match after `created`, or after `now` where that is not given.
    """
    if spec.schedule:
        since = next(time for time in (last_start, created, now) if time is not None)
        due = spec.schedule.after(since, spec.zone)
    elif last_start is None:
        due = now
    else:
        due = last_start + (spec.interval or DEFAULT_INTERVAL).seconds
    return next_window(spec, max(due, now))
