"""What a preview works on: policies and a cluster, each from a file or from the API server."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descheduler.cli.policies import read_file
from descheduler.cli.view.nodes import with_measured
from descheduler.cluster.kinds import Loaded
from descheduler.cluster.snapshot import Snapshot, Workload
from descheduler.cluster.usage import Usage
from descheduler.errors import UserError
from descheduler.execution import incident, pacing
from descheduler.planning import planner
from descheduler.planning.plan import Command, Measurements, Move, Plan, Progress
from descheduler.planning.preview.effects import Cluster, apply_plan
from descheduler.planning.settings import Settings
from descheduler.policy import timing
from descheduler.policy.compile import InvalidPolicy, Policy, compile_resource
from descheduler.policy.document import API_VERSION, PLURAL
from descheduler.policy.status import PolicyStatus
from descheduler.scheduling.profiles import version_notice
from descheduler.text import plural

if TYPE_CHECKING:
    from descheduler.kube.client import Api

_OBJECT_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")
_NO_USAGE = "a snapshot file holds no measured load; leave out --snapshot to measure it now"


@dataclass(frozen=True)
class Source:
    snapshots: Sequence[Path] = ()
    kubeconfig: Path | None = None
    context: str | None = None
    secret_namespaces: Sequence[str] = ()
    allow_directing: bool | None = None  # None leaves it to what the cluster has installed


@dataclass(frozen=True)
class Subject:
    """A policy, with all that a run of it would know besides the snapshot."""

    name: str
    policy: Policy
    notices: Sequence[str] = ()
    progress: Progress = field(default_factory=Progress)
    peers: Sequence[Settings] = ()
    usage: Measurements = field(default_factory=dict)

    def plan(self, snapshot: Snapshot) -> Plan:
        settings = self.policy.settings
        plan = planner.plan(snapshot, settings, self.progress, self.usage, self.peers)
        if not any(usage.nodes for usage in self.usage.values()):
            return plan
        after = apply_plan(Cluster(snapshot, self.usage), plan, settings).usage
        return replace(plan, loads=with_measured(plan.loads, self.usage, after))

    def waves(self, snapshot: Snapshot, runs: Iterable[tuple[Move, ...]]) -> dict[str, int]:
        """The wave of each eviction within its run, by the pod's UID."""
        found: dict[str, int] = {}
        for moves in runs:
            plan = Plan(snapshot.time, (Command(None, moves),))
            waves = pacing.waves(plan, snapshot, self.policy.settings)
            found.update(zip((move.pod.uid for move in moves), waves, strict=True))
        return found


# On its way out, asyncio.run builds the repr of its result: here that is every pod in the cluster.
@dataclass(frozen=True, repr=False)
class Inputs:
    snapshot: Snapshot
    subjects: list[Subject]
    notices: list[str]
    namespace: str = "default"  # of the kubeconfig's context


def gather(source: Source, policy: str | None, name: str | None, one: bool) -> Inputs:
    """`policy` is a file, the name of a policy in the cluster, or None for all of those."""
    if source.snapshots and policy is None:
        raise UserError("a snapshot holds no policies; name a file with --policy")
    if policy == "-" and Path("-") in source.snapshots:
        raise UserError("the policy and the snapshot cannot both come from standard input")
    if source.snapshots and policy is not None and not _is_file(policy):
        raise UserError(f"{policy} is not a file, and a snapshot holds no policies")
    subjects = None
    if policy is not None and _is_file(policy):
        found = [Subject(each.name, each.policy, each.notices) for each in read_file(policy)]
        subjects = _chosen(found, name, policy)
        if one and len(subjects) > 1:
            raise UserError(f"{policy} holds {_names(subjects)}; choose one with --name")
    if source.snapshots and subjects:
        return _from_files(
            source.snapshots, _with_directing(subjects, bool(source.allow_directing))
        )
    import asyncio

    return asyncio.run(_from_cluster(source, subjects, policy or name))


def _is_file(policy: str) -> bool:
    if policy.endswith((".yaml", ".yml", ".json")) or not _OBJECT_NAME.fullmatch(policy):
        return True
    return Path(policy[:255]).is_file()


def _names(subjects: Sequence[Subject]) -> str:
    return ", ".join(subject.name for subject in subjects) or "none"


def _chosen(subjects: list[Subject], name: str | None, where: str) -> list[Subject]:
    """Each is told of the others that evict, since it must not undo their work."""
    live = [s for s in subjects if not s.policy.spec.dry_run and not s.policy.spec.suspend]
    chosen = [
        replace(subject, peers=[other.policy.settings for other in live if other is not subject])
        for subject in subjects
        if name in (None, subject.name)
    ]
    if name is not None and not chosen:
        raise UserError(f"{where} has no policy named {name}; it has {_names(subjects)}")
    return chosen


def _with_directing(subjects: list[Subject], allowed: bool) -> list[Subject]:
    return [replace(each, policy=each.policy.with_directing(allowed)) for each in subjects]


def _from_files(paths: Sequence[Path], subjects: list[Subject]) -> Inputs:
    from descheduler.kube.files import read_snapshot_files

    loaded = read_snapshot_files(paths, time.time())
    notices = _weaknesses(loaded, "the snapshot has no")
    if not loaded.timed:
        notices.append("the snapshot does not say when it was taken, so ages count until now")
    notices += _gaps(loaded)
    if any(subject.policy.settings.usage_queries for subject in subjects):
        notices.append(_NO_USAGE)
    unmeasured = [
        replace(s, usage=dict.fromkeys(s.policy.settings.usage_queries, Usage(problem=_NO_USAGE)))
        for s in subjects
    ]
    return _inputs(loaded.snapshot, unmeasured, notices)


async def _from_cluster(source: Source, subjects: list[Subject] | None, name: str | None) -> Inputs:
    from descheduler.kube.client import connect
    from descheduler.kube.listing import read_cluster

    notices: list[str] = []
    async with connect(source.kubeconfig, source.context) as api:
        if subjects is None:
            subjects = await _installed(api, name, notices)
        loaded = await read_cluster(api)
        asked = source.allow_directing
        subjects = _with_directing(subjects, await _has_directing(api) if asked is None else asked)
        subjects = [await _measured(s, api, loaded.snapshot, source) for s in subjects]
    notices += _weaknesses(loaded, "you may not list")
    return replace(
        _inputs(loaded.snapshot, subjects, notices), namespace=api.namespace or "default"
    )


async def _has_directing(api: "Api") -> bool:
    """The chart creates the admission policy's parameter only when directing is allowed."""
    from descheduler.execution.methods.direct_parameter import PATH
    from descheduler.kube.client import ApiError

    collection, _, name = PATH.rpartition("/")
    try:
        # Previews need no verb but list.
        found = await api.request(
            "GET", collection, params={"fieldSelector": f"metadata.name={name}"}
        )
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return False
    return bool(found["items"])


async def _installed(api: "Api", name: str | None, notices: list[str]) -> list[Subject]:
    from descheduler.kube.client import ApiError

    try:
        resources = (await api.request("GET", f"/apis/{API_VERSION}/{PLURAL}"))["items"]
    except ApiError as error:
        if error.status != 404:
            raise
        resources = []
    subjects = []
    for resource in resources:
        try:
            subjects.append(_subject(resource))
        except InvalidPolicy as error:
            invalid = f"policy {resource['metadata']['name']} is invalid and evicts nothing"
            if resource["metadata"]["name"] == name:
                raise UserError(f"{invalid}\n{error}") from None
            notices.append(f"{invalid}: {error.problems[0]}")
    if not subjects and name is None:
        raise UserError("the cluster has no valid DeschedulerPolicy; name a file with --policy")
    return _chosen(subjects, name, "there is no such file, and the cluster")


def _subject(resource: dict[str, Any]) -> Subject:
    policy, status = (
        compile_resource(resource),
        PolicyStatus.model_validate(resource.get("status", {})),
    )
    backoffs = {Workload(b.namespace, b.kind, b.name): b.until.timestamp() for b in status.backoffs}
    notices = list(policy.notices)
    if status.pause:
        until = f"{status.pause.until:%Y-%m-%dT%H:%M:%SZ}"
        notices.append(f"it has paused itself until {until}: {status.pause.message}")
    return Subject(resource["metadata"]["name"], policy, notices, Progress(backoffs=backoffs))


async def _measured(subject: Subject, api: "Api", snapshot: Snapshot, source: Source) -> Subject:
    if not subject.policy.settings.usage_queries:
        return subject
    from descheduler.usage.access import Access
    from descheduler.usage.meter import measure_once, notices

    access = Access(secret_namespaces=frozenset(source.secret_namespaces))
    usage = await measure_once(api, snapshot, subject.policy, access)
    return replace(subject, usage=usage, notices=[*subject.notices, *notices(usage)])


def _gaps(loaded: Loaded) -> list[str]:
    """What was made of the parts that a hand-written snapshot leaves out."""
    pods, nodes = loaded.snapshot.pods.values(), loaded.snapshot.nodes.values()
    gaps = (
        ("status", loaded.presumed_ready, "pod", "each is taken to be Running and Ready"),
        ("creationTimestamp", sum(not p.created for p in pods), "pod", "no age limit selects them"),
        ("capacity", sum(not n.allocatable for n in nodes), "node", "no pod fits there"),
    )
    return [
        f"the snapshot has no {field} for {plural(count, noun)}, so {result}"
        for field, count, noun, result in gaps
        if count
    ]


def _weaknesses(loaded: Loaded, lack: str) -> list[str]:
    return [f"{lack} {kind.resource}, so {kind.without}" for kind in loaded.missing]


def _inputs(snapshot: Snapshot, subjects: list[Subject], notices: list[str]) -> Inputs:
    if trouble := incident.describe(snapshot.nodes.values()):
        notices.append(trouble)
    for subject in subjects:
        unmodelled = version_notice(snapshot.version, subject.policy.settings.schedulers)
        remarks = (*subject.notices, *_held_back(subject.policy, snapshot.time), unmodelled)
        notices += [f"policy {subject.name}: {remark}" for remark in remarks if remark]
    return Inputs(snapshot, subjects, notices)


def _held_back(policy: Policy, now: float) -> list[str]:
    """A preview shows what a run would do, even where no run would do it at present."""
    causes = {
        "it is suspended": policy.spec.suspend,
        "it has dryRun on": policy.spec.dry_run,
        "it is outside its windows": not timing.window_open(policy.spec, now),
    }
    return [f"{cause}, so it evicts nothing for now" for cause, holds in causes.items() if holds]
