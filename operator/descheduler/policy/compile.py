"""Turns a policy as it was written into the settings that the planner runs."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from descheduler.planning.settings import Limits, Profile, Settings
from descheduler.plugins import registry
from descheduler.plugins.args import one_of
from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.policy import notices, presets
from descheduler.policy.document import RESOURCE_KEYS, WHERE_POSSIBLE, PolicySpec
from descheduler.policy.problems import MAX_PROBLEMS, InvalidPolicy, Problem, explain
from descheduler.policy.profiles import DEFAULT_EVICTOR, ProfileSpec, wiring_mistakes
from descheduler.policy.schema import fields, schema_of

__all__ = ["InvalidPolicy", "Policy", "compile_policy", "compile_resource", "stray_keys"]

MAX_SPEC_BYTES = 256 * 1024


@dataclass(frozen=True)
class Policy:
    spec: PolicySpec
    settings: Settings
    notices: list[str]

    def with_directing(self, available: bool) -> "Policy":
        """The policy as it runs where replacements can, or cannot, be directed."""
        directing = available and self.spec.directing
        return replace(self, settings=replace(self.settings, directing=directing))


def compile_resource(resource: Mapping[str, Any]) -> Policy:
    """Like `compile_policy`, for a whole object. A `dryRun` beside `spec` must not go unseen."""
    problems = list(stray_keys(resource))
    try:
        policy = compile_policy({} if resource.get("spec") is None else resource["spec"])
    except InvalidPolicy as error:
        raise InvalidPolicy(problems + error.problems) from None
    if problems:
        raise InvalidPolicy(problems)
    return policy


def stray_keys(resource: Mapping[str, Any]) -> Iterator[Problem]:
    for key in resource:
        if key not in RESOURCE_KEYS:
            inside = key in fields(schema_of(PolicySpec), None)
            fix = f"{key} belongs under spec" if inside else one_of(key, RESOURCE_KEYS)
            yield Problem((key,), "unknown key", fix)


def compile_policy(spec: Mapping[str, Any]) -> Policy:
    parsed = _parse(dict(spec) if isinstance(spec, Mapping) else spec)
    written = [*parsed.profiles]
    written += [
        presets.expand(name, parsed.preset_evictor, parsed.preset_args) for name in parsed.presets
    ]
    remarks = list(notices.of_policy(parsed))
    profiles = []
    for index, each in enumerate(written):
        profile, said = _profile(each, index)
        profiles.append(profile)
        remarks += [f"profile {each.name or index + 1}: {remark}" for remark in said]
    settings = Settings(
        profiles=tuple(profiles),
        nodes=parsed.node_selector.selector,
        limits=Limits(
            total=parsed.max_no_of_pods_to_evict_total,
            per_node=parsed.max_no_of_pods_to_evict_per_node,
            per_namespace=parsed.max_no_of_pods_to_evict_per_namespace,
        ),
        schedulers={each.name: each.profile() for each in parsed.scheduler.described},
        max_unavailable=parsed.disruption.max_unavailable,
        sampling_risk=parsed.disruption.sampling_risk_percent / 100,
        grace_seconds=parsed.grace_period_seconds,
        steering=parsed.steering,
        replace_first=bool(parsed.disruption.replace_first),
        plain_fallback=parsed.disruption.replace_first == WHERE_POSSIBLE,
    )
    if problems := list(_missing_providers(parsed, settings)):
        raise InvalidPolicy(problems)
    return Policy(parsed, settings, list(dict.fromkeys(remarks)))


def _parse(spec: object) -> PolicySpec:
    if len(json.dumps(spec, separators=(",", ":"), default=str)) > MAX_SPEC_BYTES:
        message = f"the policy is larger than {MAX_SPEC_BYTES // 1024} KiB"
        raise InvalidPolicy([Problem(("spec",), message, "split it, or select by labels")])
    profiles = spec.get("profiles") if isinstance(spec, dict) else None
    problems = [
        Problem(("profiles", index, *mistake.at), str(mistake), mistake.fix)
        for index, profile in enumerate(profiles if isinstance(profiles, list) else ())
        for mistake in wiring_mistakes(profile)
    ][:MAX_PROBLEMS]
    try:
        parsed = PolicySpec.model_validate(spec)
    except ValidationError as error:
        problems[:0] = explain(error, PolicySpec, spec)
    if problems:
        raise InvalidPolicy(replace(p, at=("spec", *p.at)) for p in problems)
    return parsed


def _profile(spec: ProfileSpec, index: int) -> tuple[Profile, list[str]]:
    args = {entry.name: entry.args for entry in reversed(spec.plugin_config)}
    args.setdefault(DEFAULT_EVICTOR, DefaultEvictorArgs())
    remarks = notices.of_profile(spec)
    plugins: dict[str, Any] = {}
    for name in spec.plugins.running():
        try:
            plugins[name] = registry.load(name)(args[name])
            remarks += plugins[name].notices()
        except Exception as error:  # an out-of-tree plugin can raise anything
            problem = Problem(("spec", "profiles", index), f"{name} failed to start: {error!r}")
            raise InvalidPolicy([problem]) from error
    evictors = spec.plugins.evictors()
    points = {point: tuple(plugins[name] for name in names) for point, names in evictors.items()}
    strategies = tuple(plugins[name] for name in spec.plugins.strategies())
    return Profile(spec.name, strategies, **points), remarks


def _missing_providers(spec: PolicySpec, settings: Settings) -> Iterator[Problem]:
    for source in sorted({query.source for query in settings.usage_queries} - set(spec.providers)):
        yield Problem(
            ("spec", "metricsProviders"),
            f"load is to be measured by {source}, which has no entry",
            f"add one with source: {source} and its url",
        )
