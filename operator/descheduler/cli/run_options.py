"""The options that the operator and upstream's command line share."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from descheduler.errors import UserError

if TYPE_CHECKING:
    from descheduler.controller.options import Options
    from descheduler.execution.request import Installation
    from descheduler.kube.lease import Election


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def text(meaning: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=meaning, metavar=metavar, show_default=False)


def seconds(flag: str, duration: str) -> float:
    from descheduler.plugins.args import Duration

    try:
        return Duration(duration).seconds
    except ValueError as error:
        raise UserError(f"{flag}: {error}; write it like 90s, 5m or 1h30m") from error


@dataclass(frozen=True)
class Shared:
    kubeconfig: Annotated[
        str,
        text(
            "Default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount.",
            "FILE",
            "--kubeconfig",
            "--client-connection-kubeconfig",
        ),
    ] = ""
    context: Annotated[str, text("The kubeconfig context to use.", "NAME")] = ""
    allow_steering: Annotated[
        bool, Option("--allow-steering", help="Let policies taint nodes.")
    ] = False
    allow_replace_first: Annotated[
        bool, Option("--allow-replace-first", help="Let policies relabel pods.")
    ] = False
    allow_directing: Annotated[
        bool, Option("--allow-directing", help="Let policies choose their replacements' nodes.")
    ] = False
    allow_dry_run_creation: Annotated[
        bool,
        Option("--allow-dry-run-creation", help="Try each replacement in a dry run first."),
    ] = False
    max_in_flight: Annotated[
        int,
        Option(min=0, metavar="N", help="The most moves at a time. 0 grows with the cluster."),
    ] = 0
    secret_namespace: Annotated[
        list[str] | None, text("A namespace whose Secrets policies may name. Repeatable.", "NAME")
    ] = None
    token_url: Annotated[
        list[str] | None, text("A URL that may be sent our own token. Repeatable.", "URL")
    ] = None
    leader_elect_lease_duration: Annotated[
        str, text("How long a standby waits for a silent leader.", "DURATION")
    ] = ""
    leader_elect_renew_deadline: Annotated[
        str, text("How long the leader works without renewing.", "DURATION")
    ] = ""
    leader_elect_retry_period: Annotated[str, text("The time between attempts.", "DURATION")] = ""
    leader_elect_resource_lock: Annotated[str, Option(hidden=True)] = "leases"
    leader_elect_resource_name: Annotated[str, text("The Lease's name.", "NAME")] = ""
    leader_elect_resource_namespace: Annotated[str, text("The Lease's namespace.", "NAME")] = ""
    disable_metrics: Annotated[bool, Option("--disable-metrics", help="Serve probes only.")] = False
    logging_format: Annotated[LogFormat, Option(help="The form of logs.")] = LogFormat.TEXT
    verbosity: Annotated[int, text("From 4, also log every pod that stays.", "N", "-v", "--v")] = 0
    otel_collector_endpoint: Annotated[str, text("Send traces by OTLP/gRPC.", "HOST:PORT")] = ""
    otel_transport_ca_cert: Annotated[str, text("Send them over TLS, with this CA.", "FILE")] = ""
    otel_service_name: Annotated[str, text("Their service.name.", "NAME")] = "descheduler"
    otel_trace_namespace: Annotated[str, text("Their service.namespace.", "NAME")] = ""
    otel_sample_rate: Annotated[float, Option(min=0, max=1, help="The share of runs traced.")] = 1
    otel_fallback_no_op_on_error: Annotated[
        bool,
        Option(
            "--otel-fallback-no-op-on-error", help="Run without traces if they cannot be set up."
        ),
    ] = False

    def configure_logs(self) -> None:
        from descheduler.controller import logs

        logs.configure(self.logging_format == LogFormat.JSON, self.verbosity)

    def election(self, defaults: "Election") -> "Election":
        from descheduler.kube.lease import Election

        if self.leader_elect_resource_lock != "leases":
            raise UserError("--leader-elect-resource-lock can only be leases")
        duration, deadline, retry = (
            seconds(f"--leader-elect-{name}", given) if given else default
            for name, given, default in (
                ("lease-duration", self.leader_elect_lease_duration, defaults.duration),
                ("renew-deadline", self.leader_elect_renew_deadline, defaults.renew_deadline),
                ("retry-period", self.leader_elect_retry_period, defaults.retry_period),
            )
        )
        if not duration > deadline > retry > 0:
            raise UserError(
                f"the lease duration ({duration:g}s) must exceed the renew deadline "
                f"({deadline:g}s), and that the retry period ({retry:g}s), which cannot be 0"
            )
        namespace = self.leader_elect_resource_namespace or defaults.namespace
        name = self.leader_elect_resource_name or defaults.name
        return Election(namespace, name, duration, deadline, retry)

    def options(self, election: "Election | None") -> "Options":
        from descheduler.controller.options import Options
        from descheduler.controller.tracing import Collector

        collector = Collector(
            self.otel_collector_endpoint,
            Path(self.otel_transport_ca_cert) if self.otel_transport_ca_cert else None,
            self.otel_service_name,
            self.otel_trace_namespace,
            self.otel_sample_rate,
            self.otel_fallback_no_op_on_error,
        )
        return Options(
            kubeconfig=Path(self.kubeconfig) if self.kubeconfig else None,
            context=self.context or None,
            election=election,
            collector=collector if collector.endpoint else None,
            installation=self._installation(),
        )

    def _installation(self) -> "Installation":
        from descheduler.execution.request import Installation
        from descheduler.usage.access import Access

        namespace = own_namespace()
        pod = os.environ.get("POD_NAME") or os.environ.get("HOSTNAME", "")
        secret_namespaces = frozenset({namespace, *(self.secret_namespace or ())} - {""})
        return Installation(
            own_pod=(namespace, pod) if namespace and pod else None,
            namespace=namespace,
            allow_steering=self.allow_steering,
            allow_replace_first=self.allow_replace_first,
            allow_directing=self.allow_directing,
            allow_dry_run_creation=self.allow_dry_run_creation,
            max_in_flight=self.max_in_flight or None,
            access=Access(secret_namespaces, tuple(self.token_url or ())),
        )


def own_namespace() -> str:
    """Upstream's manifests set no POD_NAMESPACE, and the process must still know its own pod."""
    from descheduler.usage.access import SERVICE_ACCOUNT

    file = SERVICE_ACCOUNT / "namespace"
    return os.environ.get("POD_NAMESPACE") or (file.read_text().strip() if file.exists() else "")


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of `Shared` in place of the command's `shared` parameter."""
    fields = inspect.signature(Shared).parameters

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        command(shared=Shared(**{name: given.pop(name) for name in fields}), **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "shared"]
    parameters = [*own, *fields.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
