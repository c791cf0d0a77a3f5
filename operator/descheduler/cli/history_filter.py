"""Which evictions `descheduler history` was asked for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

from descheduler.cli.past import Past, WorkloadName
from descheduler.errors import UserError
from descheduler.plugins.args import Duration, one_of
from descheduler.policy.history import ReportedEviction
from descheduler.policy.status import DROPPED, OUTCOMES, PLANNED


@dataclass(frozen=True)
class Filter:
    workload: WorkloadName | None = None
    node: str | None = None
    policy: str | None = None
    run: str | None = None
    outcomes: frozenset[str] = frozenset()
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(
        cls,
        workload: str | None,
        node: str | None,
        policy: str | None,
        run: str | None,
        outcomes: Iterable[str],
        since: str | None,
        until: str | None,
    ) -> Self:
        return cls(
            None if workload is None else WorkloadName.parse(workload),
            node,
            policy,
            run,
            frozenset(_outcome(word) for text in outcomes for word in text.split(",")),
            _time("--since", since),
            _time("--until", until),
        )

    def apply(self, past: Past) -> Past:
        """Pods that were not evicted are among the evictions only if asked for by outcome."""
        asked = {PLANNED: past.planned, DROPPED: past.dropped}
        entries = past.evictions + [
            e for word in asked if word in self.outcomes for e in asked[word]
        ]
        return replace(
            past,
            evictions=list(filter(self._matches, entries)),
            planned=[] if self.outcomes else list(filter(self._matches, past.planned)),
        )

    def _matches(self, entry: ReportedEviction) -> bool:
        time = entry.time or datetime.now(UTC)
        return (
            (self.workload is None or self.workload.matches(entry.workload))
            and (self.node is None or self.node in (entry.node, entry.actual_node))
            and self.policy in (None, entry.policy)
            and self.run in (None, entry.run)
            and (not self.outcomes or entry.outcome in self.outcomes)
            and (self.since is None or self.since <= time)
            and (self.until is None or time <= self.until)
        )


def _outcome(word: str) -> str:
    for outcome in OUTCOMES:
        if outcome.lower() == word.strip().lower():
            return outcome
    raise UserError(f"--outcome {word} is not an outcome; {one_of(word, OUTCOMES)}")


def _time(flag: str, text: str | None) -> datetime | None:
    """A time without a zone is in UTC, as is every time that is printed."""
    if text is None:
        return None
    try:
        if text.endswith("d") and text[:-1].isdecimal():
            return datetime.now(UTC) - timedelta(days=int(text[:-1]))
        if text.endswith(("h", "m", "s")):
            return datetime.now(UTC) - timedelta(seconds=Duration(text).seconds)
        time = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        examples = "90m, 2d, 2027-01-02 or 2027-01-02T15:00:00Z"
        raise UserError(f"{flag} {text} is not a time; write it like {examples}") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
