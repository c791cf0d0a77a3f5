"""What is wrong with a policy: where, what, and how to mend it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from descheduler.errors import UserError
from descheduler.plugins.args import Mistake, one_of, suggest
from descheduler.plugins.evictor.default_evictor import DefaultEvictorArgs
from descheduler.policy.schema import Path, Schema, descend, fields, schema_of
from descheduler.text import printable, shorten

MAX_PROBLEMS = 100

_EXPECTED = {
    "bool_type": "true or false",
    "dict_type": "a map",
    "model_type": "a map",
    "list_type": "a list",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
}


def dotted(path: Path) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{shorten(step, 80)}" for step in path)
    return "".join(steps).removeprefix(".")


@dataclass(frozen=True)
class Problem:
    at: Path
    message: str
    fix: str = ""
    place: str = ""  # file and line, where the policy came from a file

    @property
    def path(self) -> str:
        return dotted(self.at)

    def __str__(self) -> str:
        what = shorten(self.message, 400) + (f"; {self.fix}" if self.fix else "")
        return printable(": ".join(part for part in (self.place, self.path, what) if part))


class InvalidPolicy(UserError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))


def explain(error: ValidationError, model: type[BaseModel], data: object) -> Iterator[Problem]:
    """The errors of validating `data`, in the user's terms."""
    errors = error.errors(include_url=False)[:MAX_PROBLEMS]
    yield from (_problem(details, model, data) for details in errors)
    if (more := error.error_count() - MAX_PROBLEMS) > 0:
        yield Problem((), f"there are {more} more errors")
    elif unknown := {each["loc"] for each in errors if each["type"] == "extra_forbidden"}:
        yield from _hidden_by(unknown, model, data)


def _problem(details: ErrorDetails, model: type[BaseModel], data: object) -> Problem:
    at = tuple(step for step in details["loc"] if step != "[key]")
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        return Problem((*at, *cause.at), str(cause), cause.fix)
    return Problem(at, *_wording(details, list(descend(schema_of(model), data, at))))


def _hidden_by(unknown: set[Path], model: type[BaseModel], data: object) -> Iterator[Problem]:
    """Pydantic skips the rules that relate a map's keys while one of them is unknown."""
    try:
        model.model_validate(_without(unknown, data, ()))
    except ValidationError as error:
        for details in error.errors(include_url=False)[:MAX_PROBLEMS]:
            problem = _problem(details, model, data)
            # What is wrong with the map as a whole, such as no criterion, is likely that key.
            if not any(at[: len(problem.at)] == problem.at for at in unknown):
                yield problem


def _without(paths: set[Path], value: object, at: Path) -> object:
    if isinstance(value, list):
        return [_without(paths, item, (*at, index)) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    return {k: _without(paths, v, (*at, k)) for k, v in value.items() if (*at, k) not in paths}


def _wording(details: ErrorDetails, trail: list[tuple[Schema, Any]]) -> tuple[str, str]:
    kind, value = details["type"], details["input"]
    if kind == "extra_forbidden":
        return "unknown key", _home_of(str(details["loc"][-1]), value, trail[:-1] or trail)
    if kind == "missing":
        return "it is required", "add it"
    if kind == "literal_error" and (choices := trail[-1][0].get("enum")):
        return f"{_shown(value)} is not allowed", one_of(str(value), [str(c) for c in choices if c])
    if kind in _EXPECTED:
        return wrong_type(_EXPECTED[kind], value)
    return details["msg"].removeprefix("Value error, ").replace("Input should", "it must"), ""


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    if isinstance(value, bool) or value is None:
        return "nothing" if value is None else str(value).lower()
    return shorten(repr(value), 80)


def wrong_type(expected: str, value: object) -> tuple[str, str]:
    fix = ""
    if expected == "a list":
        fix = "start each entry with a dash, or put them in brackets"
    elif expected == "text" and isinstance(value, int | float):
        fix = "put it in quotes"
    elif expected != "a map" and isinstance(value, str):
        fix = "write it with no quotes or unit"
    return f"expected {expected}, found {_shown(value)}", fix


def _below(key: str, known: Schema, depth: int) -> str:
    """The nearest path under which `key` is known."""
    for name, schema in known.items():
        if key in schema.get("properties", {}):
            return name
    for name, schema in known.items() if depth else ():
        if rest := _below(key, schema.get("properties", {}), depth - 1):
            return f"{name}.{rest}"
    return ""


def _home_of(key: str, value: object, trail: list[tuple[Schema, Any]]) -> str:
    """Where an unknown key belongs, or what it may have been meant to be."""
    *outer, known = (fields(schema, held) for schema, held in trail)
    nested = {name: schema for name, schema in known.items() if name != "presetEvictor"}
    if close := suggest(key, known, cutoff=0.85):
        return close
    if below := _below(key, nested, depth=1):
        return f"{key} belongs under {below}"
    if key not in ("labelSelector", "nodeSelector") and key in fields(
        schema_of(DefaultEvictorArgs), None
    ):
        return f"{key} belongs in the args of DefaultEvictor"
    if isinstance(value, dict) and value and value.keys() <= known.keys():
        return "remove it, and move its keys up a level"
    for around in reversed(outer):
        if key in around:
            return f"{key} belongs further out, beside {next(k for k in around if k != key)}"
    return one_of(key, known) if known else "remove it"
