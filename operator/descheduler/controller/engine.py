"""What all policies of a process share: one cache, one executor, and one set of budgets."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from descheduler.controller.options import Options
from descheduler.controller.state import Revision
from descheduler.controller.tracing import tracing
from descheduler.execution.executor import Executor
from descheduler.execution.request import Installation
from descheduler.kube.cache import Cache
from descheduler.kube.client import Api
from descheduler.policy.compile import Policy
from descheduler.usage.access import Access

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

    from descheduler.controller.metrics import Metrics

SpanEvent = Callable[[str, dict[str, str]], None]


def untraced(_name: str, _attributes: dict[str, str]) -> None:
    """Stands in for a span's `add_event` while there is no span."""


@dataclass
class Engine:
    api: Api
    cache: Cache
    executor: Executor
    installation: Installation
    leading: Callable[[], bool]
    tracer: "Tracer | None" = None
    metrics: "Metrics | None" = None

    @property
    def obstacle(self) -> str:
        """Why no run can start, or "" if one can."""
        return self.cache.problem

    def admit(self, policy: Policy, generation: int) -> Revision:
        problem = self.installation.forbids(policy.settings)
        return Revision(generation, None if problem else policy, problem)

    @contextmanager
    def span(self, policy: str) -> Iterator[SpanEvent]:
        if self.tracer is None:
            yield untraced
            return
        with self.tracer.start_as_current_span("run", attributes={"policy": policy}) as span:
            yield span.add_event


@asynccontextmanager
async def open_engine(
    options: Options, api: Api, cache: Cache, leading: Callable[[], bool]
) -> AsyncIterator[Engine]:
    installation = Installation(
        own_pod=(options.namespace, options.pod) if options.namespace and options.pod else None,
        allow_steering=options.allow_steering,
        allow_replace_first=options.allow_replace_first,
        access=Access(
            frozenset({options.namespace, *options.secret_namespaces} - {""}), options.token_urls
        ),
    )
    with tracing(options.collector) as tracer:
        async with Executor(api, cache, installation, leading=leading) as executor:
            yield Engine(api, cache, executor, installation, leading, tracer)
