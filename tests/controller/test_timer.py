"""The timer and the metrics, around an executor that does as each test says."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest

from descheduler.cluster.objects import Namespace
from descheduler.controller.engine import Engine
from descheduler.controller.metrics import Metrics
from descheduler.controller.timer import Store
from descheduler.controller.timers import Timers
from descheduler.execution.report import Eviction, Outcome, Result
from descheduler.planning.plan import Refusal
from descheduler.plugins.reasons import Objection, Reason
from descheduler.policy import timing
from tests.controller.states import STEP, move, new_state, revision
from tests.e2e.operating import samples


class Rig:
    """Each run is put in `runs`, and lasts until `finish` is called."""

    def __init__(self):
        self.runs, self.leading, self.nodes = asyncio.Queue(), True, {"n1": True, "n2": True}
        self.listeners, self._endings = {}, {}
        cache = SimpleNamespace(
            problem="", age=3, node=self.nodes.get, listen=self.listeners.__setitem__
        )
        executor = SimpleNamespace(run=self._run, events=SimpleNamespace(emit=lambda *_, **__: 0))
        self.engine = Engine(None, cache, executor, None, lambda: self.leading)
        self.timers = Timers(self.engine)
        self.engine.metrics = Metrics(self.engine, lambda: [t.refresh() for t in self.timers])

    def start(self, name="default", store=None, **fields):
        state = new_state(time.time(), **fields)
        state.name = name
        timer = self.timers.add(state)
        timer.store = store or timer.store
        self.timers.start(timer, timer.loop())
        return timer

    async def _run(self, run):
        self._endings[run] = asyncio.get_running_loop().create_future()
        self.runs.put_nowait(run)
        if error := await self._endings[run]:
            raise error

    async def finish(self, run, error=None):
        self._endings[run].set_result(error)
        await settle()

    def metric(self, name, **labels):
        page = generate_latest(self.engine.metrics.registry).decode()
        return samples(page, f"descheduler_{name}", **labels)


async def settle():
    for _ in range(20):
        await asyncio.sleep(0)


@pytest.fixture
async def rig():
    rig = Rig()
    yield rig
    await rig.timers.clear()


async def test_an_edit_closes_the_gate_before_anything_else_can_run(rig):
    timer = rig.start()
    first = await rig.runs.get()
    assert first.gate() == ""
    timer.edit(revision(2, dryRun=True))
    assert first.gate() == "the policy was changed"
    assert (await rig.runs.get()).dry_run


async def test_a_window_that_closes_in_mid_run_stops_it_for_good(rig, monkeypatch):
    timer = rig.start()
    run = await rig.runs.get()
    monkeypatch.setattr(timing, "window_open", lambda _spec, now: now > later)
    later = time.time() + 60
    run.report.stopped = run.gate()
    await rig.finish(run)
    assert (timer.state.last_run.result, run.report.stopped) == ("Stopped", "its window closed")
    assert timer.state.next_time(time.time()) > later


async def test_nothing_runs_without_the_lease_a_fresh_cache_and_a_recorded_start(rig):
    recorded = asyncio.Event()
    store = Store()
    store.flush = recorded.wait
    timer = rig.start(store=store)
    for rig.leading, rig.engine.cache.problem in ((False, ""), (True, "stale"), (True, "")):
        timer.wake()
        await settle()
        assert rig.runs.empty()
    recorded.set()
    run = await rig.runs.get()
    rig.leading = False
    assert run.gate() == "the Lease is not held"


async def test_a_crash_fails_the_run_and_not_the_timer(rig):
    timer = rig.start()
    await rig.finish(await rig.runs.get(), KeyError("oops"))
    assert timer.state.last_run.result == "Failed"
    assert "KeyError" in timer.state.last_run.message
    timer.state.ask("again", time.time())
    timer.wake()
    assert await rig.runs.get()
    assert not rig.timers.dead


async def test_a_dead_timer_is_reported(rig):
    rig.start().state.next_time = None
    await settle()
    assert rig.timers.dead == "the timer of policy default has died"


async def test_a_slow_policy_holds_up_no_other_and_only_live_ones_are_peers(rig):
    slow = rig.start("slow")
    rig.start("asleep", suspend=True)
    rig.start("dry", dryRun=True)
    first, second = await rig.runs.get(), await rig.runs.get()
    assert (first.name, first.peers()) == ("slow", [])
    assert (second.name, second.peers()) == ("dry", [slow.state.revision.policy.settings])


async def test_metrics_count_results_and_forget_what_is_deleted(rig):
    timer = rig.start()
    run = await rig.runs.get()
    moves = [move(node="n1"), move(node="n2"), move(node="n2", namespace="jobs")]
    for each in moves:
        run.observer.requested(each, Result.SUCCESS)
    run.observer.requested(moves[0], Result.ERROR)
    run.observer.settled(Eviction(moves[0], 0, Outcome.BOUNCED))
    run.report.refusals = [Refusal(moves[0].pod, STEP, "", Objection(Reason.NODE_LIMIT, ""))] * 9
    await rig.finish(run)

    assert timer.state.total_evicted == 3
    labels = {"strategy": STEP.strategy, "profile": "main", "namespace": "default", "node": "n1"}
    for result in ("success", "error", "maximum number of evicted pods per node reached"):
        assert rig.metric("pods_evicted_total", result=result, **labels) == [1]
    assert rig.metric("refusals", policy="default", reason="NodeLimit") == [9]
    assert rig.metric("outcomes_total", outcome="Bounced") == [1]
    assert rig.metric("last_success_timestamp_seconds")

    del rig.nodes["n1"]
    rig.listeners["namespaces"](Namespace("jobs", {}), None)
    assert rig.metric("pods_evicted_total") == rig.metric("pods_evicted_total", node="n2") == [1]
    rig.timers.remove("default")
    for name in ("pods_evicted_total", "outcomes_total", "runs_total", "policy_ready"):
        assert rig.metric(name) == []


async def test_a_profiles_name_stays_text_on_the_metrics_page(rig):
    rig.start(profiles=[{"name": "red\x1b[31m"}])
    rig.engine.metrics.requested(
        move().pod, SimpleNamespace(strategy="", profile="red\x1b[31m"), ""
    )
    page = generate_latest(rig.engine.metrics.registry).decode()
    assert 'profile="red' in page
    assert "\x1b" not in page


async def test_a_dry_policy_adds_to_no_count_of_evictions(rig):
    timer = rig.start(dryRun=True)
    (await rig.runs.get()).observer.requested(move(), Result.SUCCESS)
    assert timer.state.total_evicted == 0
    assert rig.metric("pods_evicted_total") == rig.metric("pods_evicted_total", result="dry-run")
