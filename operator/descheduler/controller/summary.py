"""A run's report as the status shows it: complete counts, and samples of bounded length."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from heapq import nsmallest

from descheduler.execution.report import Eviction, Outcome, Report
from descheduler.planning.plan import Refusal
from descheduler.policy import status
from descheduler.text import plural, printable

EVICTIONS = 50
EXAMPLES = 3
STRATEGIES = 100
NOTICES = 20
BAD = frozenset(outcome for outcome in Outcome if outcome.bad)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def stamp(seconds: float) -> str:
    return f"{moment(seconds):%Y-%m-%dT%H:%M:%SZ}"


def clip(text: str, limit: int = 512) -> str:
    """At most `limit` bytes, with nothing in them that could drive a terminal."""
    data = printable(text[: limit + 1]).encode()
    return (data if len(data) <= limit else data[: limit - 3] + b"...").decode(errors="ignore")


def notices(texts: Iterable[str]) -> list[str]:
    return [clip(text) for text in list(dict.fromkeys(texts))[:NOTICES]]


def summarize(before: status.Run, report: Report) -> status.Run:
    """Adds the report to `before`, which is empty unless an interrupted run is going on."""
    outcomes = Counter(eviction.outcome.value for eviction in report.evictions)
    sample = nsmallest(EVICTIONS, report.evictions, key=lambda e: _rank(e.outcome))
    evictions = [*before.evictions, *map(_eviction, sample)]
    evictions.sort(key=lambda eviction: _rank(eviction.outcome))
    summary = report.summary
    if before.evicted and summary:
        summary = f"{plural(before.evicted, 'pod')} evicted earlier in this run; then {summary}"
    return before.model_copy(
        update={
            "summary": clip(summary, 1024),
            "would_evict" if before.dry_run else "evicted": before.evicted + report.evicted,
            "outcomes": dict(Counter(before.outcomes) + outcomes),
            "strategies": _strategies(before, report),
            "refusals": _refusals(report.refusals),
            "evictions": evictions[:EVICTIONS],
            "notices": notices([*report.notices, *(n for s in report.steps for n in s.notices)]),
        }
    )


def _rank(outcome: str | None) -> tuple[bool, bool]:
    """People look for what went badly, and the next leader for what is still in flight."""
    return outcome not in BAD, outcome != Outcome.IN_FLIGHT


def _eviction(eviction: Eviction) -> status.Eviction:
    move = eviction.move
    return status.Eviction(
        namespace=move.pod.namespace,
        pod=move.pod.name,
        node=move.pod.node,
        strategy=move.step.strategy,
        why=clip(move.why),
        predicted_node=move.landing or None,
        actual_node=eviction.landed or None,
        outcome=eviction.outcome.value,
        message=clip(eviction.detail) or None,
    )


def _strategies(before: status.Run, report: Report) -> list[status.StrategyResult]:
    if not report.steps:
        return before.strategies
    earlier = {(result.profile, result.strategy): result.evicted for result in before.strategies}
    evicted = Counter(eviction.move.step for eviction in report.evictions if eviction.made)
    refused = Counter(refusal.step for refusal in report.refusals)
    results = []
    for entry in report.steps:
        step, profile = entry.step, clip(entry.step.profile, 128)
        count = evicted[step] + earlier.pop((profile, step.strategy), 0)
        results.append(
            status.StrategyResult(
                profile=profile,
                strategy=step.strategy,
                evicted=count,
                refused=refused[step],
                message=None if count else clip(entry.idle) or None,
                error=clip(entry.error) or None,
            )
        )
    if len(results) > STRATEGIES:
        results.sort(key=lambda result: (not result.error, -result.evicted, -result.refused))
    return results[:STRATEGIES]


def _refusals(refusals: Iterable[Refusal]) -> list[status.Refusals]:
    by_reason = defaultdict(list)
    for refusal in refusals:
        by_reason[refusal.objection.reason.value].append(refusal)
    return [
        status.Refusals(
            reason=reason, count=len(group), examples=[_example(r) for r in group[:EXAMPLES]]
        )
        for reason, group in sorted(by_reason.items(), key=lambda item: -len(item[1]))
    ]


def _example(refusal: Refusal) -> status.RefusedPod:
    return status.RefusedPod(
        namespace=refusal.pod.namespace,
        pod=refusal.pod.name,
        strategy=refusal.step.strategy,
        message=clip(refusal.objection.detail),
        remedy=clip(refusal.objection.remedy) or None,
    )
