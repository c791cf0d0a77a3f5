"""Stored evictions as tables and as documents."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.text import Text

from descheduler.cli.output import writing
from descheduler.cli.past import Past
from descheduler.cli.serialize import serialize
from descheduler.cli.terminal import Part, columns, say, show
from descheduler.policy.document import API_VERSION
from descheduler.policy.history import RunStatus
from descheduler.policy.status import BAD_OUTCOMES, Eviction, stamp
from descheduler.text import plural, printable

Document = dict[str, Any]

# Scripts find every key in every entry, as they do in a plan.
_ABSENT = dict.fromkeys(
    ("uid", "workload", "time", "predictedNode", "replacement", "actualNode", "message", "run"), ""
) | {"directed": False, "downtime": False}


def entries(evictions: Iterable[Eviction]) -> list[Document]:
    return [_ABSENT | eviction.as_json() for eviction in evictions]


def present(
    kind: str, form: str, notices: Sequence[str], fields: Document, lines: Iterable[Text]
) -> None:
    for notice in notices:
        print(f"notice: {printable(notice)}", file=sys.stderr)
    head = {"apiVersion": API_VERSION, "kind": kind, "time": stamp(time.time()), "notices": notices}
    with writing(None) as destination:
        if form == "table":
            show(lines)
        else:
            destination.write(serialize(head | fields, form))


def present_history(past: Past, form: str) -> None:
    fields = {"evictions": entries(past.evictions), "planned": entries(past.planned)}
    present("History", form, past.notices, fields, _history_lines(past))


def _history_lines(past: Past) -> Iterator[Text]:
    if not past.evictions:
        yield say("No evictions found.")
    else:
        heading = ("TIME", "NAMESPACE", "POD", "WORKLOAD", "FROM", "TO", "OUTCOME", "POLICY", "WHY")
        rows: list[Sequence[Part]] = [[(word, "bold") for word in heading]]
        for each in past.evictions:
            when = stamp(each.time.timestamp()) if each.time else "-"
            outcome = (each.outcome or "-", "red" if each.outcome in BAD_OUTCOMES else "")
            why = "; ".join(filter(None, (each.why, each.message)))
            rows.append([when, *_whose(each), each.actual_node or "-", outcome, each.policy, why])
        yield from columns(rows)
    if past.planned:
        yield say()
        yield say("Planned, and not evicted so far:")
        yield from _plan_table(past.planned)


def present_plan(policy: str, run: RunStatus) -> None:
    downtime = sum(bool(each.downtime) for each in run.evictions)
    warning = f", {downtime} with downtime" if downtime else ""
    made = stamp(run.start_time.timestamp())
    lines = [say(f"Policy {policy} planned {plural(run.planned, 'eviction')} at {made}{warning}.")]
    lines += [say(notice) for notice in run.notices]
    with writing(None):
        show([*lines, say(), *_plan_table(run.evictions), say()])


def _plan_table(evictions: Iterable[Eviction]) -> list[Text]:
    heading = ("NAMESPACE", "POD", "WORKLOAD", "FROM", "TO", "DOWNTIME", "STRATEGY", "WHY")
    rows: list[Sequence[Part]] = [[(word, "bold") for word in heading]]
    for each in evictions:
        downtime = ("yes", "red") if each.downtime else "no"
        rows.append([*_whose(each), each.predicted_node or "-", downtime, each.strategy, each.why])
    return columns(rows)


def _whose(eviction: Eviction) -> list[str]:
    workload = (eviction.workload or "").partition("/")[2]
    return [eviction.namespace, eviction.pod, workload or "-", eviction.node or "-"]
