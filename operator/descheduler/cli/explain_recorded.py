"""`explain` from what the operator has recorded, where the pod cannot be planned here and now.

That is so for a pod that is gone, and for a user who may read one namespace and not the cluster.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from descheduler.cli import past
from descheduler.cli.history_views import entries, present
from descheduler.cli.kinds import BUILT_IN, kind_named
from descheduler.cli.past import Past, WorkloadName
from descheduler.cli.terminal import say
from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError, Unreachable, connect
from descheduler.policy.history import ReportedEviction, Staying
from descheduler.policy.status import stamp

_EARLIER = 5  # past evictions that are shown as text
_PATHS = {
    "": "/api/v1/namespaces/{}/pods",
    "replicationcontroller": "/api/v1/namespaces/{}/replicationcontrollers",
    "job": "/apis/batch/v1/namespaces/{}/jobs",
    "cronjob": "/apis/batch/v1/namespaces/{}/cronjobs",
}


@dataclass(frozen=True)
class _Subject:
    """A pod or a workload."""

    namespace: str
    name: str
    kind: str = ""  # "" for a pod

    def __str__(self) -> str:
        return "/".join(filter(None, (self.namespace, self.kind, self.name)))

    def covers(self, pods: list[str], workload: str | None) -> bool:
        return (
            WorkloadName(self.kind, self.name).matches(workload) if self.kind else self.name in pods
        )


def explain(
    text: str,
    namespace: str | None,
    form: str,
    kubeconfig: Path | None,
    context: str | None,
    otherwise: UserError,
) -> None:
    """Prints the answer. `otherwise` is why planning gave none, and is raised if this has none."""
    forbidden = isinstance(otherwise, ApiError) and otherwise.status == 403
    if isinstance(otherwise, Unreachable | ApiError) and not forbidden:
        raise otherwise

    async def read() -> tuple[_Subject, bool, Past]:
        async with connect(kubeconfig, context) as api:
            subject = _subject(text, namespace, api.namespace or "default")
            found = await past.read(api, subject.namespace)
            return subject, await _exists(api, subject), found

    try:
        subject, exists, found = asyncio.run(read())
    except UserError as error:
        raise (UserError(f"{otherwise}\n{error}") if forbidden else otherwise) from None
    evictions = [e for e in found.evictions if subject.covers([e.pod], e.workload)][::-1]
    if exists and not forbidden and not subject.kind:
        raise otherwise
    if not evictions and not (exists and forbidden):
        what = f"{subject.kind or 'pod'} {subject.name}"
        missing = UserError(f"there is no {what} in namespace {subject.namespace}")
        raise missing if forbidden else otherwise
    planned = [e for e in found.planned if exists and subject.covers([e.pod], e.workload)]
    staying = [s for s in found.report.staying if exists and subject.covers(s.pods, s.workload)]
    sentences = [*map(_planned, planned), *(_staying(subject, each) for each in staying)]
    if exists and forbidden and not sentences:
        sentences.append(_unlisted(subject, found))
    for eviction in evictions[:_EARLIER]:
        sentences += _evicted(eviction)
    fields = {
        "summary": sentences[0],
        "namespace": subject.namespace,
        "pod": "" if subject.kind else subject.name,
        "gone": not exists,
        "policies": [],
        "planned": entries(planned),
        "staying": [each.as_json() for each in staying],
        "evictions": entries(evictions),
    }
    notices = ["you may not list the cluster, so this is what the last runs found"] * forbidden
    present("Explanation", form, notices, fields, map(say, sentences))


def _subject(text: str, namespace: str | None, default: str) -> _Subject:
    """Takes `[NAMESPACE/][KIND/]NAME`."""
    *prefixes, name = text.split("/", 2)
    kind = ""
    if prefixes and (len(prefixes) == 2 or kind_named(prefixes[0]) in BUILT_IN):
        kind = kind_named(prefixes.pop())
    if prefixes and namespace not in (None, prefixes[0]):
        raise UserError(f"{text} is not in namespace {namespace}")
    namespace = prefixes[0] if prefixes else namespace or default
    return _Subject(namespace, name, "" if kind == "pod" else kind)


async def _exists(api: Api, subject: _Subject) -> bool:
    if subject.kind and subject.kind not in BUILT_IN:
        return True  # Where its kind is served is not known, so its pods must speak for it.
    path = _PATHS.get(subject.kind, f"/apis/apps/v1/namespaces/{{}}/{subject.kind}s")
    only = {"fieldSelector": f"metadata.name={subject.name}"}
    return bool((await api.request("GET", path.format(subject.namespace), params=only))["items"])


def _planned(entry: ReportedEviction) -> str:
    when = f"if run {entry.run} is approved" if entry.run else "if its dry run is turned off"
    landing = f"; its replacement should land on {entry.predicted_node}" * bool(
        entry.predicted_node
    )
    by = f"{entry.strategy} of policy {entry.policy}"
    return f"{entry.namespace}/{entry.pod} would be evicted by {by} {when}: {entry.why}{landing}"


def _staying(subject: _Subject, entry: Staying) -> str:
    pod = f"{subject.namespace}/{entry.pods[0] if subject.kind and entry.pods else subject.name}"
    others = f", like {entry.count - 1} more of its workload" * (entry.count > 1)
    remedy = f" To change that: {entry.remedy}" if entry.remedy else ""
    selected = f"{entry.strategy} of policy {entry.policy} selected it: {entry.why}."
    return f"{pod} stays{others}: {entry.message}. {selected}{remedy}"


def _unlisted(subject: _Subject, found: Past) -> str:
    report = found.report
    listed = sum(len(each.pods) for each in report.staying) + len(found.planned)
    if listed < report.total_staying + report.total_planned:
        return (
            f"{subject} is not among the {listed} selected pods that this namespace's report has "
            "room for; ask about its workload, as deploy/NAME"
        )
    return f"{subject} stays: no strategy selected it in the last runs"


def _evicted(entry: ReportedEviction) -> Iterator[str]:
    when = f" at {stamp(entry.time.timestamp())}" if entry.time else ""
    origin = f" from {entry.node}" if entry.node else ""
    by = f"{entry.strategy} of policy {entry.policy} (run {entry.run})"
    verb = "was to be evicted" if entry.outcome == "Kept" else "was evicted"
    yield f"{entry.namespace}/{entry.pod} {verb}{origin}{when} by {by}: {entry.why}"
    landing = f" on {entry.actual_node}" if entry.actual_node else ""
    successor = f"Replaced by {entry.replacement}{landing}. " if entry.replacement else ""
    yield f"  {successor}Outcome: {': '.join(filter(None, (entry.outcome, entry.message)))}"
