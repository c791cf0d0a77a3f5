"""Plans, simulations and explanations as people read them in a terminal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from rich.text import Text

from descheduler.cli.bars import load_bars
from descheduler.cli.terminal import Part, columns, say
from descheduler.cluster.pods import Pod
from descheduler.planning.plan import Intent, Move, NodeLoad, Plan, Refusal
from descheduler.planning.preview.explain import ByPolicy, Explanation, Finding, Verdict
from descheduler.planning.preview.simulate import Ending, Forecast
from descheduler.plugins.reasons import Objection
from descheduler.text import plural

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# What is shown without --all
_EVICTIONS, _EVICTIONS_OF_A_GROUP = 50, 3
_RUNS = 10
_CAUSES = 3  # of one reason

_VERDICTS = {
    Verdict.EVICTED: ("evicts it", "bold yellow"),
    Verdict.REFUSED: ("selects it but is refused", "cyan"),
    Verdict.PASSED_OVER: ("could evict it, but other pods go first", "cyan"),
    Verdict.NOT_SELECTED: ("does not select it", "dim"),
    Verdict.FAILED: ("failed", "red"),
}


def plan_lines(plan: Plan, everything: bool) -> Iterator[Text]:
    if not plan.moves:
        yield from (_heading("Nothing to evict"), say())
    by_step = _grouped(plan.moves, lambda move: move.step)
    shares = _shares([len(moves) for moves in by_step.values()], everything)
    for (step, moves), share in zip(by_step.items(), shares, strict=True):
        yield _heading(step.strategy, plural(len(moves), "eviction"), _profile(step.profile))
        yield from _evictions(moves, share, lambda move: move.why)
    yield from _refusals("Selected, but staying", plan.refusals, everything)
    yield from _steps(plan, idle=True)
    yield from _loads(plan.loads, everything)
    yield say((plan.summary, "bold"))


def forecast_lines(forecast: Forecast, changes: Sequence[str], everything: bool) -> Iterator[Text]:
    if changes:
        yield _heading("First")
        yield from (say("  ", change) for change in changes)
        yield say()
    runs = forecast.runs if everything else forecast.runs[:_RUNS]
    shares = _shares(list(map(len, runs)), everything)
    for number, (moves, share) in enumerate(zip(runs, shares, strict=True), 1):
        yield _heading(f"Run {number}", plural(len(moves), "eviction"))
        yield from _evictions(moves, share, lambda move: move.step.strategy)
    if len(runs) < len(forecast.runs):
        yield from (*_more(len(forecast.runs) - len(runs), "run"), say())
    if forecast.period:
        yield _heading("Loop", f"repeats every {plural(forecast.period, 'run')}")
        shown = None if everything else _EVICTIONS // 5
        yield from _evictions(forecast.looping, shown, lambda m: f"{m.step.strategy}: {m.why}")
    yield from _refusals("Still selected, but staying", forecast.last.refusals, everything)
    if pending := forecast.end.pending:
        yield _heading("Left Pending", plural(len(pending), "pod"))
        causes = _grouped(pending, pending.__getitem__)
        yield from _causes(causes, lambda why: [say(why)], everything)
        yield say()
    yield from _steps(forecast.last, idle=not forecast.runs)
    yield from _loads(forecast.loads, everything)
    yield say((forecast.summary, "bold" if forecast.ending == Ending.REST else "bold red"))


def explanation_lines(by_policy: ByPolicy, summary: str) -> Iterator[Text]:
    first = by_policy[0][1]
    pod, owner = first.pod, first.workload
    place = f"{pod.state.phase} on {pod.node}" if pod.node else f"{pod.state.phase}, on no node"
    yield _heading(
        str(pod), place, f"{owner.kind} {owner.name}" if pod.shape.owners else "no owner"
    )
    yield say()
    for name, each in by_policy:
        yield _heading(f"Policy {name}")
        runs = Counter(finding.step.strategy for finding in each.findings)
        rows = [row for f in each.findings for row in _finding(f, runs[f.step.strategy] > 1)]
        yield from (*columns(rows, indent=2), say())
        yield from (*columns(_facts(each), indent=2), say())
    yield say((summary, "bold"))


def _finding(finding: Finding, with_profile: bool) -> Iterator[Sequence[Part]]:
    step, verdict = finding.step, _VERDICTS[finding.verdict]
    name = say(step.strategy, (f" ({step.profile})" * with_profile, "dim"))
    yield [name, say(verdict, finding.why and ": ", finding.why)]
    if move := finding.move:
        yield ["", say(_route(move), _gain(move))]
    if finding.objection:
        yield from (("", line) for line in _objection(finding.objection))


def _facts(explanation: Explanation) -> Iterator[list[Part]]:
    protections = [line for _, held in explanation.protections for line in _objection(held)]
    facts = {
        "Protection": protections or [say("none")],
        "Budget": _objection(explanation.budget) if explanation.budget else [say("lets it go")],
        "Replacement": [say(explanation.fit)],
    }
    for label, lines in facts.items():
        for index, line in enumerate(lines):
            yield [("" if index else label, "dim"), line]


def _objection(objection: Objection) -> list[Text]:
    remedy = [say((f"to change that: {objection.remedy}", "dim"))] if objection.remedy else []
    return [say(objection.detail), *remedy]


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _shares(sizes: list[int], everything: bool) -> list[int]:
    """How many evictions to list of each group."""
    if everything or sum(sizes) <= _EVICTIONS:
        return sizes
    return [max(_EVICTIONS_OF_A_GROUP, _EVICTIONS // 2 // len(sizes))] * len(sizes)


def _profile(name: str) -> str:
    return name and f"profile {name}"


def _heading(title: str, *remarks: str) -> Text:
    return say((title, "bold"), *((f" · {remark}", "dim") for remark in remarks if remark))


def _more(count: int, noun: str) -> list[Text]:
    note = f"  and {plural(count, f'more {noun}')}; --all lists them"
    return [say((note, "dim"))] if count > 0 else []


def _route(move: Move) -> Text:
    source = (move.pod.node or "no node", "yellow")
    if move.intent == Intent.CLEANUP:
        return say(source, (" (cleanup)", "dim"))
    landing = (move.landing, "green") if move.landing else ("not checked", "dim")
    return say(source, " → ", landing, (" (replaced first)" * move.replace_first, "dim"))


def _gain(move: Move) -> Part:
    return move.gain and f" · {move.gain}", "dim"


def _evictions(moves: Sequence[Move], limit: int | None, why: Callable[[Move], str]) -> list[Text]:
    rows: list[list[Part]] = [
        [str(move.pod), _route(move), say(why(move), _gain(move))] for move in moves[:limit]
    ]
    return [*columns(rows, indent=2), *_more(len(moves) - len(rows), "eviction"), say()]


def _refusals(title: str, refusals: Sequence[Refusal], everything: bool) -> Iterator[Text]:
    if not refusals:
        return
    yield _heading(title, _pods(refusals))
    by_reason = _grouped(refusals, lambda refusal: refusal.objection.reason)
    for reason, refused in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        yield say("  ", (reason, "cyan"), (f" · {_pods(refused)}", "dim"))
        causes = _grouped(refused, lambda refusal: refusal.objection)
        pods = {cause: list(dict.fromkeys(r.pod for r in alike)) for cause, alike in causes.items()}
        yield from (say("  ", line) for line in _causes(pods, _objection, everything))
    yield say()


def _pods(refusals: Iterable[Refusal]) -> str:
    return plural(len({refusal.pod for refusal in refusals}), "pod")


def _causes(
    causes: dict[K, list[Pod]], describe: Callable[[K], list[Text]], everything: bool
) -> list[Text]:
    """Pods that stay for the same cause share its lines."""
    groups = sorted(causes.items(), key=lambda group: -len(group[1]))
    rows: list[list[Part]] = []
    for cause, pods in groups if everything else groups[:_CAUSES]:
        others = (f" and {len(pods) - 1} more" if len(pods) > 1 else "", "dim")
        names = [say(str(pod)) for pod in pods] if everything else [say(str(pods[0]), others)]
        rows += map(list, zip_longest(names, describe(cause), fillvalue=say()))
    hidden = 0 if everything else sum(len(pods) for _, pods in groups[_CAUSES:])
    return columns(rows, indent=2) + _more(hidden, "pod")


def _steps(plan: Plan, idle: bool) -> Iterator[Text]:
    rows: list[list[Part]] = []
    for report in plan.steps:
        remarks: list[Part] = [(notice, "yellow") for notice in report.notices]
        if report.error:
            remarks.append((f"failed: {report.error}", "red"))
        # With nothing else to say, the summary gives this sentence.
        if idle and report.idle not in plan.summary:
            remarks.append((report.idle, "dim"))
        rows += ([report.step.strategy, remark] for remark in remarks)
    if rows:
        yield from (_heading("Notes"), *columns(rows, indent=2), say())


def _loads(loads: Sequence[NodeLoad], everything: bool) -> list[Text]:
    bars = load_bars(loads, None) if everything else load_bars(loads)
    return [*bars, say()] if bars else []
