"""Label selectors, node selectors and tolerations, with Kubernetes' matching rules."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

Labels = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def _integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class Requirement(Struct, frozen=True, gc=False):
    key: str
    operator: str  # In, NotIn, Exists, DoesNotExist, Gt or Lt
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or None for a missing label, satisfies it."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                have, bound = _integer(value), _integer(self.values[0])
                if have is None or bound is None:
                    return False
                return have > bound if self.operator == "Gt" else have < bound
        return False


class Selector(Struct, frozen=True, cache_hash=True, gc=False):
    """All requirements must hold, so an empty selector matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, labels: Labels) -> "Selector":
        return cls(tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels)))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # twice as fast as all()
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(tuple(dict.fromkeys(self.requirements + other.requirements)))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "In"),))  # what a null selector means


class NodeTerm(Struct, frozen=True, cache_hash=True, gc=False):
    """Requirements on a node's labels and on its name. An empty term matches nothing."""

    labels: tuple[Requirement, ...] = ()
    names: tuple[Requirement, ...] = ()


class Taint(Struct, frozen=True, gc=False):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


class Toleration(Struct, frozen=True, gc=False):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return Requirement(self.key, self.operator, (self.value,)).accepts(taint.value)
        return self.operator == "Exists" or self.value == taint.value


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)


_CLAUSE = r"""(?x)\s*(?:
    !\s*(?P<absent>[\w./-]+)
    | (?P<key>[\w./-]+)
      (?: \s*(?P<sign>==|=|!=|<|>)\s*(?P<value>[\w.-]*)
        | \s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\) )?
)\s*(?P<end>,|\Z)"""
_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"([a-z0-9]([a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_NAME}"
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}
_OPERATORS |= {">": "Gt", "<": "Lt"}


def parse_selector(text: str) -> Selector:
    """Reads the form that `kubectl -l` takes, such as "tier in (a,b),!canary"."""
    requirements, position, more = [], 0, bool(text.strip())
    while more:
        clause = re.compile(_CLAUSE, re.ASCII).match(text, position)
        if clause is None:
            raise ValueError(
                f"expected key, !key, key=value, key!=value or key in (a,b) at {text[position:]!r}"
            )
        requirements.append(_requirement(clause))
        position, more = clause.end(), bool(clause["end"])
    return Selector(tuple(requirements))


def _requirement(clause: re.Match[str]) -> Requirement:
    key = clause["absent"] or clause["key"]
    if not re.fullmatch(_KEY, key):
        raise ValueError(f"{key!r} is not a valid label key")
    operator = _OPERATORS.get(clause["sign"] or clause["word"])
    if operator is None:
        return Requirement(key, "DoesNotExist" if clause["absent"] else "Exists")
    listed = [clause["value"]] if clause["sign"] else clause["values"].split(",")
    values = tuple(value.strip() for value in listed)
    for value in values:
        if operator in ("Gt", "Lt") and _integer(value) is None:
            raise ValueError(f"{key} can be compared only with an integer, not {value!r}")
        if value and not re.fullmatch(_NAME, value, re.ASCII):
            raise ValueError(f"{value!r} is not a valid label value")
    return Requirement(key, operator, values)
