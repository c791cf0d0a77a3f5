import gc
import random
import tracemalloc

from descheduler.cluster import store as store_module
from descheduler.cluster.decode import add, from_manifest, snapshot_of
from descheduler.cluster.kinds import BY_NAME, PODS
from descheduler.cluster.store import Store
from descheduler.sandbox import objects as make


def put(store, manifest):
    kind = BY_NAME[manifest["kind"]]
    add(store, kind, from_manifest(kind, manifest))


def test_replicas_share_a_shape_and_workloads_a_spec():
    def pod(name, app, age):
        volumes = [{"name": f"token-{name}", "projected": {}}]
        options = {"labels": {"app": app}, "annotations": {"address": name}, "volumes": volumes}
        return make.pod(name, f"node-{name}", age=age, container={"name": app}, **options)

    a, b, c = snapshot_of([pod("a", "x", 1), pod("b", "x", 2), pod("c", "y", 3)], 0).pods.values()
    assert a.shape is b.shape is not c.shape
    assert a.shape.spec is c.shape.spec
    assert a.state is b.state is c.state


def test_an_update_of_unread_fields_keeps_the_record():
    store, pod, node = Store(), make.pod("p", "n"), make.node("n")
    put(store, pod), put(store, node)
    before = store.snapshot(0)
    pod["status"]["podIP"] = node["status"]["conditions"][0]["lastHeartbeatTime"] = "changed"
    put(store, pod), put(store, node)
    after = store.snapshot(0)
    assert after.pods["default", "p"] is before.pods["default", "p"]
    assert after.nodes["n"] is before.nodes["n"]


def test_groups_follow_random_changes_and_old_snapshots_stand(monkeypatch):
    monkeypatch.setattr(store_module, "_SWEEP_SLACK", 5)
    rng, store, apps, taken = random.Random(1), Store(), {}, []
    for step in range(600):
        name = f"p{rng.randrange(25)}"
        if rng.random() < 0.3:
            store.put(PODS, ("default", name), None)
            apps.pop(name, None)
        else:
            apps[name] = rng.choice("abcd")
            put(store, make.pod(name, "n", labels={"app": apps[name]}, restarts=rng.randrange(3)))
        if step % 7 == 0:
            taken.append((store.snapshot(0), dict(apps)))
    for snapshot, expected in taken:
        grouped = [(pod, shape) for shape, pods in snapshot.shapes.items() for pod in pods]
        assert {pod.name: shape.labels["app"] for pod, shape in grouped} == expected
        assert {pod for pod, _ in grouped} == set(snapshot.pods.values())
        assert len(snapshot.shapes) == len(set(expected.values()))


def test_churn_leaves_nothing_behind(monkeypatch):
    monkeypatch.setattr(store_module, "_SWEEP_SLACK", 9)
    store = Store()

    def churn(numbers):
        for name in map(str, numbers):
            own = {"labels": {"job": name}, "container": {"name": name, "image": name}}
            put(store, make.pod(name, f"node-{name}", restarts=int(name), **own))
            store.put(PODS, ("default", name), None)
        gc.collect()
        traces = tracemalloc.take_snapshot().filter_traces(
            [tracemalloc.Filter(True, "*/cluster/*")]
        )
        return sum(trace.size for trace in traces.traces)

    tracemalloc.start()
    try:
        assert -churn(range(1000, 1050)) + churn(range(2000, 2300)) < 10_000
    finally:
        tracemalloc.stop()
