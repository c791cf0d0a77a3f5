"""The base of every model that users write, and the arguments that several plugins share."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from descheduler.cluster import selectors
from descheduler.cluster.selectors import Requirement, Selector
from descheduler.scheduling.profiles import EVERY_CHECK, Check


class Mistake(ValueError):
    """What a validator raises to say how to mend a value. `at` leads from it to the culprit."""

    def __init__(self, message: str, fix: str = "", *at: str | int) -> None:
        super().__init__(message)
        self.fix = fix
        self.at = at


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.7) -> str:
    """A did-you-mean for `word`, or "" where nothing comes close."""
    folded = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower()[:100], folded, n=1, cutoff=cutoff)
    return f"did you mean {folded[close[0]]}?" if close else ""


def one_of(word: str, choices: Collection[str]) -> str:
    return suggest(word, choices) or f"use one of {', '.join(choices)}"


class Model(BaseModel):
    """Fields are snake_case here and camelCase in a policy. No key is ever dropped."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        alias_generator=to_camel,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if value is not None or key not in known}

    def _exclusive(self, first: str, second: str) -> None:
        if getattr(self, first) and getattr(self, second):
            both = f"{to_camel(first)} and {to_camel(second)}"
            raise Mistake(f"{both} are both set", "keep one of them", to_camel(second))


class Text(str):
    """A string with a syntax of its own, which `check` enforces."""

    def check(self) -> object:
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        def parse(value: str) -> Text:
            text = cls(value)
            text.check()
            return text

        text = core_schema.str_schema(strict=True, max_length=4096)
        return core_schema.no_info_after_validator_function(parse, text)


_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})")
_LONGEST = 2**63 / 1e9  # what Go's durations can hold


class Duration(Text):
    """A length of time as Go writes it: 90s, 1h30m."""

    def check(self) -> float:
        if self != "0" and (not self or len(self) > 64 or _DURATION_PART.sub("", self)):
            fix = "write it like 90s, 5m or 1h30m; a day is 24h"
            raise Mistake(f"{self!r} is not a duration", fix)
        total = sum(float(count) * _UNITS[unit] for count, unit in _DURATION_PART.findall(self))
        if total > _LONGEST:
            raise Mistake(f"{self!r} is too long", "the most is 292 years")
        return total

    seconds = cached_property(check)


class SelectorText(Text):
    """A label selector as kubectl takes it: a=b,c!=d,e in (f,g),!h."""

    def check(self) -> Selector:
        try:
            return selectors.parse_selector(self)
        except ValueError as error:
            raise Mistake(str(error), "write it like a=b,c!=d,e in (f,g),!h") from None

    selector = cached_property(check)


def matching(pattern: str, what: str, fix: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise Mistake(f"{value!r} is not {what}", fix)
        return value

    return AfterValidator(check)


def parsed_by(parse: Callable[[Any], object], written_as: object) -> PlainValidator:
    """For a value with several spellings, where a union would report one error for each."""
    return PlainValidator(parse, json_schema_input_type=written_as)


_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_WORD_FIX = "use up to 63 letters, digits, '-', '_' and '.'"
KEY_PATTERN = rf"(?:[a-z0-9][-a-z0-9.]{{0,252}}/)?{_WORD}"
VALUE_PATTERN = rf"(?:{_WORD})?"

Count = Annotated[int, Field(ge=0, lt=2**63)]
Percent = Annotated[float, Field(ge=0, le=100)]
Name = Annotated[str, Field(min_length=1, max_length=253)]
LabelKey = Annotated[str, matching(KEY_PATTERN, "a label key", f"{_WORD_FIX}, after any prefix/")]
LabelValue = Annotated[str, matching(VALUE_PATTERN, "a label value", _WORD_FIX)]
_NAMESPACE = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
NamespaceName = Annotated[str, matching(_NAMESPACE, "a namespace's name", "use a-z, 0-9 and '-'")]
NamespaceOrPrefix = Annotated[
    str,
    matching(
        rf"(?:{_NAMESPACE}|[a-z0-9][-a-z0-9]{{0,61}}\*)",
        "a namespace's name",
        "give one name an entry, or a prefix such as openshift-*",
    ),
]

_BUILT_IN_KINDS = (
    "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob",
    "ReplicationController", "Node",
)  # fmt: skip


def _kind(value: str) -> str:
    """An excluded "statefulsets" would protect nothing. A custom VMDeployment is no slip."""
    plural = value.endswith("s") and value[:-1] in _BUILT_IN_KINDS
    meant = not plural and any(kind in value for kind in _BUILT_IN_KINDS)
    fix = "" if meant else suggest(value, _BUILT_IN_KINDS, cutoff=0.85)
    if fix or not re.fullmatch("[A-Z][A-Za-z0-9-]*", value):
        raise Mistake(f"{value!r} is not a kind", fix or "write it as in a manifest: StatefulSet")
    return value


OwnerKind = Annotated[Name, AfterValidator(_kind)]


class Namespaces(Model):
    include: list[NamespaceOrPrefix] = Field(
        [], description="Only pods in these namespaces. A name that ends in * is a prefix."
    )
    exclude: list[NamespaceOrPrefix] = Field(
        [], description="No pods in these namespaces. A name that ends in * is a prefix."
    )

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        self._exclusive("include", "exclude")
        return self

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.include or self.exclude)

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(name[:-1] for name in self._listed if name.endswith("*"))

    def admits(self, name: str) -> bool:
        return (name in self._listed or name.startswith(self._prefixes)) == bool(self.include)


class OwnerKinds(Model):
    include: list[OwnerKind] = Field(
        [], description="Only pods with an owner of one of these kinds."
    )
    exclude: list[OwnerKind] = Field([], description="No pods with an owner of one of these kinds.")

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        self._exclusive("include", "exclude")
        return self

    def admits(self, kinds: Iterable[str]) -> bool:
        """`kinds` are those of a pod's owners and of its top owner."""
        listed = self.include or self.exclude
        return any(kind in listed for kind in kinds) == bool(self.include)


class Expression(Model):
    key: LabelKey = Field(description="The label's key.")
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"] = Field(
        description="How the label relates to the values."
    )
    values: list[LabelValue] = Field([], description="For In and NotIn only.")

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            need = "takes no values" if self.values else "needs values"
            raise Mistake(f"{self.operator} {need}", "only In and NotIn have values", "values")
        return self


class LabelSelector(Model):
    match_labels: dict[LabelKey, LabelValue] = Field({}, description="Labels that must be equal.")
    match_expressions: list[Expression] = Field([], description="Requirements that must all hold.")

    @cached_property
    def selector(self) -> Selector:
        rest = (Requirement(e.key, e.operator, tuple(e.values)) for e in self.match_expressions)
        return Selector.of(self.match_labels) & Selector(tuple(rest))


class NamespacedArgs(Model):
    namespaces: Namespaces = Field(
        default_factory=Namespaces, description="The namespaces whose pods may be evicted."
    )


class ScopedArgs(NamespacedArgs):
    """The two arguments with which most strategies narrow the pods that they may evict."""

    label_selector: LabelSelector = Field(
        default_factory=LabelSelector, description="Only pods with these labels may be evicted."
    )


class FitToggles(Model):
    requests: bool = Field(True, description="The node has room for the pod's requests.")
    tolerate_taints: bool = Field(True, description="The pod tolerates the node's taints.")
    affinity: bool = Field(True, description="The node meets the pod's required node affinity.")
    node_selector: bool = Field(True, description="The node matches the pod's nodeSelector.")
    schedulable: bool = Field(True, description="The node is not cordoned.")
    pod_affinity: bool = Field(True, description="Required pod affinity and anti-affinity hold.")
    topology_spread: bool = Field(True, description="DoNotSchedule spread constraints hold.")
    host_ports: bool = Field(True, description="The pod's host ports are free.")
    volumes: bool = Field(True, description="The pod's volumes can be attached there.")
    resource_claims: bool = Field(True, description="The pod has no ResourceClaims.")


_CONDITIONS = {
    "MatchSelector": {Check.SELECTOR, Check.AFFINITY},
    "TaintsAndTolerations": {Check.TAINTS},
    "InsufficientResources": {Check.RESOURCES},
    "SchedulableNodes": {Check.SCHEDULABLE},
    "PodAffinity": {Check.POD_AFFINITY},
    "TopologySpread": {Check.SPREAD},
    "HostPorts": {Check.PORTS},
    "Volumes": {Check.VOLUMES},
    "ResourceClaims": {Check.RESOURCE_CLAIMS},
    "NoCheck": set(),
}


@dataclass(frozen=True)
class FitSetting:
    """Which of the scheduler's filters a destination must pass. The rest are assumed to pass."""

    checks: frozenset[Check] = EVERY_CHECK
    elsewhere: bool = False  # it was literally `true`, so even a restart needs another node


def _listed_checks(names: list[object]) -> frozenset[Check]:
    checks: set[Check] = set()
    for index, name in enumerate(names):
        found = _CONDITIONS.get(name or "NoCheck") if isinstance(name, str) else None
        if found is None:
            fix = one_of(str(name), _CONDITIONS)
            raise Mistake(f"{name!r} is not a nodeFit condition", fix, index)
        if not found and len(names) > 1:
            raise Mistake(f"{name!r} turns every check off", "it must stand alone", index)
        checks |= found
    return frozenset(checks) if names else EVERY_CHECK


def _fit(value: object) -> FitSetting:
    if isinstance(value, bool):
        return FitSetting(elsewhere=True) if value else FitSetting(frozenset())
    if isinstance(value, list):
        return FitSetting(_listed_checks(value))
    if isinstance(value, dict):
        toggles = FitToggles.model_validate(value).model_dump(by_alias=True)
        return FitSetting(frozenset(Check(name) for name, on in toggles.items() if on))
    raise Mistake(f"{value!r} is not a nodeFit", "use true, false, a list or a map of toggles")


NodeFit = Annotated[FitSetting, parsed_by(_fit, bool | list[str] | FitToggles)]
NODE_FIT_FORMS = (
    f"Takes true, false, a map of toggles, or a list of {', '.join(_CONDITIONS)}. "
    "Left out, every check is made. A check that is off is assumed to pass."
)
