"""Starts runs on an executor, and collects what it says about them."""

import asyncio
import contextlib
import itertools
from collections import Counter

from descheduler.execution import events
from descheduler.execution.executor import Executor
from descheduler.execution.request import Installation, RunRequest, file_policy_id
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects

TAINTS = {"RemovePodsViolatingNodeTaints": {}}
_STARTS = itertools.count(objects.NOW)  # so that each run is new, and older than any replacement


def retired(name="old", **options):
    return objects.node(name, taints=[objects.taint("retired")], **options)


def singles(*names, on="old", **options):
    return [m for name in names for m in objects.workload(name, [on], **options)]


def run_of(plugins=TAINTS, name="default", uid="", request=None, **fields):
    """`fields` are the policy's, and `request` has those of the RunRequest."""
    policy = compile_policy(objects.policy_spec(plugins, **fields))
    policy_id = events.PolicyId(name, uid) if uid else file_policy_id(name, policy)
    return RunRequest(events.RunId(policy_id, next(_STARTS)), policy, **request or {})


class Report:
    """The events of one run, also those that come after its end."""

    def __init__(self, executor, request):
        self.events, self._executor, self._run = [], executor, request.id
        executor.subscribe(self._take)

    def _take(self, event):
        if getattr(event, "run", None) == self._run:
            self.events.append(event)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def finished(self):
        return self.of(events.Finished)[-1]

    @property
    def summary(self):
        return self.finished.summary

    @property
    def notices(self):
        return self.of(events.Planned)[-1].notices

    @property
    def evictions(self):
        return list({e.eviction.uid: e.eviction for e in self.of(events.EvictionEvent)}.values())

    @property
    def evicted(self):
        return len(self.of(events.Evicted)) - len(self.of(events.Retracted))

    @property
    def outcomes(self):
        return Counter(eviction.outcome for eviction in self.evictions)

    @property
    def refusals(self):
        return {refusal.pod.name: refusal.objection for refusal in self.finished.refusals}

    @property
    def reasons(self):
        return Counter(objection.reason for objection in self.refusals.values())

    @property
    def plans(self):
        return [event.plan for event in self.of(events.Planned)]

    @property
    def brake(self):
        return self._executor.brake(self._run.policy)


def start(executor, request):
    """Its report so far, and its task."""
    return Report(executor, request), asyncio.create_task(executor.run(request))


async def finish(executor, request):
    report, task = start(executor, request)
    await task
    assert "internal error" not in report.finished.error
    return report


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


async def eventually(condition, timeout=60):
    __tracebackhide__ = True
    time = asyncio.get_running_loop().time
    deadline = time() + timeout
    while not (last := condition()):
        assert time() < deadline, f"still {last!r} after {timeout} s"
        await asyncio.sleep(0.05)
    return last


def process(cluster, leading=lambda: True, api=None, **installation):
    """An executor on a MemoryCluster."""
    return Executor(api or cluster, cluster, Installation(**installation), leading, cluster.clock)


async def single_run(cluster, request=None, seconds=None, **installation):
    """As a CronJob's pod does it, which gets SIGTERM after `seconds`."""
    async with process(cluster, **installation) as executor:
        await executor.recover()
        report, task = start(executor, request or run_of())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(task, seconds)
    assert "internal error" not in report.finished.error
    return report
