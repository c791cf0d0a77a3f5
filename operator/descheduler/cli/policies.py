"""Commands that read policies offline."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from descheduler.cli.output import writing
from descheduler.errors import UserError
from descheduler.text import plural, printable

if TYPE_CHECKING:
    from descheduler.policy.formats import Found

app = typer.Typer()

_FORMS = "A policy, Helm values, a manifest that holds either, or a KubeDescheduler"


def read_file(path: str | Path) -> "list[Found]":
    """The policies in a file, or on standard input for `-`."""
    from descheduler.policy.formats import read_policies
    from descheduler.policy.syntax import MAX_FILE_BYTES

    name = str(path)
    try:
        with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(printable(f"{name}: {error.strerror}")) from None
    return read_policies(data, _shown(name))


def _shown(name: str) -> str:
    return "<stdin>" if name == "-" else name


@app.command()
def validate(
    files: Annotated[list[str], typer.Argument(help=f"{_FORMS}; - is standard input.")],
) -> None:
    """Check policies without a cluster. Exits 1 if any is invalid."""
    errors = []
    for file in files:
        try:
            policies = read_file(file)
        except UserError as error:
            errors.append(str(error))
            continue
        for found in policies:
            profiles = found.policy.settings.profiles
            names = [strategy.name for profile in profiles for strategy in profile.strategies]
            runs = (
                f"{plural(len(profiles), 'profile')}: {', '.join(dict.fromkeys(names)) or 'idle'}"
            )
            lines = [f"{_shown(file)}: {found.name} is valid ({found.form}; {runs})"]
            lines += (f"  notice: {notice}" for notice in found.notices)
            with writing(None):
                print(*map(printable, lines), sep="\n", flush=True)
    if errors:
        raise UserError("\n".join(errors))


@app.command()
def convert(
    file: Annotated[str, typer.Argument(help=f"{_FORMS}; - is standard input.")],
) -> None:
    """Print a policy as a DeschedulerPolicy, and on stderr where it will differ from upstream."""
    from descheduler.policy.convert import differences, resources
    from descheduler.policy.syntax import dump

    policies = read_file(file)
    converted = resources(policies)
    with writing(None) as destination:
        destination.write(dump(converted).encode())
    for found, resource in zip(policies, converted, strict=True):
        name = f"{resource['metadata']['name']}: " if len(policies) > 1 else ""
        for label, lines in (("notice", found.notices), ("differs", differences(found))):
            for line in lines:
                print(printable(f"{label}: {name}{line}"), file=sys.stderr)
