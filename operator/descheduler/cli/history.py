"""The commands `history` and `approve`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from descheduler.cli.preview import Context, Form, Kubeconfig, Output
from descheduler.errors import UserError
from descheduler.text import plural, printable

if TYPE_CHECKING:
    from descheduler.cli.past import Past

app = typer.Typer()

_TIME = "A length of time ago, like 2h, or a time, like 2027-01-02T15:00:00Z."


def _filter(meaning: str, metavar: str, *names: str) -> object:
    return Option(*names, help=meaning, metavar=metavar)


@app.command()
def history(
    namespace: Annotated[
        str | None, _filter("Default: all, if you may see them.", "NAME", "--namespace", "-n")
    ] = None,
    workload: Annotated[str | None, _filter("Such as web, or deploy/web.", "NAME")] = None,
    node: Annotated[str | None, _filter("Pods that left it or landed on it.", "NAME")] = None,
    policy: Annotated[str | None, _filter("Evictions by this policy.", "NAME")] = None,
    run: Annotated[str | None, _filter("Evictions by this DeschedulerRun.", "NAME")] = None,
    outcome: Annotated[
        list[str] | None, _filter("Such as Improved or Stranded. Repeatable.", "WORD")
    ] = None,
    since: Annotated[str | None, _filter(_TIME, "TIME")] = None,
    until: Annotated[str | None, _filter(_TIME, "TIME")] = None,
    output: Output = Form.TABLE,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """List past evictions, with where each replacement landed and how it fared."""
    import asyncio

    from descheduler.cli import history_views, past
    from descheduler.cli.history_filter import Filter
    from descheduler.kube.client import connect

    wanted = Filter.parse(workload, node, policy, run, outcome or (), since, until)

    async def read() -> "Past":
        async with connect(kubeconfig, context) as api:
            return await past.read(api, namespace)

    found = asyncio.run(read())
    history_views.present_history(wanted.apply(found), output)


@app.command()
def approve(
    run: Annotated[str, Argument(metavar="RUN", help="A DeschedulerRun that awaits approval.")],
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask, even on a terminal.")] = False,
) -> None:
    """Show a plan that is waiting, and consent to it."""
    import asyncio

    from descheduler.cli import consent, history_views

    waiting = asyncio.run(consent.find(run, kubeconfig, context))
    name = printable(waiting.metadata.name)
    if waiting.spec.approved:
        print(f"{name} is already approved.")
        return
    assert waiting.status
    history_views.present_plan(waiting.spec.policy, waiting.status)
    evictions = plural(waiting.status.planned, "eviction")
    if sys.stdin.isatty() and not yes and not typer.confirm(f"Approve {evictions}?"):
        raise UserError(f"{name} was not approved")
    asyncio.run(consent.give(waiting, kubeconfig, context))
    print(f"Approved {name}. To follow it: descheduler history --run {name}")
