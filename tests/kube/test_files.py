import json

import pytest
import yaml

from descheduler.errors import UserError
from descheduler.kube import files
from descheduler.kube.files import read_snapshot, read_snapshot_file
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
    loaded = read_snapshot_file(tmp_path / "f", now=7)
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
    ],
    ids=range(16),
)
def test_bad_files(text, message):
    with pytest.raises(UserError, match=f"^f.*{message}"):
        read_snapshot(text.encode(), "f", 0)


def test_unreadable_and_oversized_files(tmp_path, monkeypatch):
    path = tmp_path / "cluster.json"
    with pytest.raises(UserError, match="No such file"):
        read_snapshot_file(path, 0)
    path.write_bytes(b" " * (2**20 + 1))
    monkeypatch.setattr(files, "MAX_JSON_BYTES", 2**20)
    with pytest.raises(UserError, match="larger than 1 MiB"):
        read_snapshot_file(path, 0)
