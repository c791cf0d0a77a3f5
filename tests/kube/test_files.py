import json
import sys
import tracemalloc

import pytest
import yaml

from descheduler.errors import UserError
from descheduler.kube import files
from descheduler.kube.files import STDIN, read_snapshot, read_snapshot_files
from descheduler.sandbox import objects as make

OBJECTS = [make.node("n"), *make.workload("web", ["n", "n"]), make.manifest("Secret", "s")]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List"}
PRETTY = json.dumps(LIST, indent=4)


def typed_list(kind):
    found = [o for o in OBJECTS if o["kind"] == kind]
    items = [{k: v for k, v in o.items() if k not in ("kind", "apiVersion")} for o in found]
    return {"kind": f"{kind}List", "apiVersion": found[0]["apiVersion"], "items": items}


TYPED = [typed_list(kind) for kind in ("Node", "Pod", "ReplicaSet", "Deployment")]
FORMS = {
    "json": PRETTY.encode(),
    "bom and crlf": PRETTY.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell json": PRETTY.encode("utf-16"),
    "array": json.dumps(OBJECTS).encode(),
    "single objects": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "typed lists": "\n".join(json.dumps(each, indent=1) for each in TYPED).encode(),
    "yaml": yaml.dump(LIST).encode(),
    "powershell yaml": ("# saved\n" + yaml.dump(LIST)).replace("\n", "\r\n").encode("utf-16"),
    "yaml documents": yaml.dump_all([None, *OBJECTS]).encode(),
    "typed yaml": yaml.dump_all(TYPED).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(form, tmp_path):
    (tmp_path / "f").write_bytes(FORMS[form])
    loaded = read_snapshot_files([tmp_path / "f"], now=7)
    snapshot, pod = loaded.snapshot, loaded.snapshot.pods["default", "web-1"]
    assert (snapshot.time, loaded.timed, len(snapshot.pods), len(snapshot.shapes)) == (
        7,
        False,
        2,
        1,
    )
    assert snapshot.workload(pod) == ("default", "Deployment", "web")
    assert (pod.created, pod.state.ready) == (make.NOW - make.DAY, True)
    assert snapshot.nodes["n"].allocatable["cpu"] == 8000
    assert [k.name for k in loaded.missing] == [
        "ResourceQuota",
        "PodDisruptionBudget",
        "Service",
        "Namespace",
        "PriorityClass",
    ]


def test_owners_and_storage_are_missed_only_where_pods_use_them():
    pods = make.workload("db", ["n"], kind="StatefulSet", volumes=[make.claim("data")])[1:]
    loaded = read_snapshot(json.dumps([make.node("n"), *pods]).encode(), "f", 0)
    missing = {kind.name for kind in loaded.missing}
    assert {"StatefulSet", "PersistentVolumeClaim"} <= missing
    assert not {"Job", "ReplicaSet"} & missing


def test_yaml_as_people_type_it():
    text = """
    - kind: Node
      metadata: {name: a, labels: &common {version: 1.10, spot: true, role: }}
      spec:
      status: {allocatable: {cpu: 0.5}}
    - kind: Node
      metadata: {name: b, creationTimestamp: 2026-01-01T00:00:00Z, labels: {spot: no, <<: *common}}
      spec: {unschedulable: true}
    """
    a, b = read_snapshot(text.encode(), "f", 0).snapshot.nodes.values()
    assert (a.labels, a.allocatable) == (
        {"version": "1.10", "spot": "true", "role": ""},
        {"cpu": 500},
    )
    assert (b.labels, b.cordoned, b.created) == (a.labels | {"spot": "no"}, True, make.NOW)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no nodes"),
        ("NAME   READY\nweb-0  1/1", "not a Kubernetes object"),
        (PRETTY[:-20], "truncated"),
        ("items: [{metadata: {name: web}}]", "the object 'web' has no kind"),
        ('{"items": [1]}', "not a Kubernetes object"),
        ('{"items": 1}', "Expected `array"),
        ('[{"kind": "Node"}]', "a Node has no metadata.name"),
        ('[{"kind": "Pod", "metadata": {"name": "p"}, "spec": []}]', r"Pod p: .*\$\.spec"),
        ('{"snapshot": {"version": 2}, "items": []}', "format 2"),
        ("kind: List\nsnapshot: {version: 1}\nitems: []", "cut short"),
        ("kind: List\nitems: []\n" * 2, "line 3: the key kind is repeated"),
        ("a: b\n\tc: d", "line 2 is not valid YAML"),
        ("a: &a [*a]", "no complete anchor"),
        (BOMB, "aliases expand"),
        ("- " * 5000, "nested"),
        ("[" * 100_000, "nested"),
        ("apiVersion: v1\nkind: node", "no kind node in v1; did you mean Node"),
        ("kind: ' Pod '", "did you mean Pod in v1"),
        ("kind: Pods", "did you mean Pod in v1"),
        ("kind: Depolyment\napiVersion: apps/v1", "did you mean Deployment"),
        ("kind: nodeList\nitems: []", "did you mean Node"),
        ('[{"kind": "Job", "apiVersion": "v1"}]', "did you mean Job in batch/v1"),
    ],
    ids=range(22),
)
def test_bad_files(text, message):
    with pytest.raises(UserError, match=f"^f.*{message}"):
        read_snapshot(text.encode(), "f", 0)


def test_unreadable_and_oversized_files(tmp_path, monkeypatch):
    path = tmp_path / "cluster.json"
    with pytest.raises(UserError, match="No such file"):
        read_snapshot_files([path], 0)
    path.write_bytes(b" " * (2**20 + 1))
    monkeypatch.setattr(files, "MAX_JSON_BYTES", 2**20)
    with pytest.raises(UserError, match="larger than 1 MiB"):
        read_snapshot_files([path], 0)


def dumped(*objects):
    return read_snapshot(json.dumps([make.node("n"), *objects]).encode(), "f", make.NOW).snapshot


def test_other_kinds_are_passed_over_however_they_are_named():
    kinds = ["ServiceAccount", "PodTemplate", "ControllerRevision", "DeploymentConfig", "Event"]
    others = [{"apiVersion": "v1", "kind": kind} for kind in kinds]
    others += [{"apiVersion": "longhorn.io/v1beta2", "kind": kind} for kind in ("Node", "Nodes")]
    others += [{"kind": "ConfigMapList", "items": [{"metadata": {"name": "settings"}}]}]
    assert list(dumped(*others).nodes) == ["n"]


def test_a_kind_is_unread_unless_the_file_has_one_or_says_that_it_has_none():
    unread = dumped({"kind": "JobList", "apiVersion": "batch/v1", "items": []}).unread
    assert {"Pod", "ResourceQuota"} <= unread
    assert not {"Node", "Job"} & unread


@pytest.mark.parametrize(("extra", "version"), [({}, None), ({"kubernetes": "1.36"}, (1, 36))])
def test_our_own_header(extra, version):
    saved = {"snapshot": {"version": 1, **extra}, "items": [], "kinds": ["Node", "Pod"]}
    snapshot = read_snapshot(json.dumps(saved).encode(), "f", 0).snapshot
    assert (snapshot.version, snapshot.unread & {"Pod", "Job"}) == (version, {"Job"})


def test_a_pod_with_no_status_has_run_since_it_was_created():
    (pod,) = dumped(make.pod("p", "n") | {"status": {}}).pods.values()
    assert pod.state.ready
    assert pod.started == pod.ready_changed == make.NOW - make.DAY


@pytest.fixture
def bundle(tmp_path):
    nodes, pods, replica_sets, deployments = TYPED
    event = {"metadata": {"name": "e"}, "involvedObject": {"kind": "Pod"}}
    contents = {
        "cluster-resources/nodes.json": json.dumps(nodes),
        "cluster-resources/pods/default.json": json.dumps(pods),
        "cluster-resources/pods/logs/default/web-0/main.log": "kind: Pod\n\t{",
        "cluster-resources/replicasets/default.yaml": yaml.dump(replica_sets),
        "cluster-resources/deployments/default.JSON": json.dumps(deployments),
        "cluster-resources/events/default.json": json.dumps(
            {"kind": "EventList", "items": [event]}
        ),
        "cluster-resources/pvs-errors.json": '["persistentvolumes is forbidden"]',
        "cluster-info/cluster_version.json": '{"info": {"major": "1"}}',
        "analysis.json": json.dumps([{"involvedObject": {"kind": "Pod"}}]),
        "app/log.json": '{"level": "info"}\n{"lev',
        "app/empty.yaml": "",
        ".git/old.json": json.dumps(make.node("hidden")),
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_folder_is_one_snapshot(bundle):
    snapshot = read_snapshot_files([bundle], 0).snapshot
    assert list(snapshot.nodes) == ["n"]
    assert {snapshot.workload(pod).kind for pod in snapshot.pods.values()} == {"Deployment"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_damaged_file_of_objects_spoils_the_folder(bundle, encoding):
    pods = bundle / "cluster-resources/pods/default.json"
    pods.write_text(pods.read_text()[:-9], encoding)
    with pytest.raises(UserError, match=r"pods/default\.json: .*truncated"):
        read_snapshot_files([bundle], 0)


def test_a_pipe_joins_the_files_and_takes_only_the_memory_that_it_needs(tmp_path, monkeypatch):
    (tmp_path / "nodes").write_text(json.dumps(TYPED[0]))
    (tmp_path / "pods").write_text(json.dumps(TYPED[1]))
    with (tmp_path / "pods").open() as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        tracemalloc.start()
        try:
            snapshot = read_snapshot_files([tmp_path / "nodes", STDIN], 0).snapshot
            assert tracemalloc.get_traced_memory()[1] < 2**24
        finally:
            tracemalloc.stop()
    assert (len(snapshot.nodes), len(snapshot.pods)) == (1, 2)
