"""The `descheduler` command. Command modules import heavy libraries only inside a command."""

import os
import sys

from descheduler.cli import local, policies, preview, run
from descheduler.errors import UserError
from descheduler.text import printable

# Upstream's command line has no subcommand, so the root belongs to the module that serves it.
app = run.app
app.rich_markup_mode = None
app.pretty_exceptions_enable = False
for module in (preview, policies, local):
    app.add_typer(module.app)


def main() -> None:
    # Nothing here multiplies matrices, and a BLAS thread per core costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except UserError as error:
        for line in str(error).split("\n"):
            print(f"error: {printable(line)}", file=sys.stderr)
        sys.exit(1)
