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
        for requirement in self.requirements:  # noqa: SIM110 - twice as fast as all()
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
