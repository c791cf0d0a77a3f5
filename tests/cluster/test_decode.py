import pytest

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.pods import EVICT, Disk, HostPort
from descheduler.cluster.quantities import LIMIT
from descheduler.cluster.selectors import EVERYTHING, NOTHING
from descheduler.errors import UserError
from descheduler.sandbox import objects as make

MI = 2**20


def container(cpu=None, name="c", sidecar=False, **more):
    requests = {"requests": {"cpu": cpu}} if cpu is not None else {}
    made = {"name": name, "image": "i", "resources": requests, **more}
    return made | ({"restartPolicy": "Always"} if sidecar else {})


def record(**options):
    return snapshot_of([make.pod("p", "n", **options)], 0).pods["default", "p"]


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [container("1"), container("2")]}, 3000),
        (
            {"containers": [container("1")], "initContainers": [container("4"), container("2")]},
            4000,
        ),
        ({"containers": [container("1")], "initContainers": [container("2", sidecar=True)]}, 3000),
        (
            {
                "containers": [container("1")],
                "initContainers": [
                    container("1", sidecar=True),
                    container("5"),
                    container("2", sidecar=True),
                ],
            },
            6000,
        ),
        ({"containers": [container("1")], "overhead": {"cpu": "250m"}}, 1250),
        (
            {
                "containers": [container("1")],
                "resources": {"requests": {"cpu": "3"}},
                "overhead": {"cpu": "1"},
            },
            4000,
        ),
        ({"containers": [container(resources={"limits": {"cpu": "2"}})]}, 2000),
        ({"containers": [container("8Ei")] * 3}, LIMIT),
    ],
)
def test_requests(spec, cpu):
    assert record(**spec).shape.spec.demand.requests == {"cpu": cpu}


@pytest.mark.parametrize(
    ("spec", "scored"),
    [
        ({"containers": [container(), container("1")]}, (1100, 400 * MI)),
        ({"containers": [container("0")]}, (0, 200 * MI)),
        ({"containers": [container()], "resources": {"requests": {"cpu": "2"}}}, (2000, 200 * MI)),
    ],
)
def test_scoring_defaults(spec, scored):
    assert record(**spec).shape.spec.demand.scored == scored


@pytest.mark.parametrize(
    ("wanted", "running", "allocated", "reason", "held"),
    [
        ("1", "1", "1", "", None),
        ("1", "3", "2", "", 3000),
        ("4", "1", "1", "Deferred", None),
        ("4", "1", "2", "Infeasible", 2000),
    ],
)
def test_resize(wanted, running, allocated, reason, held):
    report = {
        "name": "c",
        "resources": {"requests": {"cpu": running}},
        "allocatedResources": {"cpu": allocated},
    }
    condition = {"type": "PodResizePending", "status": "True", "reason": reason}
    status = {"containerStatuses": [report], "conditions": [condition]}
    resized = record(containers=[container(wanted)], status=status).state.resized
    assert (resized and resized.requests["cpu"]) == held


def test_pod_level_requests_do_not_count_while_the_pod_is_being_placed():
    pod = record(containers=[container("1")], resources={"requests": {"cpu": "2"}})
    assert pod.shape.spec.demand.incoming == (1000, 200 * MI)


def test_one_status_with_two_specs_gives_each_its_own_qos():
    both = {"cpu": "1", "memory": "1Gi"}
    pods = [
        make.pod("a", "n", None, None),
        make.pod("b", "n"),
        make.pod("c", "n", container={"resources": {"limits": both}}),
    ]
    classes = [pod.state.qos for pod in snapshot_of(pods, 0).pods.values()]
    assert classes == ["BestEffort", "Burstable", "Guaranteed"]


def test_host_ports_and_volumes():
    spec = record(
        containers=[container(ports=[{"containerPort": 1}, {"containerPort": 2, "hostPort": 2}])],
        initContainers=[
            container(ports=[{"hostPort": 3}]),
            container(ports=[{"hostPort": 4, "protocol": "UDP", "hostIP": "::1"}], sidecar=True),
        ],
        volumes=[
            {"name": "a", "emptyDir": {}},
            {"name": "b", "ephemeral": {}},
            {"name": "c", "gcePersistentDisk": {"pdName": "d", "readOnly": True}},
            {"name": "d", "awsElasticBlockStore": {"volumeID": "v", "readOnly": True}},
            make.claim("data"),
        ],
    ).shape.spec
    assert set(spec.host_ports) == {HostPort(2), HostPort(4, "UDP", "::1", sidecar=True)}
    assert (len(spec.empty_dirs), spec.host_paths) == (1, ())
    assert (spec.claims, spec.ephemeral_claims) == (("data",), ("b",))
    assert spec.disks == (Disk("gce/d", True), Disk("ebs/v", False))


def test_null_and_empty_selectors_differ():
    terms = [
        {"topologyKey": "k"},
        {"topologyKey": "k", "labelSelector": {}, "namespaceSelector": {}},
    ]
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    null, empty = record(affinity=affinity).shape.spec.affinity
    assert (null.selector, null.namespaces, null.namespace_selector) == (NOTHING, (), None)
    assert (empty.selector, empty.namespace_selector) == (EVERYTHING, EVERYTHING)


def test_preferred_anti_affinity_comes_last_and_is_negative():
    affinity = make.anti_affinity("a", weight=7) | make.pod_affinity("b", weight=3)
    assert [weight for weight, _ in record(affinity=affinity).shape.spec.preferred_pods] == [3, -7]


def test_times_and_annotations():
    ended = {"exitCode": 1, "finishedAt": make.timestamp(make.NOW - 5)}
    waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
    report = {"name": "main", "state": waiting, "lastState": {"terminated": ended}}
    pod = record(age=60, status={"containerStatuses": [report]}, annotations={EVICT: "", "x": "y"})
    assert (pod.created, pod.started, pod.last_exit) == (make.NOW - 60, make.NOW - 60, make.NOW - 5)
    assert pod.transitions == (make.NOW - 60,) * 3
    assert pod.state.containers[0].reason == "CrashLoopBackOff"
    assert pod.shape.annotations == {EVICT: ""}


def test_bare_objects_and_nulls():
    pod = {"kind": "Pod", "metadata": {"name": "p", "labels": None}, "spec": None, "status": None}
    node = {"kind": "Node", "metadata": {"name": "n"}, "status": {"capacity": {"cpu": 2}}}
    snapshot = snapshot_of([pod, node], 0)
    assert snapshot.pods["default", "p"].state.phase == "Pending"
    assert (snapshot.nodes["n"].allocatable, snapshot.nodes["n"].ready) == ({"cpu": 2000}, True)


def test_a_custom_resource_that_borrows_a_name_is_skipped():
    assert not snapshot_of([make.node("n") | {"apiVersion": "longhorn.io/v1beta2"}], 0).nodes


def test_a_bad_quantity_names_its_object():
    with pytest.raises(UserError, match="Pod p: '1GB' is not a quantity"):
        record(memory="1GB")


@pytest.mark.parametrize(
    ("kind", "status", "rolling"),
    [
        ("Deployment", {}, False),
        ("Deployment", {"observedGeneration": 0}, True),
        ("Deployment", {"updatedReplicas": 1}, True),
        ("StatefulSet", {"updatedReplicas": 1}, False),
        ("StatefulSet", {"updatedReplicas": 1, "updateRevision": "next"}, True),
    ],
)
def test_rollouts(kind, status, rolling):
    owner, *rest = make.workload("w", ["n", "n"], kind=kind)
    owner["status"] |= status
    snapshot = snapshot_of([owner, *rest], 0)
    record = snapshot.owners[owner["metadata"]["uid"]]
    assert (record.lagging or record.outdated) is rolling
    assert snapshot.workload(snapshot.pods["default", "w-0"]) == ("default", kind, "w")


@pytest.mark.parametrize(
    ("limit", "forbids"),
    [
        ({"max_unavailable": 0}, True),
        ({"min_available": "100%"}, True),
        ({"min_available": 0}, False),
    ],
)
def test_budgets(limit, forbids):
    budget = snapshot_of([make.budget("w", 3, **limit)], 0).budgets["default", "w"]
    assert (budget.forbids_all, budget.healthy, budget.stale) == (forbids, 3, False)
