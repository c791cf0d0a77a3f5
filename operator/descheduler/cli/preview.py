"""Commands that show what would happen, and never write to a cluster."""

import typer

app = typer.Typer()
