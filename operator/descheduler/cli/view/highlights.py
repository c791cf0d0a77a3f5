"""The sentences at the top of a preview. Each function gives those on one topic, or none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from descheduler.cli.view.model import EmptiedView, EvictionView, Highlight, PodView, StepView
from descheduler.text import listed, plural

_HOURS_A_MONTH = 730


def of_goals(steps: Sequence[StepView]) -> Iterator[Highlight]:
    for step in steps:
        if step.error:
            yield Highlight("failure", "bad", f"{step.strategy} failed: {step.error}")
    for step in steps:
        if step.goal == "Missed":
            yield Highlight("goal", "warning", f"{step.strategy} misses its goal: {step.shortfall}")
    reached = Counter[str]()
    for step in steps:
        if step.goal == "Reached":
            reached[step.strategy] += step.evictions
    for strategy, count in reached.items():
        text = f"{strategy} reaches its goal with {plural(count, 'eviction')}"
        yield Highlight("goal", "good", text)


def of_evictions(evictions: Sequence[EvictionView]) -> Iterator[Highlight]:
    if down := [each for each in evictions if each.downtime]:
        text = f"Downtime for {_workloads(down)} with no other available replica: {_pods(down)}"
        yield Highlight("downtime", "bad", text)
    for scoring, count in Counter(each.presumed for each in evictions if each.presumed).items():
        yield Highlight("presumed", "warning", _presumption(scoring, count))
    if unsure := [each.certainty for each in evictions if each.certainty < 1]:
        misses = len(unsure) - sum(unsure)
        expected = f"about {round(misses)}" if misses >= 1 else "less than one"
        text = (
            f"{plural(len(unsure), 'landing')} cannot be predicted for certain; "
            f"expect {expected} to miss. With directing, each is sent to its node"
        )
        yield Highlight("certainty", "warning", text)
    if directed := sum(each.directed for each in evictions):
        text = f"Directing chooses the node for {plural(directed, 'replacement')}"
        yield Highlight("directed", "neutral", text)


def of_emptied(emptied: Sequence[EmptiedView]) -> Iterator[Highlight]:
    if not emptied:
        return
    text = f"{plural(len(emptied), 'node')} emptied"
    if saving := sum(each.hourly_saving for each in emptied):
        monthly = saving * _HOURS_A_MONTH
        text += f", saving {saving:,.2f} an hour ({monthly:,.0f} a month) once removed"
    yield Highlight("emptied", "good", f"{text}: {listed(each.node for each in emptied)}")


def of_reservations(pods: Sequence[PodView]) -> Iterator[Highlight]:
    if pods:
        places = listed(f"{pod.name} on {pod.node}" for pod in pods)
        yield Highlight("room", "good", f"Room for {plural(len(pods), 'Pending pod')}: {places}")


def of_pending(pods: Sequence[PodView]) -> Iterator[Highlight]:
    if pods:
        text = f"{plural(len(pods), 'pod')} left Pending: {_pods(pods)}"
        yield Highlight("pending", "bad", text)


def _presumption(scoring: str, count: int) -> str:
    return (
        f"For {plural(count, 'eviction')}, the plan presumes that the scheduler scores nodes by "
        f"{scoring}. If yours does, say so under spec.scheduler. A stock one does not, and the "
        "pods may come back: install directing, which --allow-directing previews"
    )


def _pods(pods: Iterable[PodView]) -> str:
    return listed(pod.name for pod in pods)


def _workloads(evictions: Iterable[EvictionView]) -> str:
    return plural(len({each.workload for each in evictions}), "workload")
