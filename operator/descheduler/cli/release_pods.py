"""`descheduler release-pods`, for when no operator is left to lift its own scheduling gates."""

from typing import Annotated

import typer

from descheduler.cli.preview import Context, Kubeconfig

app = typer.Typer()

_STOP = "First delete the admission policy's parameter, so that no more pods are held."


@app.command("release-pods")
def release_pods(
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    stop_directing: Annotated[bool, typer.Option("--stop-directing", help=_STOP)] = False,
) -> None:
    """Lift the scheduling gate off every pod that directing has left held.

    The operator does this by itself, so it is needed only if no operator is running.
    """
    import asyncio

    from descheduler.execution.methods import direct_parameter, direct_pods
    from descheduler.kube.client import connect

    async def release() -> None:
        async with connect(kubeconfig, context) as api:
            if stop_directing:
                await direct_parameter.delete(api)
            held = await direct_pods.list_gated(api)
            for namespace, name in held:
                await direct_pods.lift(api, namespace, name)
                print(f"Released {namespace}/{name}.")
            if not held:
                print("No pod is held.")

    asyncio.run(release())
