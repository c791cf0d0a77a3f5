"""Commands that run a local control plane."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def demo() -> None:
    """Watch the operator rebalance a cluster on a local control plane.

    It needs Linux and the sandbox extra, and never touches your own kubeconfig or cluster.
    """
    from descheduler.cli import showcase

    showcase.demo()


@app.command()
def sandbox(
    empty: Annotated[bool, typer.Option("--empty", help="Start with no nodes or pods.")] = False,
    kubernetes: Annotated[
        str | None, typer.Option(metavar="VERSION", help="From 1.30 to 1.34, which is the default.")
    ] = None,
) -> None:
    """Run a local control plane, with the CRDs and the demo's cluster, until Ctrl-C.

    It needs Linux and the sandbox extra, and never touches your own kubeconfig or cluster.
    """
    from descheduler.cli import showcase

    showcase.sandbox(empty, kubernetes)
