"""Writes the files that are made from the models and the chart. --check only compares them."""

import argparse
import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import example_snapshot
import manifests

from descheduler.plugins import registry
from descheduler.policy import admission, crd
from descheduler.policy.document import PolicySpec
from descheduler.policy.history import Report, RunStatus
from descheduler.policy.presets import PRESETS
from descheduler.policy.profiles import home_of
from descheduler.policy.schema import Schema, choices, default_of, schema_of, type_name
from descheduler.policy.status import PolicyStatus
from descheduler.policy.syntax import dump

ROOT = Path(__file__).resolve().parent.parent
BANNER = "Generated from the policy models by `make generate`. Do not edit."


def rows(schema: Schema, prefix: str, seen: dict[str, str], section: str) -> Iterator[str]:
    """A table row for each key. A block that came before is named, not repeated."""
    for key, field in schema["properties"].items():
        path, block = prefix + key, field.get("items", field)
        text = field["description"]
        if allowed := choices(field):
            text += f" Values: {', '.join(f'`{word}`' for word in allowed)}."
        here = f"`{path}` in [{section}](#{section.lower()})"
        first = seen.setdefault(json.dumps(block.get("properties")), here)
        if "properties" in block and first != here:
            text += f" Keys as for {first}."
        default = "" if (value := default_of(field)) is None else f"`{json.dumps(value)}`"
        if key in schema.get("required", ()):
            default = "required"
        text = text.replace("|", r"\|").replace("*", r"\*")
        yield f"| `{path}` | {type_name(field)} | {default} | {text} |"
        if "properties" in block and first == here:
            yield from rows(block, path + ("[]." if "items" in field else "."), seen, section)


def reference() -> str:
    # presetEvictor is a second use of DefaultEvictor's arguments, which belong in its own section.
    evictor = json.dumps(schema_of(registry.load("DefaultEvictor").Args)["properties"])
    seen = {evictor: "[DefaultEvictor](#defaultevictor)"}

    def table(schema: Schema, section: str) -> list[str]:
        head = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
        return [*head, *rows(schema, "", seen, section), ""]

    lines = ["# Field reference", "", f"<!-- {BANNER} -->", ""]
    lines += ["Every key of a DeschedulerPolicy. [Policies](policy.md) shows how they combine.", ""]
    lines += ["## spec", "", *table(schema_of(PolicySpec), "spec")]
    lines += ["## Presets", "", "| Preset | Strategy | Args |", "|---|---|---|"]
    for preset, strategies in PRESETS.items():
        for name, args in strategies.items():
            lines.append(f"| `{preset}` | {name} | {f'`{json.dumps(args)}`' if args else ''} |")
    lines += ["", "## Plugin arguments", ""]
    for name in registry.built_in():
        plugin = registry.load(name)
        summary = " ".join((inspect.getdoc(plugin) or "").split("\n\n")[0].split())
        point = "" if home_of(name) == "filter" else f" Enable it under `{home_of(name)}`."
        lines += [f"### {name}", "", summary + point, "", *table(schema_of(plugin.Args), name)]
    lines += ["## status", "", *table(schema_of(PolicyStatus), "status")]
    lines += ["## DeschedulerRun", "", "Its `status`. See [History](history.md).", ""]
    lines += table(schema_of(RunStatus), "DeschedulerRun")
    lines += ["## DeschedulerReport", "", "Its `report`.", ""]
    lines += table(schema_of(Report), "DeschedulerReport")
    return "\n".join(lines)


def generated() -> dict[str, str]:
    installed = {
        "deschedulerpolicies.yaml": [crd.definition()],
        "deschedulerruns.yaml": [crd.run_definition(), crd.report_definition()],
        "admission.yaml": admission.manifests(),
    }
    files = {
        f"{folder}/{name}": f"# {BANNER}\n{dump(documents)}"
        for name, documents in installed.items()
        for folder in ("crds", "charts/descheduler-operator/files")
    }
    return (
        files | manifests.render() | example_snapshot.render() | {"docs/reference.md": reference()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="exit 1 if a file is out of date")
    check = parser.parse_args().check
    stale = []
    for name, text in generated().items():
        path = ROOT / name
        if not path.exists() or path.read_text() != text:
            stale.append(name)
            if not check:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)
    if check and stale:
        sys.exit(f"out of date: {', '.join(stale)}; run make generate")


if __name__ == "__main__":
    main()
