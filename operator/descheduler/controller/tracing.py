"""OpenTelemetry traces, an optional extra: one span a run, with an event for each eviction."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from descheduler.controller.attempts import attempt_of
from descheduler.controller.run_record import RunBegan, RunEnded, RunRecord
from descheduler.errors import UserError
from descheduler.execution.events import RunEvent, RunId

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Span, Tracer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collector:
    endpoint: str
    ca_file: Path | None
    service: str
    namespace: str
    sample_rate: float
    optional: bool  # run without traces if they cannot be set up


class Spans:
    def __init__(self, tracer: "Tracer") -> None:
        self._tracer = tracer
        self._open: dict[RunId, Span] = {}

    def on_event(self, event: RunEvent, _record: RunRecord) -> None:
        match event:
            case RunBegan():
                policy = {"policy": event.run.policy.name}
                self._open[event.run] = self._tracer.start_span("run", attributes=policy)
            case RunEnded():
                self._open.pop(event.run).end()
            case _ if (span := self._open.get(event.run)) and (attempt := attempt_of(event)):
                details = {"strategy": attempt.step.strategy, "result": attempt.result}
                span.add_event("eviction", {"pod": f"{attempt.namespace}/{attempt.pod}", **details})


@contextmanager
def tracing(collector: Collector | None) -> Iterator[Spans | None]:
    provider = None
    try:
        provider = _provider(collector) if collector else None
    except UserError as error:
        if not (collector and collector.optional):
            raise
        log.warning("Running without traces: %s", error)
    try:
        yield Spans(provider.get_tracer("descheduler")) if provider else None
    finally:
        if provider:
            provider.shutdown()


def _provider(collector: Collector) -> "TracerProvider":
    try:
        from grpc import ssl_channel_credentials  # type: ignore[import-untyped]
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio
    except ImportError as error:
        raise UserError(
            "--otel-collector-endpoint needs the tracing extra: descheduler-operator[tracing]"
        ) from error
    credentials = None
    if collector.ca_file:
        try:
            # gRPC would find fault with the file only at the first export, and say little.
            ssl.create_default_context(cafile=collector.ca_file)
            credentials = ssl_channel_credentials(collector.ca_file.read_bytes())
        except OSError as error:
            raise UserError(
                f"--otel-transport-ca-cert {collector.ca_file}: {error.strerror}"
            ) from error
    attributes = {"service.name": collector.service, "service.namespace": collector.namespace}
    provider = TracerProvider(
        sampler=ParentBasedTraceIdRatio(collector.sample_rate),
        resource=Resource.create({key: value for key, value in attributes.items() if value}),
    )
    exporter = OTLPSpanExporter(
        collector.endpoint, insecure=credentials is None, credentials=credentials, timeout=3
    )
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider
