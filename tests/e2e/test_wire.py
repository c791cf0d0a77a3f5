"""The schema's protobuf numbers, proved against what the real API server sends as JSON."""

import io
import json
from dataclasses import fields
from pathlib import Path

import msgspec
import pytest
import yaml

from descheduler.cluster import wire, wire_objects
from descheduler.cluster.decode import from_manifest
from descheduler.cluster.kinds import KINDS
from descheduler.kube.client import connect
from descheduler.kube.encodings import Protobuf
from descheduler.kube.export import export
from descheduler.kube.files import read_snapshot
from descheduler.kube.listing import list_kind, read_cluster
from tests.e2e.harness import wait_for

MANIFESTS = yaml.safe_load(Path(__file__).with_name("every_field.yaml").read_text())


@pytest.fixture
async def api(cluster):
    cluster.stop_controllers()
    cluster.kill("kube-scheduler")
    cluster.load(MANIFESTS[:2])
    cluster.load(MANIFESTS[2:])
    cluster.delete("Pod", "full")

    def cached(kind):
        return cluster.request("GET", f"{kind.path}?resourceVersion=0")["items"]

    wait_for(
        lambda: all(cached(kind) == cluster.request("GET", kind.path)["items"] for kind in KINDS)
    )
    async with connect(cluster.kubeconfig) as api:
        yield api


def fields_set(value):
    if isinstance(value, tuple):
        for item in value:
            yield from fields_set(item)
    elif isinstance(value, msgspec.Struct):
        for name, inner in msgspec.structs.asdict(value).items():
            if inner:
                owner = next(c for c in type(value).__mro__ if name in c.__annotations__)
                yield owner, name
                yield from fields_set(inner)


async def test_protobuf_and_json_agree_on_every_field(cluster, api):
    covered, decoded = set(), []

    def take(encoding, data):
        assert isinstance(encoding, Protobuf)
        decoded.append(encoding.object(kind, data))

    for kind in KINDS:
        decoded.clear()
        await list_kind(api, kind, take)
        expected = [from_manifest(kind, item) for item in cluster.items(kind.name)]
        covered.update(fields_set(tuple(expected)))
        for each in expected:
            each.api_version, notes = "", each.metadata.annotations
            each.metadata.annotations = {k: notes[k] for k in wire.KEPT_ANNOTATIONS & notes.keys()}
        assert decoded == expected
    declared = {
        (schema, name)
        for schema in (*vars(wire).values(), *vars(wire_objects).values())
        if isinstance(schema, type) and issubclass(schema, msgspec.Struct)
        for name in schema.__annotations__
    }
    # The sandbox's Kubernetes is too old for these two.
    newer = {(wire.PodSpec, "scheduling_group"), (wire.PodStatus, "extended_resource_claim_status")}
    assert declared - covered == newer


def records(snapshot):
    tables = (
        field.name
        for field in fields(snapshot)
        if field.name not in ("time", "shapes", "unread", "version")
    )
    return {
        (table, key): msgspec.to_builtins(record)
        for table in tables
        for key, record in getattr(snapshot, table).items()
    }


async def test_the_cluster_an_export_and_kubectl_give_the_same_records(cluster, api):
    live = await read_cluster(api)
    assert live.snapshot.pods["default", "full"].state.resized.requests["memory"] == 2**30
    kinds = ",".join(kind.resource for kind in KINDS)
    for form in ("json", "yaml"):
        printed = cluster.kubectl("get", kinds, "-A", "-o", form).stdout.encode()
        assert records(read_snapshot(printed, form, 0).snapshot) == records(live.snapshot)
        out = io.BytesIO()
        await export(api, out, as_yaml=form == "yaml")
        saved = read_snapshot(out.getvalue(), form, 0)
        assert records(saved.snapshot) == records(live.snapshot)
        assert saved.timed and not saved.missing
        assert saved.snapshot.time == pytest.approx(live.snapshot.time, abs=120)
        assert b"hunter2" in printed and b"hunter2" not in out.getvalue()
        assert (json.loads if form == "json" else yaml.safe_load)(out.getvalue())["kind"] == "List"
