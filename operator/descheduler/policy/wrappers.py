"""Finds Helm values and policies inside whatever holds them: a ConfigMap, a Flux HelmRelease, an
Argo CD Application, a kustomization, a k3s HelmChart, a parent chart's values, and their like.

Nothing here knows those kinds. Each keeps the values as a map or as a string of YAML, somewhere.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from descheduler.policy.document import KIND
from descheduler.policy.draft import Draft, as_list, blank, dig
from descheduler.policy.schema import Path
from descheduler.text import listed, shorten

BODY = "deschedulerPolicy"  # where the values of upstream's chart hold the policy
RENDERED = "helm get manifest RELEASE"

# These hold earlier copies: kubectl's last-applied annotation, and Argo CD's history and last sync.
_RECORDS = ("metadata", "status", "operation")
# Other strings, such as scripts, need not be YAML.
_HOLDS_POLICY = re.compile(
    rf"""kind["']?: *["']?(?:{KIND}|KubeDescheduler)|{BODY}["']?:"""
    r"""|apiVersion["']?: *["']?descheduler/v1alpha"""
    r"""|^ *policies: *\r?\n(?: .*\n|\r?\n){1,30}? +(?:presets|profiles):""",
    re.MULTILINE,
)
_MORE_VALUES = (
    *("valuesFrom", "valueFiles", "valuesFile", "valuesFiles"),
    *("additionalValuesFiles", "valuesSecrets", "fileParameters"),
)
# The values that decide what is evicted, and when.
_DECISIVE = re.compile(
    rf"(?:^|\.)(?:{BODY}|policies|cmdOptions|command)\b"
    r"|^(?:descheduler\.)?(?:kind|schedule|timeZone|deschedulingInterval|suspend)$"
)


@dataclass(frozen=True)
class Held:
    """Helm values, a policy object, or a string that may hold either."""

    value: dict[str, Any] | str
    at: Path
    release: dict[str, Any]  # the map around it, which may give Helm more values

    @property
    def release_name(self) -> str:
        return str(self.release.get("releaseName") or "")


def contents(wrapper: dict[str, Any], at: Path) -> Iterator[Held]:
    yield from _within({k: v for k, v in wrapper.items() if k not in _RECORDS}, at, {})


def our_policies(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The specs, by name, if these are values of this operator's chart."""
    policies = values.get("policies")
    entries = policies.items() if isinstance(policies, dict) else ()
    specs = {name: spec for name, spec in entries if isinstance(spec, dict)}
    return specs if any({"presets", "profiles"} & spec.keys() for spec in specs.values()) else {}


def apply_release(draft: Draft, release: dict[str, Any]) -> None:
    """Helm merges values from several places. A `--dry-run` in another must not go unseen."""
    for key in _MORE_VALUES:
        if release.get(key):
            draft.notices.append(f"the release's {key} are not in this file")
    parameters = [dig(each, "name") for each in as_list(release.get("parameters"))]
    parameters += [dig(each, "name") for each in as_list(release.get("set"))]
    parameters += release["set"] if isinstance(release.get("set"), dict) else ()
    if names := listed(shorten(str(n), 80) for n in parameters if _DECISIVE.search(str(n))):
        message = f"the release overrides {names}, which only Helm can merge"
        draft.refuse(draft.root, message, f"give the output of: {RENDERED}")


def _within(value: object, at: Path, release: dict[str, Any]) -> Iterator[Held]:
    if isinstance(value, str) and _HOLDS_POLICY.search(value):
        yield Held(value, at, release)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _within(item, (*at, index), release)
    elif isinstance(value, dict) and (BODY in value or our_policies(value) or _is_policy(value)):
        yield Held(value, at, release)
    elif isinstance(value, dict):
        for key, held in value.items():
            # Argo CD ignores `values` where there is a `valuesObject`.
            if key != "values" or blank(value.get("valuesObject")):
                yield from _within(held, (*at, key), value if "values" in key else release)


def _is_policy(value: dict[str, Any]) -> bool:
    """A reference to a policy, as in a patch's target or a CRD, has a kind and no body."""
    has_body = {"spec", "profiles", "strategies"} & value.keys()
    return value.get("kind") in (KIND, "KubeDescheduler") and bool(has_body)
