import pytest

from descheduler.cluster import pods
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.sandbox.objects import namespace, node, workload
from tests.planning.helpers import TAINTS, edited, evicted, planned, retiring

HOST_PATH = [{"name": "data", "hostPath": {"path": "/data"}}]


def goes(*objects, **args):
    return bool(
        evicted(planned([retiring(), node("n2"), objects], {TAINTS: {}, "DefaultEvictor": args}))
    )


def app(annotations=None, **options):
    return workload("app", ["n1"], annotations=annotations, **options)


@pytest.mark.parametrize(
    ("key", "value", "protects"),
    [
        (pods.DO_NOT_DISRUPT, "true", True),
        (pods.DO_NOT_DISRUPT, "25h", True),
        (pods.DO_NOT_DISRUPT, "23h30m", False),
        (pods.DO_NOT_DISRUPT, "7d", True),
        (pods.DO_NOT_DISRUPT, "false", False),
        (pods.DO_NOT_EVICT, "true", True),
        (pods.SAFE_TO_EVICT, "on-completion", True),
        (pods.SAFE_TO_EVICT, "False", True),
        (pods.SAFE_TO_EVICT, "true", False),
        (pods.EVICT, "no", True),
        (pods.EVICT, "0", True),
        (pods.EVICT, "never", True),
        (pods.EVICT, "", False),
    ],
)
def test_an_opt_out_holds_on_the_pod_its_workload_and_its_namespace(key, value, protects):
    note = {key: value}
    assert goes(app(note)) != protects
    assert goes(edited(app(), 0, "metadata.annotations", note)) != protects
    assert goes(app(), edited([namespace("default")], 0, "metadata.annotations", note)) != protects


@pytest.mark.parametrize(
    ("value", "lifts"), [("", True), ("True", True), ("yes", False), ("no", False)]
)
def test_only_an_empty_or_true_value_lifts_protections(value, lifts):
    assert goes(app({pods.EVICT: value}, volumes=HOST_PATH)) == lifts


def test_only_the_pod_can_volunteer_and_never_against_its_namespace():
    assert not goes(edited(app(volumes=HOST_PATH), 0, "metadata.annotations", {pods.EVICT: "true"}))
    closed = edited([namespace("default")], 0, "metadata.annotations", {pods.EVICT: "false"})
    assert not goes(app({pods.EVICT: "true"}), closed)


def test_prefer_no_eviction_is_heard_from_a_workload():
    reluctant = edited(app(), 0, "metadata.annotations", {pods.PREFER_NO_EVICTION: ""})
    assert goes(reluctant)
    assert not goes(reluctant, noEvictionPolicy="Mandatory")


@pytest.mark.parametrize(
    ("kind", "stays"), [("Deployment", True), ("ReplicaSet", True), ("Job", False)]
)
def test_owner_kinds_can_be_excluded_and_no_annotation_widens_that(kind, stays):
    assert goes(app({pods.EVICT: "true"}), excludeOwnerKinds=[kind]) != stays


def empty_dir(name, **source):
    return [{"name": name, "emptyDir": source}]


@pytest.mark.parametrize(
    ("volumes", "annotations", "lifted", "moves"),
    [
        (empty_dir("cache"), {}, [], False),
        (empty_dir("cache", medium="Memory"), {}, [], True),
        (empty_dir("istio-data") + empty_dir("workload-socket"), {}, [], True),
        (empty_dir("linkerd-proxy-init-xtables-lock"), {}, [], True),
        (empty_dir("istio-data") + empty_dir("cache"), {}, [], False),
        (empty_dir("a") + empty_dir("b"), {pods.SAFE_VOLUMES: "a, b"}, [], True),
        (empty_dir("a") + empty_dir("b"), {pods.SAFE_VOLUMES: "a"}, [], False),
        (empty_dir("cache"), {pods.SAFE_TO_EVICT: "true"}, [], True),
        (empty_dir("cache"), {}, ["PodsWithEmptyDir"], True),
        (HOST_PATH, {}, ["PodsWithEmptyDir"], False),
        (HOST_PATH + empty_dir("cache"), {}, ["PodsWithLocalStorage"], True),
    ],
)
def test_local_storage_is_judged_by_volume(volumes, annotations, lifted, moves):
    assert (
        goes(app(annotations, volumes=volumes), podProtections={"defaultDisabled": lifted}) == moves
    )


def test_pods_that_differ_only_in_a_volumes_name_are_told_apart():
    meshed = workload("meshed", ["n1"], volumes=empty_dir("istio-data"))
    cluster = [retiring(), node("n2"), meshed, app(volumes=empty_dir("cache"))]
    assert evicted(planned(cluster, {TAINTS: {}})) == ["meshed-0"]


def test_an_evictor_that_would_protect_nothing_is_an_error():
    idle = {
        "name": "protect",
        "pluginConfig": [{"name": "DefaultEvictor", "args": {"minReplicas": 2}}],
    }
    with pytest.raises(InvalidPolicy, match="presetEvictor"):
        compile_policy({"presets": ["BalanceLoad"], "profiles": [idle]})
