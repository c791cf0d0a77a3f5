"""Commands that evict: the operator, and upstream's command line."""

import typer

app = typer.Typer()
