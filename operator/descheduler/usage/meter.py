"""Measures whatever policies need, and keeps sampling the sources that have no history."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from descheduler.cluster.snapshot import Snapshot
from descheduler.cluster.usage import Usage, UsageQuery
from descheduler.errors import UserError
from descheduler.kube.client import Api
from descheduler.planning.plan import Measurements, Move
from descheduler.policy.compile import Policy
from descheduler.policy.metrics import MetricsProvider
from descheduler.text import plural, span
from descheduler.usage.access import Access
from descheduler.usage.endpoint import Endpoint
from descheduler.usage.load_watcher import LoadWatcher
from descheduler.usage.metrics_server import MetricsServer
from descheduler.usage.prometheus import Prometheus
from descheduler.usage.shifts import NodeLookup, Shifts
from descheduler.usage.source import Nodes, UsageSource
from descheduler.usage.window import interval

SINGLE_RUN_SECONDS = 60  # how long a run samples when nothing sampled before it
LAG_SECONDS = 300  # the span of a customary rate(), which a measurement trails by


def _source(provider: MetricsProvider, api: Api, access: Access) -> UsageSource:
    if provider.prometheus:
        endpoint = Endpoint(provider.prometheus, api, access)
        return Prometheus(endpoint, provider.prometheus.node_label)
    if provider.load_watcher:
        return LoadWatcher(Endpoint(provider.load_watcher, api, access))
    return MetricsServer(api)


class _Feed:
    """One source, polled until it is closed. `patience` shortens the window and waits it out."""

    def __init__(
        self, source: UsageSource, nodes: Callable[[], Nodes], window: float, patience: float | None
    ) -> None:
        self._source, self._nodes, self._wanted = source, nodes, window
        self._sampled = window if patience is None else min(window, patience)
        self._ready_at = 0 if patience is None else time.monotonic() + self._sampled
        self._polled = asyncio.Event()
        self._gathering, self._problem = False, ""
        self.task = asyncio.create_task(self._keep_polling())

    async def _keep_polling(self) -> None:
        while True:
            due = time.monotonic() + interval(self._sampled)
            await self._poll()
            await asyncio.sleep(due - time.monotonic())

    async def _poll(self) -> None:
        try:
            self._gathering, self._problem = await self._source.poll(self._nodes()), ""
        except UserError as error:
            self._problem = str(error)
        finally:
            self._polled.set()

    async def measure(self, query: UsageQuery) -> Usage:
        if self._polled.is_set() and self._problem:
            await self._poll()  # it may have been mended since
        await self._polled.wait()
        if self._gathering and (wait := self._ready_at - time.monotonic()) > 0:
            await asyncio.sleep(wait)
            await self._poll()
        if self._problem:
            return Usage(problem=self._problem)
        window = self._sampled if self._gathering else self._wanted
        try:
            usage = await self._source.measure(self._nodes(), query, window)
        except UserError as error:
            return Usage(problem=str(error))
        if window == self._wanted:
            return usage
        stand_in = f"{span(window)} of samples" if window else "the load of this moment"
        notice = f"it has no history, so {stand_in} stood in for the {span(self._wanted)} window"
        return replace(usage, notice=notice)


class Meter:
    def __init__(self, api: Api, nodes: Callable[[], Nodes], access: Access) -> None:
        self._api, self._nodes, self._access = api, nodes, access
        self._feeds: dict[tuple[MetricsProvider, float | None], _Feed] = {}
        self._users: dict[Hashable, set[tuple[MetricsProvider, float | None]]] = {}
        self._shifts = Shifts()

    def track(self, name: Hashable, policy: Policy, patience: float | None = None) -> None:
        """Starts sampling, so that windows are full when the policy runs."""
        self._users[name] = set()
        for query in policy.settings.usage_queries:
            provider = policy.spec.providers[query.source]
            key = self._key(provider, patience)
            self._users[name].add(key)
            if key not in self._feeds:
                source = _source(provider, self._api, self._access)
                self._feeds[key] = _Feed(source, self._nodes, provider.window.seconds, patience)
        self._prune()

    def forget(self, name: Hashable) -> None:
        self._users.pop(name, None)
        self._prune()

    def close(self) -> None:
        self._users.clear()
        self._prune()

    @contextlib.contextmanager
    def using(self, policy: Policy, patience: float = SINGLE_RUN_SECONDS) -> Iterator["UsageView"]:
        """For one run. A source that nothing tracks is sampled for `patience` seconds first."""
        user = object()
        self.track(user, policy, patience)
        providers = {q: policy.spec.providers[q.source] for q in policy.settings.usage_queries}
        feeds = {q: self._feeds[self._key(p, patience)] for q, p in providers.items()}
        window = max((provider.window.seconds for provider in providers.values()), default=0)
        try:
            yield UsageView(feeds, self._shifts, window + LAG_SECONDS)
        finally:
            self.forget(user)

    def _key(
        self, provider: MetricsProvider, patience: float | None
    ) -> tuple[MetricsProvider, float | None]:
        return provider, None if (provider, None) in self._feeds else patience

    def _prune(self) -> None:
        for key in self._feeds.keys() - set().union(*self._users.values()):
            self._feeds.pop(key).task.cancel()


class UsageView:
    """One run's view of measured load."""

    def __init__(self, feeds: dict[UsageQuery, _Feed], shifts: Shifts, settling: float) -> None:
        self._feeds, self._shifts, self._settling = feeds, shifts, settling
        self._measured: Measurements = {}
        self._expires = 0.0

    async def refresh(self) -> None:
        if time.monotonic() >= self._expires:
            self._measured = {q: await feed.measure(q) for q, feed in self._feeds.items()}
            self._expires = time.monotonic() + 30

    def read(self) -> Measurements:
        """The last measurements, as they will be once they have caught up with recent moves."""
        return self._shifts.apply(self._measured, time.monotonic())

    def moved(self, move: Move, landing: str, nodes: NodeLookup) -> None:
        self._shifts.note(move, landing, nodes, self._measured, time.monotonic() + self._settling)


async def measure_once(
    api: Api, snapshot: Snapshot, policy: Policy, access: Access
) -> Measurements:
    """For previews: it waits for no window, and a source that fails says so in its Usage."""
    with Meter(api, lambda: snapshot.nodes, access).using(policy, patience=0) as view:
        await view.refresh()
        return view.read()


def notices(measurements: Measurements) -> list[str]:
    """What a person should know about the measurements, in a few sentences of bounded length."""
    said: list[str] = []
    for query, usage in measurements.items():
        said += [f"{query.source}: {text}" for text in (usage.problem, usage.notice) if text]
        by_reason = defaultdict(list)
        for node, why in sorted(usage.left_out.items()):
            by_reason[why].append(node)
        for why, nodes in list(by_reason.items())[:5]:
            names = ", ".join(nodes[:5]) + (", ..." if len(nodes) > 5 else "")
            said.append(f"{query.source}: left out {plural(len(nodes), 'node')} ({names}): {why}")
    return list(dict.fromkeys(said))
