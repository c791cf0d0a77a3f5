"""Commands that evict: the operator, and upstream's command line."""

import gc
import logging
import os
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup, TyperOption

from descheduler.cli import go_flags
from descheduler.cli.policies import read_file
from descheduler.cli.run_options import Shared, own_namespace, seconds, text, with_shared
from descheduler.errors import UserError

if TYPE_CHECKING:
    from descheduler.controller.files import Named
    from descheduler.controller.options import Listener, Tls

log = logging.getLogger(__name__)

PORT = 10258
LOOPBACK = "127.0.0.1"
_ELECT = "Evict only while holding the Lease."


def _translate(ctx: Any, args: list[str]) -> list[str]:
    options = [param for param in ctx.command.params if isinstance(param, TyperOption)]
    switches = {o.opts[0]: "".join(o.secondary_opts) for o in options if o.is_flag}
    valued = {name for o in options if not o.is_flag for name in o.opts}
    return go_flags.translate(args, switches, valued, ctx.meta.setdefault("notices", []))


class _Root(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = args = _translate(ctx, args)
        return super().parse_args(ctx, list(args))


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _translate(ctx, args))


class TlsVersion(StrEnum):
    V1_0 = "VersionTLS10"
    V1_1 = "VersionTLS11"
    V1_2 = "VersionTLS12"
    V1_3 = "VersionTLS13"


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"
    POWERSHELL = "powershell"


app = typer.Typer(
    cls=_Root, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]}
)

Port = Annotated[
    int | None,
    Option(min=0, max=65535, metavar="PORT", help=f"Default: {PORT}, if free. 0 serves nothing."),
]


@app.command()
def version() -> None:
    """Print the version."""
    from importlib import metadata

    print("descheduler", metadata.version("descheduler-operator"))


def _version_and_exit(wanted: bool) -> None:
    if wanted:
        version()
        raise typer.Exit


@app.command()
def completion(shell: Shell) -> None:
    """Print the completion script for a shell."""
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    variable = "_DESCHEDULER_COMPLETE"
    print(get_completion_script(prog_name="descheduler", complete_var=variable, shell=shell))


@app.command(cls=_Command)
@with_shared
def operator(
    ctx: typer.Context,
    shared: Shared,
    bind_address: Annotated[
        str, Option(metavar="IP", help="Where /metrics, /healthz and /readyz are served by HTTP.")
    ] = LOOPBACK,
    port: Port = None,
    leader_elect: Annotated[bool, Option(help=_ELECT)] = True,
    history_retention: Annotated[
        str, Option(metavar="DURATION", help="How long runs and evictions are kept on record.")
    ] = "168h",
) -> None:
    """Run the cluster's DeschedulerPolicies."""
    _open_logs(ctx, shared)
    from descheduler.controller import start
    from descheduler.kube.lease import Election

    usual = Election(own_namespace() or "kube-system", "descheduler-operator", 15, 10, 2)
    options = shared.options(shared.election(usual) if leader_elect else None)
    if not (retention := seconds("--history-retention", history_retention)):
        raise UserError("--history-retention cannot be 0")
    start.operator(
        replace(options, history_retention=retention), _listener(shared, bind_address, port, None)
    )


@app.callback(invoke_without_command=True)
@with_shared
def main(
    ctx: typer.Context,
    shared: Shared,
    policy_config_file: Annotated[str, text("The policy, in any accepted form.", "FILE")] = "",
    dry_run: Annotated[bool, Option("--dry-run", help="Log the evictions and make none.")] = False,
    descheduling_interval: Annotated[
        str, text("Keep running, with this long from start to start.", "DURATION")
    ] = "",
    keep_running: Annotated[
        bool, Option("--keep-running", help="Keep running, on the file's own interval or schedule.")
    ] = False,
    bind_address: Annotated[
        str | None, text("Where HTTPS is served. Default: loopback; in a pod, everywhere.", "IP")
    ] = None,
    secure_port: Port = None,
    tls_cert_file: Annotated[str, text("Default: a self-signed certificate.", "FILE")] = "",
    tls_private_key_file: Annotated[str, text("The certificate's key.", "FILE")] = "",
    tls_min_version: Annotated[
        TlsVersion, text("VersionTLS12 or VersionTLS13.", "VERSION")
    ] = TlsVersion.V1_2,
    leader_elect: Annotated[bool, Option("--leader-elect", help=_ELECT)] = False,
    _: Annotated[
        bool,
        Option("--version", callback=_version_and_exit, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Evict pods that would be better off elsewhere, having predicted where they will land.

    With no command, this is the command line of kubernetes-sigs/descheduler: it runs the policy in
    --policy-config-file once and exits, or keeps running with --descheduling-interval.
    """
    if ctx.invoked_subcommand:
        # These options are not the command's, and a --dry-run must never go unheeded.
        if (first := ctx.meta["arguments"][0]) != ctx.invoked_subcommand:
            raise UserError(f"{first} cannot come before the command {ctx.invoked_subcommand}")
        return
    if not policy_config_file:
        raise UserError("give --policy-config-file, or a command; see --help")
    length = descheduling_interval and seconds("--descheduling-interval", descheduling_interval)
    interval = descheduling_interval if length else ""
    repeat = bool(interval) or keep_running
    if leader_elect and not repeat:
        raise UserError("--leader-elect needs --descheduling-interval or --keep-running")
    _open_logs(ctx, shared)
    if not repeat:
        gc.set_threshold(100_000)  # nearly all that a single run allocates lives until its end
    policies, election = _load(policy_config_file, dry_run, interval, repeat), None
    from descheduler.controller import start
    from descheduler.kube.lease import Election

    if not repeat:
        _exit_at_once(0 if start.once(shared.options(None), policies) else 1)
    if leader_elect and all(policy.spec.dry_run for _name, policy in policies):
        log.warning("--leader-elect is ignored: a dry run must not keep a live one waiting")
    elif leader_elect:
        election = shared.election(Election("kube-system", "descheduler", 137, 107, 26))
    if bind_address is None:
        # Upstream's manifests have the kubelet probe the pod's address.
        in_pod = "KUBERNETES_SERVICE_HOST" in os.environ and not shared.kubeconfig
        bind_address = "0.0.0.0" if in_pod else LOOPBACK
    tls = _tls(tls_cert_file, tls_private_key_file, tls_min_version)
    listener = _listener(shared, bind_address, secure_port, tls)
    start.repeatedly(shared.options(election), listener, policies)


def _open_logs(ctx: typer.Context, shared: Shared) -> None:
    shared.configure_logs()
    for notice in ctx.meta["notices"]:
        log.warning("%s", notice)


def _load(file: str, dry_run: bool, interval: str, repeat: bool) -> "Named":
    """The file's policies under the flags. Either can ask for a dry run, and neither lifts it."""
    from descheduler.plugins.args import Duration

    policies: dict[str, Any] = {}
    for number, found in enumerate(read_file(file), 1):
        name = f"{found.name}-{number}" if found.name in policies else found.name
        spec, notices = found.policy.spec, list(found.notices)
        if spec.suspend:
            notices.append("it is suspended, so nothing is evicted")
        if (spec.interval or spec.schedule) and not repeat:
            notices.append(f"running once; --keep-running would follow the file's {spec.cadence}")
        changes: dict[str, Any] = {"dry_run": dry_run or spec.dry_run}
        if interval:
            changes |= {"interval": Duration(interval), "schedule": None}
        for notice in notices:
            log.warning("Policy %s: %s", name, notice)
        policies[name] = replace(found.policy, spec=spec.model_copy(update=changes))
    return list(policies.items())


def _tls(certificate: str, key: str, least: TlsVersion) -> "Tls":
    from descheduler.controller.options import Tls

    if bool(certificate) != bool(key):
        raise UserError("--tls-cert-file and --tls-private-key-file go together")
    return Tls((Path(certificate), Path(key)) if key else None, least == TlsVersion.V1_3)


def _listener(shared: Shared, address: str, port: int | None, tls: "Tls | None") -> "Listener":
    from descheduler.controller.options import Listener

    chosen = PORT if port is None else port
    return Listener(address, chosen, port is not None, tls, not shared.disable_metrics)


def _exit_at_once(code: int) -> None:
    """Everything is closed, and freeing a large cluster record by record would only take time."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
