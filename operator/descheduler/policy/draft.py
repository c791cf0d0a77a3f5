"""A spec under assembly from some other form, with the way back to where each part was written."""

from dataclasses import dataclass, field, replace
from typing import Any

from descheduler.policy.problems import Problem, wrong_type
from descheduler.policy.schema import Path


def blank(value: object) -> bool:
    """Whether it says nothing: null, or a map or list of nothing."""
    if isinstance(value, dict):
        return all(map(blank, value.values()))
    return value is None or value == []


def dig(value: object, *keys: str) -> Any:
    """What is at these keys, or None if anything on the way is not a map."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


@dataclass
class Draft:
    root: Path  # where the body is in its document
    spec: dict[str, Any] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    origins: dict[Path, Path] = field(default_factory=dict)  # from the spec to the document

    def take(self, key: str, value: object, written_at: Path) -> None:
        if value is not None and value is not False:
            self.spec[key] = value
            self.origins[(key,)] = written_at

    def refuse(self, written_at: Path, message: str, fix: str = "") -> None:
        self.problems.append(Problem(written_at, message, fix))

    def map_at(self, value: object, written_at: Path) -> dict[str, Any]:
        """`value`, which should be a map or nothing."""
        if isinstance(value, dict):
            return value
        if value is not None:
            self.refuse(written_at, *wrong_type("a map", value))
        return {}

    def traced(self, problem: Problem) -> Problem:
        """A problem of the finished spec, with the path that its author wrote."""
        at = problem.at[1:]
        for length in range(len(at), 0, -1):
            if (origin := self.origins.get(at[:length])) is not None:
                return replace(problem, at=origin + at[length:])
        return replace(problem, at=self.root + at)
