"""The operator on a cluster in memory, in virtual time. Only kopf and the Lease are left out."""

import asyncio
import copy
from contextlib import asynccontextmanager

import jsonpatch
from prometheus_client import generate_latest

from descheduler.controller.conditions import RUN_REQUEST
from descheduler.controller.leader import Leader
from descheduler.controller.metrics import Metrics
from descheduler.controller.options import WEEK
from descheduler.controller.policies import Policies
from descheduler.controller.run_logging import RunLogger
from descheduler.controller.tasks import stop
from descheduler.controller.workers import Workers
from descheduler.execution.executor import Executor
from descheduler.execution.request import Installation
from descheduler.kube.client import ApiError, Unreachable
from descheduler.sandbox import objects
from tests.e2e.operating import samples
from tests.execution.memory import PATH, MemoryCluster
from tests.execution.runs import TAINTS, eventually, retired

POLICY, RUN, REPORT = "DeschedulerPolicy", "DeschedulerRun", "DeschedulerReport"
KINDS = {"deschedulerpolicies": POLICY, "deschedulerruns": RUN, "deschedulerreports": REPORT}
HOUR = 3600


class Cluster(MemoryCluster):
    """Adds lists, JSON patches and a watch of policies."""

    age, unread = 0, ()

    def __init__(self, manifests=()):
        self.watchers, self.missing_crds = [], set()
        names = {"default", *(each["metadata"].get("namespace") or "default" for each in manifests)}
        super().__init__([*map(objects.namespace, names), *manifests])

    def _announce(self, manifest, deleted=False, at_once=False):
        super()._announce(manifest, deleted, at_once)
        for policies in self.watchers if manifest["kind"] == POLICY else ():
            tell = policies.remove if deleted else policies.put
            asyncio.get_running_loop().call_later(self.lag, tell, copy.deepcopy(manifest))

    def _serve(self, method, path, body):
        resource, namespace = path["resource"], path["namespace"] or ""
        if resource in self.missing_crds:
            raise ApiError(404, "the server could not find the requested resource")
        if method == "GET" and not path["name"]:
            found = self.items(KINDS[resource])
            items = [m for m in found if namespace in ("", m["metadata"].get("namespace"))]
            return {"metadata": {"resourceVersion": str(next(self._serial))}, "items": items}
        current = self._objects.get((resource, namespace, path["name"]))
        if method == "PATCH" and isinstance(body, list) and current:
            try:
                self.put(patched := jsonpatch.apply_patch(current, body))
            except jsonpatch.JsonPatchTestFailed as error:
                raise ApiError(422, str(error)) from None
            return patched
        if method == "POST" and resource == "deschedulerruns":
            body["spec"].setdefault("approved", False)
        return super()._serve(method, path, body)

    async def request(self, method, path, body=None, params=None, **options):
        answer = await super().request(method, path, body, **options)
        if name := (params or {}).get("fieldSelector", "").partition("=")[2]:
            answer["items"] = [each for each in answer["items"] if each["metadata"]["name"] == name]
        return answer

    # As a user would

    def apply(self, name="default", plugins=TAINTS, status=None, **fields):
        timing = {} if "schedule" in fields else {"interval": "1h"}
        policy = objects.policy(plugins, name, **timing | fields)
        policy["metadata"] |= {"uid": f"policy-{next(self._serial)}", "generation": 1}
        self.put(policy | {"status": status or {"observedGeneration": -1}})

    def edit(self, name="default", **spec):
        generation = self.get(POLICY, name)["metadata"]["generation"] + 1
        self.patch(POLICY, name, {"metadata": {"generation": generation}, "spec": spec})

    def request_run(self, value, name="default"):
        self.patch(POLICY, name, {"metadata": {"annotations": {RUN_REQUEST: value}}})

    def approve(self, run):
        self.patch(RUN, run["metadata"]["name"], {"spec": {"approved": True}})

    def status(self, name="default"):
        return self.get(POLICY, name).get("status", {})

    def last_run(self, name="default"):
        return self.status(name).get("lastRun", {})

    async def run_with(self, name="default", timeout=600, **expected):
        __tracebackhide__ = True
        try:
            await eventually(lambda: expected.items() <= self.last_run(name).items(), timeout)
        except AssertionError:
            raise AssertionError(f"no run with {expected} in {self.status(name)}") from None
        return self.last_run(name)

    def condition(self, name="default"):
        """The type, reason and message of the one that is true."""
        (true,) = [each for each in self.status(name)["conditions"] if each["status"] == "True"]
        return true["type"], true["reason"], true["message"]

    def runs(self, result=None):
        return [run for run in self.items(RUN) if result in (None, run["status"]["result"])]

    def report(self, namespace="default"):
        found = self._objects.get(("deschedulerreports", namespace, "descheduler"))
        return found and found["report"]

    def events(self, reason):
        return [each for each in self.items("Event") if each["reason"] == reason]

    def writes(self, resource):
        paths = (path for method, path in self.requests if method != "GET")
        return sum(PATH.fullmatch(path)["resource"] == resource for path in paths)


def tainted(*workloads, replicas=2, **options):
    """Every pod is on a node that it must leave."""
    pods = [m for name in workloads for m in objects.workload(name, ["old"] * replicas, **options)]
    return [retired(cpu="64"), objects.node("new", cpu="64"), *pods]


class Replica:
    """One leader, which is also its own connection to the cluster."""

    def __init__(self, cluster):
        self._cluster, self.leading, self._killed = cluster, True, False
        self.workers = Workers(cluster.clock)
        states = lambda: [worker.state for worker in self.workers]  # noqa: E731
        self._metrics = Metrics(cluster, cluster.clock, lambda: self.leading, states)

    async def request(self, *args, **options):
        if self._killed:
            raise Unreachable("the process is dead")
        return await self._cluster.request(*args, **options)

    def kill(self):
        """Nothing more reaches the cluster, as after SIGKILL."""
        self._killed, self.leading = True, False

    @property
    def page(self):
        return generate_latest(self._metrics.registry).decode()

    def metric(self, name, **labels):
        return samples(self.page, f"descheduler_{name}", **labels)


@asynccontextmanager
async def operator(cluster, retention=WEEK, **installation):
    """Leads until the block ends, and then leaves as it does on SIGTERM."""
    replica, allowed, clock = Replica(cluster), Installation(**installation), cluster.clock
    workers, leading = replica.workers, lambda: replica.leading
    async with Executor(replica, cluster, allowed, leading, clock) as executor:
        executor.subscribe(workers.publish)
        workers.observe(RunLogger(executor.events).on_event)
        workers.observe(replica._metrics.on_event)
        stop_listening = cluster.listen("nodes", workers.node_changed)
        policies = Policies(replica, executor.meter, allowed, clock)
        cluster.watchers.append(policies)
        parts = {"api": replica, "cache": cluster, "executor": executor, "clock": clock}
        leader = Leader(policies, workers, **parts, leading=leading, retention=retention)
        task = asyncio.create_task(leader.lead())
        try:
            yield replica
        finally:
            cluster.watchers.remove(policies)
            stop_listening()
            await stop(task)
    await leader.resign()
    assert task.cancelled(), task.exception()
