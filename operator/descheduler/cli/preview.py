"""Commands that show what would happen, and never write to a cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer
from typer import Argument, Option

from descheduler.cli.output import writing
from descheduler.errors import UserError
from descheduler.text import printable

if TYPE_CHECKING:
    from rich.text import Text

    from descheduler.cli.view.model import Document, PlanView

app = typer.Typer()

# 1 is an error and 2 a mistake on the command line.
WOULD_EVICT, NO_REST = 3, 4


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


class FileForm(StrEnum):
    JSON = "json"
    YAML = "yaml"


_POLICY = "A policy file in any accepted form, or the name of a policy in the cluster."
Policy = Annotated[str, Argument(metavar="POLICY", help=_POLICY)]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="Which policy, if the file holds several.")
]
Snapshots = Annotated[
    list[Path] | None,
    Option(
        "--snapshot",
        metavar="PATH",
        help="Read this snapshot, kubectl output or folder of them, not a cluster. - is stdin. "
        "Repeatable.",
    ),
]
Kubeconfig = Annotated[
    Path | None, Option(metavar="FILE", help="Default: $KUBECONFIG, or ~/.kube/config.")
]
Context = Annotated[str | None, Option(metavar="NAME", help="The kubeconfig context to use.")]
SecretNamespaces = Annotated[
    list[str] | None,
    Option(
        "--secret-namespace",
        metavar="NAME",
        help="Let the policy's usage sources use Secrets of this namespace. Repeatable.",
    ),
]
Output = Annotated[Form, Option("--output", "-o", help="What to print.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Also write a self-contained page.")]
AllowDirecting = Annotated[
    bool | None,
    Option(
        "--allow-directing/--no-directing",
        help="Whether replacements can be sent to a chosen node. "
        "Default: if the cluster has directing installed.",
        show_default=False,
    ),
]
Everything = Annotated[bool, Option("--all", help="List every pod and node, however many.")]


@app.command()
def plan(
    policy: Policy,
    snapshots: Snapshots = None,
    output: Output = Form.TABLE,
    html: Html = None,
    everything: Everything = False,
    namespace: Annotated[
        str | None,
        Option("--namespace", "-n", metavar="NAME", help="Show only this namespace's pods."),
    ] = None,
    exit_code: Annotated[
        bool, Option("--exit-code", help=f"Exit with {WOULD_EVICT} if anything would be evicted.")
    ] = False,
    name: Name = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    secret_namespaces: SecretNamespaces = None,
    allow_directing: AllowDirecting = None,
) -> None:
    """Show what a run would evict, where it would land, and why."""
    with _progress() as tell:
        from descheduler.cli.inputs import Source, gather
        from descheduler.cli.lines import plan_lines
        from descheduler.cli.view.namespace import view_namespace
        from descheduler.cli.view.plans import view_plan

        source = Source(
            snapshots or (), kubeconfig, context, secret_namespaces or (), allow_directing
        )
        inputs = gather(source, policy, name, one=True)
        (it,) = inputs.subjects
        tell("Planning")
        result = it.plan(inputs.snapshot)
        waves = it.waves(inputs.snapshot, [result.moves])
    if namespace:
        view = view_namespace(it.name, inputs.notices, result, waves, namespace, inputs.snapshot)
    else:
        view = view_plan(it.name, inputs.notices, result, waves)
    _write_page(view, html)
    _present(view, output, plan_lines(view, everything))
    if exit_code:
        _exit(view, WOULD_EVICT if view.evictions else 0)


def _exit(view: "PlanView", code: int) -> None:
    # A pipeline must not take a strategy that broke for one that found nothing.
    if failed := [step for step in view.steps if step.error]:
        raise UserError(f"{failed[0].strategy} failed: {failed[0].error}")
    raise typer.Exit(code)


@app.command()
def explain(
    pod: Annotated[
        str, Argument(metavar="POD", help="NAME, NAMESPACE/NAME, or a workload as in deploy/NAME.")
    ],
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help="Default: the context's.")
    ] = None,
    policy: Annotated[
        str | None,
        Option("--policy", "-p", metavar="POLICY", help=f"{_POLICY} Default: all in the cluster."),
    ] = None,
    snapshots: Snapshots = None,
    output: Output = Form.TABLE,
    name: Name = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    secret_namespaces: SecretNamespaces = None,
    allow_directing: AllowDirecting = None,
) -> None:
    """Say why a pod would or would not be evicted."""
    from descheduler.cli.explaining import explain_named
    from descheduler.cli.inputs import Source, gather
    from descheduler.cli.lines import explanation_lines
    from descheduler.cli.names import NoSuchPod

    source = Source(snapshots or (), kubeconfig, context, secret_namespaces or (), allow_directing)
    try:
        with _progress() as tell:
            inputs = gather(source, policy, name, one=False)
            tell("Planning")
            view = explain_named(inputs, pod, namespace)
    except UserError as error:
        # What the operator has recorded says nothing of a snapshot, or of a policy in a file.
        if snapshots or (policy and not isinstance(error, NoSuchPod)):
            raise
        from descheduler.cli import explain_recorded

        explain_recorded.explain(pod, namespace, output, kubeconfig, context, error)
    else:
        _present(view, output, explanation_lines(view))


_NODES = "A node's name or a label selector. Repeatable."


@app.command()
def simulate(
    policy: Policy,
    snapshots: Snapshots = None,
    add_node: Annotated[
        list[str] | None,
        Option(metavar="NODE[:COUNT]", help="First add empty copies of this node. Repeatable."),
    ] = None,
    remove_node: Annotated[
        list[str] | None, Option(metavar="NODES", help=f"First remove these. {_NODES}")
    ] = None,
    cordon: Annotated[
        list[str] | None, Option(metavar="NODES", help=f"First cordon these. {_NODES}")
    ] = None,
    max_runs: Annotated[int, Option(min=1, metavar="N", help="Give up after this many.")] = 100,
    output: Output = Form.TABLE,
    html: Html = None,
    everything: Everything = False,
    exit_code: Annotated[
        bool,
        Option(
            "--exit-code",
            help=f"Exit with {WOULD_EVICT} after evictions, or {NO_REST} if they do not end.",
        ),
    ] = False,
    name: Name = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    secret_namespaces: SecretNamespaces = None,
    allow_directing: AllowDirecting = None,
) -> None:
    """Repeat runs on a model of the cluster until it comes to rest."""
    with _progress() as tell:
        from descheduler.cli.inputs import Source, gather
        from descheduler.cli.lines import simulation_lines
        from descheduler.cli.names import change_nodes
        from descheduler.cli.view.nodes import with_measured
        from descheduler.cli.view.plans import view_forecast
        from descheduler.planning.preview import simulate as model
        from descheduler.planning.preview.effects import Cluster

        source = Source(
            snapshots or (), kubeconfig, context, secret_namespaces or (), allow_directing
        )
        inputs = gather(source, policy, name, one=True)
        (it,) = inputs.subjects
        settings = it.policy.settings
        cluster, changes = change_nodes(
            Cluster(inputs.snapshot, it.usage),
            settings,
            add_node or (),
            remove_node or (),
            cordon or (),
        )
        forecast = model.simulate(
            cluster, settings, it.progress, it.peers, max_runs, lambda run: tell(f"Run {run}")
        )
    loads = with_measured(forecast.loads, cluster.usage, forecast.end.usage)
    waves = it.waves(cluster.snapshot, forecast.runs)
    view = view_forecast(it.name, inputs.notices, changes, replace(forecast, loads=loads), waves)
    _write_page(view, html)
    _present(view, output, simulation_lines(view, everything))
    if exit_code:
        _exit(view, NO_REST if forecast.last.moves else WOULD_EVICT * bool(forecast.runs))


@app.command("snapshot")
def save_snapshot(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Default: standard output.")
    ] = None,
    output: Annotated[
        FileForm | None,
        Option("--output", "-o", help="Default: yaml for a .yaml or .yml file, otherwise json."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Save what planning needs from a cluster, and nothing secret."""
    import asyncio

    from descheduler.kube.client import connect
    from descheduler.kube.export import export

    as_yaml = output == FileForm.YAML if output else bool(file and file.suffix in (".yaml", ".yml"))

    async def read(into: BinaryIO) -> list[str]:
        async with connect(kubeconfig, context) as api:
            missing = await export(api, into, as_yaml)
        return [f"you may not list {kind.resource}, so {kind.without}" for kind in missing]

    # The file is opened last, so that a failure does not cost the user an older snapshot.
    with _progress():
        notices = asyncio.run(read(whole := BytesIO()))
    with writing(file) as destination:
        destination.write(whole.getbuffer())
    _notify(notices)


def _write_page(view: "PlanView", path: Path | None) -> None:
    if path:
        from descheduler.cli.report import render_page

        page = render_page(view).encode()
        with writing(path) as destination:
            destination.write(page)


def _present(view: "Document", output: Form, lines: "Iterable[Text]") -> None:
    from descheduler.cli.serialize import serialize
    from descheduler.cli.terminal import show

    _notify(view.notices)
    with writing(None) as destination:
        if output == Form.TABLE:
            show(lines)
        else:
            destination.write(serialize(view, output))


def _notify(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"notice: {printable(notice)}", file=sys.stderr)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """One line on a terminal's stderr, which is gone before anything else is printed."""

    def put(text: str) -> None:
        if sys.stderr.isatty():
            print(f"{text:<20}\r", end="", file=sys.stderr, flush=True)

    put("Reading...")
    try:
        yield lambda stage: put(f"{stage}...")
    finally:
        put("")
