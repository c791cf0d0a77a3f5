"""Commands that run a local control plane."""

import typer

app = typer.Typer()
