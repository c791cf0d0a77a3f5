"""One reader for every form in which people keep a policy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from descheduler.plugins.args import one_of, suggest
from descheduler.policy import foreign, launch, openshift, v1alpha1, wrappers
from descheduler.policy.compile import Policy, compile_policy, stray_keys
from descheduler.policy.document import API_VERSION, KIND
from descheduler.policy.draft import Draft, blank
from descheduler.policy.problems import MAX_PROBLEMS, InvalidPolicy, Problem
from descheduler.policy.schema import Path, descend
from descheduler.policy.syntax import PLACEHOLDER, UNFILLED, Document, Origin, parse
from descheduler.policy.wrappers import BODY, RENDERED
from descheduler.text import listed, shorten

V1ALPHA1, V1ALPHA2 = "descheduler/v1alpha1", "descheduler/v1alpha2"
_VERSIONS = (API_VERSION, V1ALPHA2, V1ALPHA1)
_BODY_KEYS = {"profiles", "strategies", "presets"}
_BODY_VERSION = "deschedulerPolicyAPIVersion"  # in the values of upstream's chart
_METADATA = (
    *("name", "generateName", "namespace", "labels", "annotations", "finalizers", "uid"),
    *("resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "selfLink"),
    *("deletionGracePeriodSeconds", "ownerReferences", "managedFields"),
)
_RECORDS = ("DeschedulerRun", "DeschedulerReport")  # the other kinds of our API group
_WORKLOADS = ("CronJob", "Deployment", "Job")


class Form(StrEnum):
    RESOURCE = KIND
    V1ALPHA2 = "v1alpha2 policy"
    V1ALPHA1 = "v1alpha1 policy"
    CONFIG_MAP = "ConfigMap"
    MANIFESTS = "ConfigMap and workload"
    HELM_VALUES = "Helm values"
    HELM_RELEASE = "HelmRelease"
    OUR_VALUES = "values of this operator's chart"
    OPENSHIFT = openshift.KIND


@dataclass(frozen=True)
class Found:
    name: str
    policy: Policy
    notices: list[str]  # those of the reading, then the policy's own
    form: Form
    written: dict[str, Any]  # the spec as plain data
    metadata: dict[str, Any]  # of a DeschedulerPolicy object; empty for the other forms


@dataclass
class _Candidate:
    document: Document
    draft: Draft
    form: Form
    name: str = "default"
    metadata: dict[str, Any] = field(default_factory=dict)


_PassedOver = list[tuple[dict[str, Any], str]]  # objects that are no policy, each with its place


def read_policies(data: bytes, filename: str) -> list[Found]:
    """Every policy in a file, and at least one. Any problem refuses the whole file."""
    documents = parse(data, Origin(filename))
    found: list[Found] = []
    problems: list[Problem] = []
    named: dict[str, str] = {}
    passed_over: _PassedOver = []
    for candidate in _search(documents, passed_over):
        if candidate.metadata.get("name"):
            _claim_name(candidate, named)
        try:
            found.append(_finish(candidate))
        except InvalidPolicy as error:
            problems += error.problems
        if len(problems) > MAX_PROBLEMS:
            break
    problems[:0] = [each for document in documents for each in document.repeats][:MAX_PROBLEMS]
    if problems or not found:
        raise InvalidPolicy(problems or [_nothing_in(documents, passed_over, filename)])
    return found


def _claim_name(candidate: _Candidate, named: dict[str, str]) -> None:
    """kubectl would apply both, and the second would silently replace the first."""
    at = (*candidate.draft.root[:-1], "metadata", "name")
    if first := named.get(candidate.name):
        candidate.draft.refuse(at, f"the policy at {first} has this name too", "rename one")
    named.setdefault(candidate.name, candidate.document.place(at))


def _nothing_in(documents: list[Document], passed_over: _PassedOver, filename: str) -> Problem:
    if all(blank(document.value) for document in documents):
        return Problem((), "the file is empty", place=filename)
    for value, place in passed_over:
        if problem := foreign.of_object(value):
            return replace(problem, place=place)
    kinds = listed(shorten(str(value["kind"]), 63) for value, _ in passed_over if value.get("kind"))
    message = f"found no {KIND}, and no Helm values that hold one" + (kinds and f", in its {kinds}")
    fix = f"if the values are elsewhere or are the chart's defaults, give the output of: {RENDERED}"
    return Problem((), message, fix, filename)


def _name(value: dict[str, Any], otherwise: str = "default") -> str:
    metadata = value.get("metadata")
    return str((isinstance(metadata, dict) and metadata.get("name")) or otherwise)


def _objects(value: object, at: Path = ()) -> Iterator[tuple[dict[str, Any], Path]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, (*at, index))
    elif isinstance(value, dict) and str(value.get("kind")).endswith("List"):
        yield from _objects(value.get("items"), (*at, "items"))
    elif isinstance(value, dict):
        yield value, at


def _search(documents: list[Document], passed_over: _PassedOver) -> Iterator[_Candidate]:
    objects = [(document, *each) for document in documents for each in _objects(document.value)]
    workloads = [value for _, value, _ in objects if value.get("kind") in _WORKLOADS]
    for document, value, at in objects:
        if candidate := _policy_object(document, value, at):
            yield candidate
            continue
        passed_over.append((value, document.place(at)))
        for held in wrappers.contents(value, at):
            for candidate in _in_wrapper(document, held, passed_over):
                yield _wrapped(candidate, value, held, workloads)


def _policy_object(document: Document, value: dict[str, Any], at: Path) -> _Candidate | None:
    kind, version = value.get("kind"), value.get("apiVersion")
    if kind == openshift.KIND:
        return _Candidate(document, openshift.translate(value, at), Form.OPENSHIFT, _name(value))
    if foreign.of_object(value):
        return None
    if (kind == KIND and "spec" in value) or (version == API_VERSION and kind not in _RECORDS):
        return _resource(document, value, at)
    bare_body = not version and not kind and BODY not in value and _BODY_KEYS & value.keys()
    if kind == KIND or version in (V1ALPHA1, V1ALPHA2) or bare_body:
        return _upstream(document, value, at)
    return None


def _in_wrapper(
    document: Document, held: wrappers.Held, passed_over: _PassedOver
) -> Iterator[_Candidate]:
    value, at = held.value, held.at
    if isinstance(value, str):
        yield from _search(document.embedded(at), passed_over)
    elif BODY in value:
        yield _upstreams_values(document, value, at)
    elif policies := wrappers.our_policies(value):
        for name, spec in policies.items():
            draft = Draft((*at, "policies", name), dict(spec))
            yield _Candidate(document, draft, Form.OUR_VALUES, name)
    elif candidate := _policy_object(document, value, at):
        yield candidate


def _wrapped(
    candidate: _Candidate,
    wrapper: dict[str, Any],
    held: wrappers.Held,
    workloads: list[dict[str, Any]],
) -> _Candidate:
    """A policy takes its name from what holds it, and perhaps how it is run."""
    kind = wrapper.get("kind")
    if candidate.form in (Form.HELM_VALUES, Form.OUR_VALUES):
        wrappers.apply_release(candidate.draft, held.release)
    if candidate.form in (Form.RESOURCE, Form.OUR_VALUES, Form.OPENSHIFT):
        return candidate
    if kind == "ConfigMap" and candidate.form in (Form.V1ALPHA1, Form.V1ALPHA2):
        launched = launch.from_workloads(candidate.draft, _name(wrapper), workloads)
        candidate.form = Form.MANIFESTS if launched else Form.CONFIG_MAP
    elif kind == "HelmRelease" and candidate.form == Form.HELM_VALUES:
        candidate.form = Form.HELM_RELEASE
    return replace(candidate, name=_name(wrapper, held.release_name or candidate.name))


def _upstreams_values(document: Document, values: dict[str, Any], at: Path) -> _Candidate:
    draft = Draft((*at, BODY))
    draft.spec |= draft.map_at(values[BODY], draft.root)
    launch.from_values(draft, values, at)
    if not draft.spec.get("profiles") or "strategies" in draft.spec:
        draft.notices.append(
            "Helm may have merged chart defaults that are not in this file; for the policy as it "
            f"runs, convert the output of: {RENDERED}"
        )
    declared = draft.spec.pop("apiVersion", None)
    _check_kind(draft, draft.spec.pop("kind", KIND), draft.root)
    _by_shape(draft, values.get(_BODY_VERSION) or declared, (*at, _BODY_VERSION))
    for key in _BODY_KEYS & values.keys():
        draft.refuse((*at, key), "the chart ignores it here", f"it belongs under {BODY}")
    return _Candidate(document, draft, Form.HELM_VALUES)


def _check_kind(draft: Draft, kind: object, at: Path) -> None:
    if kind != KIND:
        draft.refuse((*at, "kind"), f"it must be {KIND}")


def _resource(document: Document, value: dict[str, Any], at: Path) -> _Candidate:
    draft = Draft((*at, "spec"))
    draft.spec |= draft.map_at(value.get("spec"), draft.root)
    _check_kind(draft, value.get("kind"), at)
    if value.get("apiVersion") != API_VERSION:
        draft.refuse((*at, "apiVersion"), f"for a policy with a spec it must be {API_VERSION}")
    draft.problems += (replace(problem, at=at + problem.at) for problem in stray_keys(value))
    metadata = draft.map_at(value.get("metadata"), at := (*at, "metadata"))
    for key in metadata:
        if key not in _METADATA:
            draft.refuse((*at, key), "unknown key", suggest(key, _METADATA) or "check its indent")
    if not re.fullmatch(r"(?=.{,253}$)[a-z0-9]([-a-z0-9.]*[a-z0-9])?", name := _name(value)):
        draft.refuse((*at, "name"), f"{name!r} is not a name", "use a-z, 0-9, '-' and '.'")
    if metadata.get("namespace"):
        draft.notices.append("metadata.namespace does not narrow a policy, which is cluster-wide")
    return _Candidate(document, draft, Form.RESOURCE, name, metadata)


def _upstream(document: Document, value: dict[str, Any], at: Path) -> _Candidate:
    draft = Draft(at, dict(value))
    _check_kind(draft, draft.spec.pop("kind", KIND), at)
    draft.spec.pop("metadata", None)  # kustomize demands a name of every file
    if (declared := draft.spec.pop("apiVersion", None)) is None:
        # Upstream takes such a file for an empty policy, so it has never evicted anything.
        version = V1ALPHA1 if "strategies" in value else V1ALPHA2
        draft.refuse((*at, "apiVersion"), "it is required", f"add apiVersion: {version}")
    form = _by_shape(draft, declared, (*at, "apiVersion"))
    return _Candidate(document, draft, form, _name(value))


def _by_shape(draft: Draft, declared: object, declared_at: Path) -> Form:
    """Brings the body to v1alpha2. Its shape decides which version it is, where the shape can."""
    if declared is not None and declared not in (V1ALPHA1, V1ALPHA2):
        draft.refuse(declared_at, f"unknown version {declared!r}", one_of(str(declared), _VERSIONS))
    keys = {V1ALPHA1: "strategies", V1ALPHA2: "profiles"}
    shapes = [version for version, key in keys.items() if not blank(draft.spec.get(key))]
    version = shapes[0] if len(shapes) == 1 else declared
    if len(shapes) == 2 and declared is None:
        draft.refuse((*draft.root, "strategies"), "profiles is set too", "keep one of them")
    elif declared in (V1ALPHA1, V1ALPHA2) and version != declared:
        draft.notices.append(f"declared as {declared}, but read by its shape as {version}")
    other = "profiles" if version == V1ALPHA1 else "strategies"
    if not blank(draft.spec.pop(other, None)):
        draft.notices.append(f"{other} is ignored, because the policy is declared as {declared}")
    if version != V1ALPHA1:
        return Form.V1ALPHA2
    v1alpha1.translate(draft)
    return Form.V1ALPHA1


def _placeholders(value: object, at: Path) -> Iterator[Path]:
    if isinstance(value, str) and PLACEHOLDER.search(value):
        yield at
    elif isinstance(value, dict | list):
        for step, held in value.items() if isinstance(value, dict) else enumerate(value):
            if step not in ("query", "memoryQuery"):  # PromQL has ${name} of its own
                yield from _placeholders(held, (*at, step))


def _is_placeholder(document: object, at: Path) -> bool:
    *_, (_, value) = descend({}, document, at)
    return isinstance(value, str) and bool(PLACEHOLDER.search(value))


def _finish(candidate: _Candidate) -> Found:
    draft, document = candidate.draft, candidate.document
    problems = draft.problems
    try:
        policy = compile_policy(draft.spec)
    except InvalidPolicy as error:
        problems += map(draft.traced, foreign.in_plugins(draft.spec) or error.problems)
    # Whatever else is wrong with a placeholder, that it is one comes first.
    unfilled = {draft.traced(Problem(at, "")).at for at in _placeholders(draft.spec, ("spec",))}
    unfilled |= {p.at for p in problems if _is_placeholder(document.value, p.at)}
    problems = [p for p in problems if p.at not in unfilled]
    problems += [Problem(at, *UNFILLED) for at in sorted(unfilled, key=str)]
    if problems := problems[: MAX_PROBLEMS + 1]:
        problems.sort(key=lambda problem: (document.line(problem.at), problem.path))
        raise InvalidPolicy(replace(p, place=document.place(p.at)) for p in problems)
    notices = draft.notices + policy.notices
    return Found(candidate.name, policy, notices, candidate.form, draft.spec, candidate.metadata)
