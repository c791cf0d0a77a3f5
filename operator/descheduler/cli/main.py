"""The `descheduler` command. Command modules import heavy libraries only inside a command."""

import os
import sys
from io import TextIOWrapper

from descheduler.cli import history, local, policies, preview, release_pods, run
from descheduler.errors import UserError
from descheduler.text import printable

# Upstream's command line has no subcommand, so the root belongs to the module that serves it.
app = run.app
app.rich_markup_mode = None
app.pretty_exceptions_enable = False
for module in (preview, history, policies, local, release_pods):
    app.add_typer(module.app)


_KUBECTL_OPTIONS = ("--kubeconfig", "--context", "--namespace", "-n")


def _command_first(args: list[str]) -> list[str]:
    """kubectl's own options may come before the command, as they may in kubectl."""
    at = 0
    while at < len(args) and args[at].partition("=")[0] in _KUBECTL_OPTIONS:
        at += 1 if "=" in args[at] else 2
    if at < len(args) and not args[at].startswith("-"):
        return [args[at], *args[:at], *args[at + 1 :]]
    return args


def main() -> None:
    # Nothing here multiplies matrices, and a BLAS thread per core costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has arrows, bars and accents
    try:
        app(_command_first(sys.argv[1:]))
    except UserError as error:
        for line in str(error).split("\n"):
            print(f"error: {printable(line)}", file=sys.stderr)
        sys.exit(1)
