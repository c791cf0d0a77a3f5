"""The views of plans, simulations and explanations, laid out for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from shutil import get_terminal_size
from typing import TypeVar

from rich.text import Text

from descheduler.cli.bars import MOST_NODES, node_bars
from descheduler.cli.terminal import Part, columns, say
from descheduler.cli.view.model import (
    EvictionView,
    ExplanationView,
    FindingView,
    Highlight,
    ObjectionView,
    PlanView,
    PolicyAnswer,
    RefusalView,
    SimulationView,
    reworded,
)
from descheduler.text import plural

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=PlanView)

# What is shown without --all
_EVICTIONS, _EVICTIONS_OF_A_GROUP = 50, 3
_RUNS = 10
_CAUSES = 3  # of one reason
_REPLICAS = 20

_ROOM_FOR_A_REASON = 50  # columns
_COLOURS = {"neutral": "", "good": "green", "warning": "yellow", "bad": "red"}
_VERDICTS = {
    "Evicted": ("evicts it", "bold yellow"),
    "Refused": ("selects it but is refused", "cyan"),
    "PassedOver": ("could evict it, but other pods go first", "cyan"),
    "NotSelected": ("does not select it", "dim"),
    "Failed": ("failed", "red"),
}


def plan_lines(view: PlanView, everything: bool) -> Iterator[Text]:
    view = _for_the_screen(view)
    yield from _top(view)
    by_step = _grouped(view.evictions, lambda each: (each.strategy, each.profile))
    shares = _shares([len(evictions) for evictions in by_step.values()], everything)
    for ((strategy, profile), evictions), share in zip(by_step.items(), shares, strict=True):
        count = plural(len(evictions), "eviction")
        yield heading(strategy, count, profile and f"profile {profile}")
        yield from _evictions(evictions, share, lambda each: each.why)
    yield from _refusals("Selected, but staying", view, everything)
    yield from _bottom(view, everything, with_idle=True)


def simulation_lines(view: SimulationView, everything: bool) -> Iterator[Text]:
    view = _for_the_screen(view)
    yield from _top(view)
    if view.pending:
        yield heading("Left Pending", plural(len(view.pending), "pod"))
        causes = _grouped(view.pending, lambda pod: pod.why)
        names = {why: [pod.name for pod in pods] for why, pods in causes.items()}
        yield from (*_causes(names, lambda why: [say(why)], everything), say())
    runs = list(_grouped(view.evictions, lambda each: each.run).values())
    shown = runs if everything else runs[:_RUNS]
    shares = _shares(list(map(len, shown)), everything)
    for number, (evictions, share) in enumerate(zip(shown, shares, strict=True), 1):
        yield heading(f"Run {number}", plural(len(evictions), "eviction"))
        yield from _evictions(evictions, share, lambda each: each.strategy)
    if len(shown) < len(runs):
        yield from (*_more(len(runs) - len(shown), "run"), say())
    if view.loop:
        yield heading("Loop", f"repeats every {plural(view.loop.runs, 'run')}")
        looping = [each for run in runs[-view.loop.runs :] for each in run]
        share = len(looping) if everything else _EVICTIONS // 5
        yield from _evictions(looping, share, lambda each: f"{each.strategy}: {each.why}")
    yield from _refusals("Still selected, but staying", view, everything)
    yield from _bottom(view, everything, with_idle=not runs)


def explanation_lines(view: ExplanationView) -> Iterator[Text]:
    _, kind, owner = view.workload.split("/", 2)
    if view.replicas:
        yield heading(f"{kind} {view.namespace}/{owner}", plural(len(view.replicas), "pod"))
        rows = [(each.pod, each.node, each.outlook) for each in view.replicas[:_REPLICAS]]
        yield from columns(rows, indent=2)
        if hidden := len(view.replicas) - len(rows):
            yield say((f"  and {plural(hidden, 'more pod')}; -o yaml lists them", "dim"))
        yield say()
    place = f"{view.phase} on {view.node}" if view.node else f"{view.phase}, on no node"
    owned = "no owner" if kind == "Pod" else f"{kind} {owner}"
    yield heading(f"{view.namespace}/{view.pod}", place, owned)
    yield from (*map(_highlight, view.highlights), say())
    for answer in view.policies:
        yield heading(f"Policy {answer.name}")
        runs = Counter(step.strategy for step in answer.steps)
        # A strategy that makes room for a Pending pod selects other pods, and not this one.
        steps = [s for s in answer.steps if not (answer.to_fit and s.verdict == "NotSelected")]
        if findings := [row for step in steps for row in _finding(step, runs[step.strategy] > 1)]:
            yield from (*columns(findings, indent=2), say())
        yield from (*columns(_facts(answer), indent=2), say())
    yield say((view.summary, "bold"))


def heading(title: str, *remarks: str) -> Text:
    return say((title, "bold"), *((f" · {remark}", "dim") for remark in remarks if remark))


def _screen_width() -> int:
    return get_terminal_size((0, 0)).columns  # 0 for a pipe


def _for_the_screen(view: V) -> V:
    """People get node names without their domain. A pipe gets them whole, for grep and kubectl."""
    if not (view.node_domain and _screen_width()):
        return view
    short = reworded(view, lambda text: text.replace(view.node_domain, ""))
    short.highlights.append(Highlight("", "neutral", f"Node names end in {view.node_domain}"))
    return short


def _top(view: PlanView) -> list[Text]:
    headline = say((view.headline, f"bold {_COLOURS[view.tone]}"))
    return [headline, *map(_highlight, view.highlights), say()]


def _highlight(highlight: Highlight) -> Text:
    return say("  ", (highlight.text, _COLOURS[highlight.tone]))


def _bottom(view: PlanView, everything: bool, with_idle: bool) -> Iterator[Text]:
    notes: list[list[Part]] = []
    for step in view.steps:
        notes += ([step.strategy, (notice, "yellow")] for notice in step.notices)
        if with_idle and step.idle not in view.summary:
            notes.append([step.strategy, (step.idle, "dim")])
    if notes:
        yield from (heading("Notes"), *columns(notes, indent=2), say())
    if view.nodes:
        yield _node_heading(view)
        yield from (*node_bars(view.nodes, view.ranges, None if everything else MOST_NODES), say())
    yield say((view.summary, f"bold {_COLOURS[view.tone]}"))


def _node_heading(view: PlanView) -> Text:
    if view.namespace:
        return heading("Nodes that these pods leave or land on", "with every namespace's load")
    totals = view.totals
    counts = {"emptied": totals.emptied, "lighter": totals.lighter, "heavier": totals.heavier}
    return heading("Nodes", *(f"{count} {change}" for change, count in counts.items() if count))


def _finding(finding: FindingView, with_profile: bool) -> Iterator[Sequence[Part]]:
    name = say(finding.strategy, (f" ({finding.profile})" * with_profile, "dim"))
    yield [name, say(_VERDICTS[finding.verdict], finding.why and ": ", finding.why)]
    if eviction := finding.eviction:
        yield ["", say(_route(eviction), _gain(eviction))]
    if finding.detail:
        yield from (("", line) for line in _objection((finding.detail, finding.remedy)))


def _facts(answer: PolicyAnswer) -> Iterator[list[Part]]:
    def described(objections: Iterable[ObjectionView]) -> list[Text]:
        return [line for each in objections for line in _objection((each.detail, each.remedy))]

    facts = {
        "Protection": described(answer.protections) or [say("none")],
        "Budget": described([answer.budget]) if answer.budget else [say("lets it go")],
        "Replacement": [say(answer.fit)],
    }
    if answer.to_fit:
        facts = {"To fit": [say(sentence) for sentence in answer.to_fit]}
    for label, lines in facts.items():
        for index, line in enumerate(lines):
            yield [("" if index else label, "dim"), line]


def _objection(words: tuple[str, str]) -> list[Text]:
    detail, remedy = words
    return [say(detail), say((f"to change that: {remedy}", "dim"))] if remedy else [say(detail)]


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


def _more(count: int, noun: str) -> list[Text]:
    note = f"  and {plural(count, f'more {noun}')}; --all lists them"
    return [say((note, "dim"))] if count > 0 else []


def _route(eviction: EvictionView) -> Text:
    route = say((eviction.node or "no node", "yellow"))
    if eviction.intent == "cleanup":
        route = say(route, (" (cleanup)", "dim"))
    elif eviction.landing:
        route = say(route, " → ", (eviction.landing, "green"))
    else:
        route = say(route, " → ", ("not checked", "dim"))
    marks = [(f" ({mark})", "bold red" if mark == "downtime" else "dim") for mark in eviction.marks]
    return say(route, *marks)


def _gain(eviction: EvictionView) -> Part:
    return eviction.gain and f" · {eviction.gain}", "dim"


def _evictions(
    evictions: Sequence[EvictionView], limit: int, why: Callable[[EvictionView], str]
) -> list[Text]:
    # When the list is cut short, it keeps the evictions that take something down.
    gravest = sorted(range(len(evictions)), key=lambda index: not evictions[index].downtime)
    shown = [evictions[index] for index in sorted(gravest[:limit])]
    moves = [(each.name, _route(each)) for each in shown]
    reasons = [say(why(each), _gain(each)) for each in shown]
    lines = columns(moves, indent=2)
    if 0 < _screen_width() < max(line.cell_len for line in lines) + _ROOM_FOR_A_REASON:
        pairs = zip(lines, reasons, strict=True)
        lines = [line for move, reason in pairs for line in (move, say("      ", reason))]
    else:
        lines = columns(((*move, text) for move, text in zip(moves, reasons, strict=True)), 2)
    return [*lines, *_more(len(evictions) - len(shown), "eviction"), say()]


def _refusals(title: str, view: PlanView, everything: bool) -> Iterator[Text]:
    if not view.refusals:
        return
    yield heading(title, plural(view.totals.staying, "pod"))
    by_reason = _grouped(view.refusals, lambda refusal: refusal.reason)
    for reason, refused in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        yield say("  ", (reason, "cyan"), (f" · {plural(len(_names(refused)), 'pod')}", "dim"))
        causes = _grouped(refused, lambda refusal: (refusal.detail, refusal.remedy))
        pods = {cause: _names(alike) for cause, alike in causes.items()}
        yield from (say("  ", line) for line in _causes(pods, _objection, everything))
    yield say()


def _names(refusals: Iterable[RefusalView]) -> list[str]:
    return list(dict.fromkeys(refusal.name for refusal in refusals))


def _causes(
    causes: dict[K, list[str]], describe: Callable[[K], list[Text]], everything: bool
) -> list[Text]:
    """Pods that stay for the same cause share its lines."""
    groups = sorted(causes.items(), key=lambda group: -len(group[1]))
    rows: list[list[Part]] = []
    for cause, pods in groups if everything else groups[:_CAUSES]:
        others = (f" and {len(pods) - 1} more" if len(pods) > 1 else "", "dim")
        names = [say(pod) for pod in pods] if everything else [say(pods[0], others)]
        rows += map(list, zip_longest(names, describe(cause), fillvalue=say()))
    hidden = 0 if everything else sum(len(pods) for _, pods in groups[_CAUSES:])
    return columns(rows, indent=2) + _more(hidden, "pod")
