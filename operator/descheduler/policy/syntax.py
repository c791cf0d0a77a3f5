"""Reads YAML and JSON as kubectl does, within limits, and remembers the line of every key."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from descheduler.policy.problems import InvalidPolicy, Problem
from descheduler.policy.schema import Path

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_VALUES = 200_000  # in a file, with every alias expanded
MAX_DEPTH = 100
_STRING_VALUES = 200  # Opening the YAML in a string takes as long as reading this many values.

PLACEHOLDER = re.compile(r"\$\{[A-Za-z_][^}\n]{0,200}\}|\{\{[^}\n]{0,200}\}\}")
UNFILLED = ("it holds an unfilled placeholder", "render the template first, or write the value")
# How JSON escapes an emoji, and the one piece of JSON that the YAML parser refuses.
_SURROGATES = re.compile(rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_PASTED = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace its no-break spaces with plain ones",
    "```": "remove the Markdown fence",
}
_TAG = "tag:yaml.org,2002:"
_EXPONENT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+$")


class _Loader(yaml.CSafeLoader):
    """Kubernetes turns YAML into JSON: keys and dates are text, and 6e+02 is the integer 600."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def construct_number(self, node: yaml.ScalarNode) -> object:
        if ":" in node.value or len(node.value) > 100:  # 22:00 is a time, not 1320 in base 60
            return node.value
        if node.tag.endswith("int"):
            return self.construct_yaml_int(node)
        number = self.construct_yaml_float(node)
        return int(number) if number.is_integer() else number


for _type in ("int", "float"):
    _Loader.add_constructor(_TAG + _type, _Loader.construct_number)
for _type in ("timestamp", "value"):
    _Loader.add_constructor(_TAG + _type, lambda _, node: node.value)
_Loader.add_implicit_resolver(_TAG + "float", _EXPONENT, list("-+0123456789"))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


# Quotes the text that kubectl, unlike PyYAML, would read as a boolean or a number.
_Dumper.add_implicit_resolver(_TAG + "bool", re.compile("[yYnN]$"), list("yYnN"))
_Dumper.add_implicit_resolver(
    _TAG + "float", re.compile(r"[-+]?(0[oOxXbB][0-9a-fA-F_]+|[0-9_.]+([eE][-+]?[0-9]+)?)$"), None
)


def dump(documents: list[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=100)


@dataclass
class Tally:
    """The values read so far from one file, with those of the documents within its strings."""

    values: int = 0


@dataclass(frozen=True)
class Origin:
    """Where some text is: a file, or a string within one that starts on `line`."""

    filename: str
    line: int = 1
    keeps_lines: bool = True
    tally: Tally = field(default_factory=Tally)

    def line_of(self, offset: int) -> int:
        return self.line + (offset if self.keeps_lines else 0)

    def place(self, offset: int) -> str:
        return f"{self.filename}:{self.line_of(offset)}"

    def refusal(self, offset: int, message: str, fix: str = "") -> InvalidPolicy:
        return InvalidPolicy([Problem((), message, fix, self.place(offset))])


@dataclass(frozen=True)
class Document:
    value: Any
    node: yaml.Node
    origin: Origin
    repeats: list[Problem]  # keys written twice, in it or in a document that `embedded` has given

    def _find(self, path: Path) -> tuple[yaml.Node, int]:
        """The node as far along `path` as there is one, and the line that introduces it."""
        node, line = self.node, self.node.start_mark.line
        for step in path:
            if isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
                node = node.value[int(step)]
                line = node.start_mark.line
                continue
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            # Merged keys come first, and the last one wins.
            if not (pair := next((p for p in reversed(pairs) if p[0].value == step), None)):
                break
            node, line = pair[1], pair[0].start_mark.line
        return node, line

    def line(self, path: Path) -> int:
        return self._find(path)[1]

    def place(self, path: Path) -> str:
        return self.origin.place(self.line(path))

    def embedded(self, path: Path) -> list["Document"]:
        """The documents inside the string at `path`."""
        node, _ = self._find(path)
        block = getattr(node, "style", None) == "|"
        line = self.origin.line_of(node.start_mark.line + block)
        origin = replace(self.origin, line=line, keeps_lines=block and self.origin.keeps_lines)
        origin.tally.values += _STRING_VALUES
        documents = parse(node.value, origin)
        self.repeats.extend(problem for document in documents for problem in document.repeats)
        return [replace(document, repeats=self.repeats) for document in documents]


def parse(data: bytes | str, origin: Origin) -> list[Document]:
    if len(data) > MAX_FILE_BYTES:
        raise origin.refusal(0, f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB")
    if isinstance(data, bytes):
        data = _SURROGATES.sub(lambda pair: json.loads(b'"%s"' % pair[0]).encode(), data)
    try:
        _check_size(data, origin)
        nodes = list(yaml.compose_all(data, Loader=_Loader))
        repeats = [list(_repeats(node, (), origin)) for node in nodes]  # before merges are made
        return [
            Document(_Loader("").construct_document(node), node, origin, found)
            for node, found in zip(nodes, repeats, strict=True)
        ]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, data, origin) from None
    except yaml.reader.ReaderError as error:
        message = f"byte {error.position} is not text: {error.reason}"
        raise origin.refusal(0, message, "save the file as UTF-8") from None
    except (ValueError, KeyError, IndexError, TypeError) as error:  # as from `!!int five`
        raise origin.refusal(0, f"a value does not suit its YAML tag: {error}") from None


def _syntax_error(error: yaml.MarkedYAMLError, data: bytes | str, origin: Origin) -> InvalidPolicy:
    line = error.problem_mark.line if error.problem_mark else 0
    lines = (data if isinstance(data, str) else data.decode(errors="replace")).split("\n")
    text = "".join(lines[line : line + 1])
    if PLACEHOLDER.search(text):
        return origin.refusal(line, *UNFILLED)
    near = "".join(lines[max(line - 1, 0) : line + 1])
    fix = next((fix for mark, fix in _PASTED.items() if mark in near), "")
    context = error.context or ""
    if context and error.context_mark and error.context_mark.line != line:
        context += f" from line {origin.line_of(error.context_mark.line)}"
    return origin.refusal(line, f"not valid YAML: {error.problem} {context}".strip(), fix)


def _check_size(data: bytes | str, origin: Origin) -> None:
    """Counts on the stream of events, before anything recurses or an alias is expanded."""
    total = origin.tally.values
    anchored: dict[str | None, tuple[int, int]] = {}  # values and depth
    open_: list[list[Any]] = [[None, 0, 0]]  # anchor, the total before it, and depth within
    for event in yaml.parse(data, Loader=_Loader):
        line, depth = event.start_mark.line if event.start_mark else 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append([event.anchor, total, 0])
            anchored[event.anchor] = (MAX_VALUES, 0)  # an alias to it from within never ends
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, within = open_.pop()
            depth = within + 1
            anchored[anchor] = (total - before, depth)
        elif isinstance(event, yaml.AliasEvent):
            values, depth = anchored.get(event.anchor, (0, 0))
            total += values
        elif isinstance(event, yaml.ScalarEvent):
            values = 1 + len(event.value) // 100
            anchored[event.anchor] = (values, 0)
            total += values
        open_[-1][2] = max(open_[-1][2], depth)
        if total > MAX_VALUES:
            message = f"the file has more than {MAX_VALUES:,} values, with its aliases expanded"
            raise origin.refusal(line, message)
        if len(open_) + depth > MAX_DEPTH:
            raise origin.refusal(line, f"the file is nested more than {MAX_DEPTH} levels deep")
    origin.tally.values = total


def _repeats(node: yaml.Node, path: Path, origin: Origin) -> Iterator[Problem]:
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield from _repeats(item, (*path, index), origin)
    elif isinstance(node, yaml.MappingNode):
        seen: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):  # which is how {{ .Values.x }} parses
                raise InvalidPolicy([Problem(path, *UNFILLED, origin.place(line))])
            if key.value in seen and key.tag != _TAG + "merge":
                message = f"the key is repeated from line {origin.line_of(seen[key.value])}"
                yield Problem((*path, key.value), message, "merge the two", origin.place(line))
            seen.setdefault(key.value, line)
            yield from _repeats(value, (*path, key.value), origin)
