"""Commands that read policies offline."""

import typer

app = typer.Typer()
