"""A cluster in memory, in virtual time. It is both the API server and the cache.

Its controllers, scheduler and kubelets do just enough to replace pods. Each of its public
attributes is a fault or a delay that a test can set.
"""

import asyncio
import copy
import itertools
import re
from collections import Counter, defaultdict

from descheduler.cluster import decode
from descheduler.cluster.kinds import NODES, PODS, kind_of
from descheduler.cluster.store import Store
from descheduler.kube.client import ApiError
from descheduler.kube.encodings import Cause
from descheduler.sandbox import objects
from tests.execution.virtual_time import VirtualClock

PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/]+)(?=/))?"
    r"/(?P<resource>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<sub>[^/]+))?"
)


def is_ready(pod):
    conditions = pod["status"].get("conditions", ())
    ready = any(c["type"] == "Ready" and c["status"] == "True" for c in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def app_of(pod):
    return pod["metadata"].get("labels", {}).get("app")


def _controller(manifest):
    owners = manifest["metadata"].get("ownerReferences", ())
    return next((owner["uid"] for owner in owners if owner.get("controller")), None)


def _resource(kind):
    return re.sub("cys$", "cies", kind.lower() + "s")


def _key(manifest):
    meta = manifest["metadata"]
    return _resource(manifest["kind"]), meta.get("namespace", ""), meta["name"]


def _merge(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            _merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


def _millicores(text):
    return int(text[:-1]) if text.endswith("m") else int(text) * 1000


def _cpu(pod):
    return _millicores(pod["spec"]["containers"][0]["resources"]["requests"].get("cpu", "0"))


class MemoryCache:
    """The reading side. Changes reach it in order, after `lag` seconds, while it is `fresh`."""

    alive = True
    lag = 0.01

    def __init__(self):
        self.clock = VirtualClock()
        self._store, self._listeners = Store(), defaultdict(list)
        self._backlog, self._fresh = [], True

    @property
    def fresh(self):
        return self._fresh

    @fresh.setter
    def fresh(self, value):
        if value:
            self._deliver()
        self._fresh = value

    @property
    def problem(self):
        return "" if self.fresh else "the watch is down"

    async def synced(self, patient=False):
        while not self.fresh:
            await asyncio.sleep(0.1)

    def snapshot(self):
        return self._store.snapshot(self.clock.now(), frozenset())

    def pod(self, key):
        return self._store.tables[PODS].get(key)

    def node(self, name):
        return self._store.tables[NODES].get(name)

    def owner(self, uid):
        tables = (table for kind, table in self._store.tables.items() if kind.table == "owners")
        return next((table[uid] for table in tables if uid in table), None)

    def listen(self, table, listener):
        self._listeners[table].append(listener)
        return lambda: self._listeners[table].remove(listener)

    def _announce(self, manifest, deleted=False, at_once=False):
        if kind := kind_of(manifest["kind"], manifest["apiVersion"]):
            key, record = self._store.entry(kind, decode.from_manifest(kind, manifest))
            self._backlog.append((kind, key, None if deleted else record))
            if at_once:
                self._deliver()
            else:
                asyncio.get_running_loop().call_later(
                    self.lag, lambda: self.fresh and self._deliver(1)
                )

    def _deliver(self, count=None):
        due, self._backlog = self._backlog[:count], self._backlog[count:] if count else []
        for kind, key, new in due:
            if (old := self._store.put(kind, key, new)) is not new:
                for listener in tuple(self._listeners[kind.table]):
                    listener(old, new)


class MemoryCluster(MemoryCache):
    def __init__(self, manifests=()):
        super().__init__()
        self.latency = 0.005
        self.intercept = None  # async (method, path, body): may wait, or raise for the server
        self.admits = lambda pod: True
        self.scheduler_runs = True
        self.choose = lambda pod, best: best  # the name of the node that the scheduler picks
        self.start_seconds = lambda pod: 1  # None if it never starts
        self.stop_seconds = lambda pod: 0.3  # None if it is never gone
        self.requests = []  # each method and path
        self.evicted = []  # the pods' manifests
        self.most_down = Counter()  # by app: the most Ready pods that it has lacked at once
        self._objects, self._serial = {}, itertools.count(1)
        self._dirty = False
        for manifest in copy.deepcopy(list(manifests)):
            manifest["metadata"]["resourceVersion"] = str(next(self._serial))
            self._objects[_key(manifest)] = manifest
            self._announce(manifest, at_once=True)
        self._full = self.ready_by_app()

    # For tests

    def items(self, kind):
        return [each for key, each in self._objects.items() if key[0] == _resource(kind)]

    def get(self, kind, name):
        return next((each for each in self.items(kind) if each["metadata"]["name"] == name), None)

    def put(self, *manifests):
        for manifest in manifests:
            manifest["metadata"]["resourceVersion"] = str(next(self._serial))
            self._objects[_key(manifest)] = manifest
            self._announce(manifest)
            if manifest["kind"] not in ("Event", "Lease"):
                self._changed()

    def patch(self, kind, name, patch):
        _merge(manifest := self.get(kind, name), patch)
        self.put(manifest)

    def remove(self, manifest):
        if self._objects.get(_key(manifest)) is manifest:
            del self._objects[_key(manifest)]
            self._announce(manifest, deleted=True)
            self._changed()

    def terminate(self, pod):
        if "deletionTimestamp" not in pod["metadata"]:
            pod["metadata"]["deletionTimestamp"] = objects.timestamp(self.clock.now())
            self.put(pod)
            running = pod["spec"].get("nodeName") and pod["status"]["phase"] != "Failed"
            if (seconds := self.stop_seconds(pod) if running else 0) is not None:
                asyncio.get_running_loop().call_later(seconds, self.remove, pod)

    def start(self, pod):
        if self._objects.get(_key(pod)) is pod and "deletionTimestamp" not in pod["metadata"]:
            pod["status"] = objects.running(pod["spec"], self.clock.now())
            self.put(pod)

    def ready_by_app(self):
        return Counter(app_of(pod) for pod in self.items("Pod") if is_ready(pod))

    def hosts(self):
        return Counter(pod["spec"]["nodeName"] for pod in self.items("Pod") if is_ready(pod))

    @property
    def lost(self):
        return (self._full - self.ready_by_app()).total()

    # The API server

    async def request(self, method, path, body=None, **_):
        self.requests.append((method, path))
        await asyncio.sleep(self.latency)
        if self.intercept:
            await self.intercept(method, path, body)
        answer = copy.deepcopy(self._serve(method, PATH.fullmatch(path), copy.deepcopy(body)))
        await asyncio.sleep(self.latency)
        return answer

    def _serve(self, method, path, body):
        if method == "POST" and not path["name"]:
            body["metadata"] |= {"namespace": path["namespace"]} if path["namespace"] else {}
            body["metadata"].setdefault("uid", f"uid-{next(self._serial)}")
            if _key(body) in self._objects:
                raise ApiError(409, "already exists")
            self.put(body)
            return body
        current = self._objects.get((path["resource"], path["namespace"] or "", path["name"]))
        if current is None:
            raise ApiError(404, "not found")
        if path["sub"] == "eviction":
            return self._evict(current, body)
        version = (body or {}).get("metadata", {}).get("resourceVersion")
        if version not in (None, current["metadata"]["resourceVersion"]):
            raise ApiError(409, "the object has been modified")
        if method == "PUT":
            self.put(current := body)
        elif method == "PATCH":
            _merge(current, body)
            self.put(current)
        elif method == "DELETE":
            self.remove(current)
        return current

    def _evict(self, pod, eviction):
        if eviction["deleteOptions"]["preconditions"]["uid"] != pod["metadata"]["uid"]:
            raise ApiError(409, "the UID has changed")
        for budget in self.items("PodDisruptionBudget"):
            if is_ready(pod) and self._selects(budget, pod):
                if budget["status"]["disruptionsAllowed"] < 1:
                    raise ApiError(429, "it would violate the budget", (Cause("DisruptionBudget"),))
                budget["status"]["disruptionsAllowed"] -= 1
                self.put(budget)
        self.evicted.append(pod)
        self.terminate(pod)
        return {}

    # Controllers, the scheduler and the kubelets

    def _changed(self):
        self.most_down |= self._full - self.ready_by_app()
        if not self._dirty:
            self._dirty = True
            asyncio.get_running_loop().call_later(0.01, self.reconcile)

    def reconcile(self):
        self._dirty = False
        owned = defaultdict(list)
        for pod in self.items("Pod"):
            owned[_controller(pod)].append(pod)
        for owner in self.items("ReplicaSet"):
            self._scale(owner, owned[owner["metadata"]["uid"]])
        for owner in self.items("StatefulSet"):
            self._fill_ordinals(owner)
        for budget in self.items("PodDisruptionBudget"):
            self._count(budget)
        for pod in self.items("Pod") if self.scheduler_runs else ():
            if not (pod["spec"].get("nodeName") or "deletionTimestamp" in pod["metadata"]):
                self._schedule(pod)

    def _scale(self, owner, pods):
        live = [
            pod
            for pod in pods
            if "deletionTimestamp" not in pod["metadata"] and pod["status"]["phase"] != "Failed"
        ]
        for _ in range(owner["spec"]["replicas"] - len(live)):
            self._create(owner, f"{owner['metadata']['name']}-{next(self._serial)}")
        live.sort(key=lambda pod: (not is_ready(pod), pod["metadata"]["creationTimestamp"]))
        for pod in live[owner["spec"]["replicas"] :]:
            self.terminate(pod)

    def _fill_ordinals(self, owner):
        meta = owner["metadata"]
        for name in (f"{meta['name']}-{index}" for index in range(owner["spec"]["replicas"])):
            pod = self._objects.get(("pods", meta["namespace"], name))
            if pod is None:
                self._create(
                    owner, name, {objects.REVISION_LABEL: owner["status"]["updateRevision"]}
                )
            if not (pod and is_ready(pod)):
                return

    def _create(self, owner, name, labels=None):
        template = copy.deepcopy(owner["spec"]["template"])
        template["metadata"]["labels"] |= labels or {}
        template["metadata"] |= {
            "uid": f"uid-{next(self._serial)}",
            "creationTimestamp": objects.timestamp(self.clock.now()),
            "ownerReferences": [objects.reference(owner)],
        }
        namespace, status = owner["metadata"]["namespace"], {"phase": "Pending"}
        pod = objects.manifest("Pod", name, namespace, **template, status=status)
        if self.admits(pod):
            self.put(pod)

    def _selects(self, budget, pod):
        wanted = budget["spec"]["selector"]["matchLabels"].items()
        return wanted <= pod["metadata"].get("labels", {}).items()

    def _count(self, budget):
        healthy = sum(is_ready(pod) and self._selects(budget, pod) for pod in self.items("Pod"))
        allowed = max(0, healthy - budget["status"]["desiredHealthy"])
        status = budget["status"] | {"currentHealthy": healthy, "disruptionsAllowed": allowed}
        if status != budget["status"]:
            budget["status"] = status
            self.put(budget)

    def _schedule(self, pod):
        used = Counter()
        for other in self.items("Pod"):
            where = other["spec"].get("nodeName") or other["status"].get("nominatedNodeName")
            if other is not pod and other["status"]["phase"] != "Failed":
                used[where] += _cpu(other)
        ranked = []
        for node in self.items("Node"):
            name, effects = node["metadata"]["name"], [t["effect"] for t in node["spec"]["taints"]]
            load = (used[name] + _cpu(pod)) / _millicores(node["status"]["allocatable"]["cpu"])
            ready = node["status"]["conditions"][0]["status"] == "True"
            if load <= 1 and ready and "NoSchedule" not in effects:
                nominated = name == pod["status"].get("nominatedNodeName")
                ranked.append((not nominated, len(effects), load, name))
        if name := self.choose(pod, min(ranked)[-1] if ranked else None):
            pod["spec"]["nodeName"], pod["status"] = name, {"phase": "Pending"}
            self.put(pod)
            if (seconds := self.start_seconds(pod)) is not None:
                asyncio.get_running_loop().call_later(seconds, self.start, pod)
        elif not pod["status"].get("conditions"):
            refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
            pod["status"]["conditions"] = [refused]
            self.put(pod)
