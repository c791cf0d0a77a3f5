"""Upstream's command line on a cluster that has no CRD."""

import json
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as collectors

from descheduler.sandbox import objects
from descheduler.sandbox.processes import free_port
from tests.e2e.harness import DESCHEDULER, wait_for
from tests.e2e.operating import TAINTS, left_on_old, samples, tainted


@pytest.fixture
def flags(cluster, tmp_path):
    file = tmp_path / "policy.yaml"
    header = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
    file.write_text(json.dumps(header | objects.policy_spec(TAINTS)))
    return [f"--policy-config-file={file}", f"--kubeconfig={cluster.kubeconfig}"]


def test_a_dry_run_and_then_a_single_run(cluster, record, flags):
    tainted(cluster, 2)
    dry = cluster.run(sys.executable, "-Ximporttime", "-mdescheduler", *flags, "--dry-run=true")
    assert dry.returncode == 0, dry.stderr
    assert "default/web-0" in dry.stderr
    imported = {line.rpartition("|")[2].strip() for line in dry.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"kopf", "prometheus_client", "rich", "aiohttp.web", "cryptography"}
    assert left_on_old(cluster) == 2

    live = cluster.run(*DESCHEDULER, *flags, "--v=3", "--logging-format=json")
    assert live.returncode == 0, live.stderr
    lines = [json.loads(line) for line in live.stderr.splitlines()]
    assert (lines[-1]["result"], lines[-1]["evicted"]) == ("Completed", 2)
    assert (left_on_old(cluster), record.outages) == (0, [])


def test_a_missing_right_is_one_line_and_a_failure(cluster, flags):
    cluster.load([objects.manifest("ServiceAccount", "nobody", "default")])
    done = cluster.run(*DESCHEDULER, *flags, f"--kubeconfig={cluster.kubeconfig_for('nobody')}")
    (line,) = (line for line in done.stderr.splitlines() if " WARNING " not in line)
    assert done.returncode == 1
    assert line.startswith("error: not allowed to")
    assert "list pods" in line


def test_with_an_interval_it_repeats_elects_and_serves_https(cluster, record, flags):
    tainted(cluster, 2)
    port = free_port()
    more = ["--descheduling-interval=1s", f"--secure-port={port}", "--leader-elect=true"]
    process = cluster.spawn("looping", *DESCHEDULER, *flags, *more)

    def get(path):
        # As the kubelet does, since the certificate signs itself.
        context = ssl._create_unverified_context()
        connection = HTTPSConnection("127.0.0.1", port, context=context, timeout=10)
        connection.request("GET", path)
        return connection.getresponse().read().decode()

    assert wait_for(lambda: get("/healthz"), ignoring=OSError) == "ok"
    wait_for(lambda: samples(get("/metrics"), "descheduler_loop_duration_seconds_count") >= [3])
    assert samples(get("/metrics"), "descheduler_pods_evicted_total", node="old") == [2]
    assert cluster.get("Lease", "descheduler", "kube-system")["spec"]["holderIdentity"]
    assert process.terminate() == 0, process.log()
    assert not cluster.get("Lease", "descheduler", "kube-system")["spec"]["holderIdentity"]


def test_a_run_is_traced(cluster, flags):
    tainted(cluster, 2)
    received = []

    class Collector(collectors.TraceServiceServicer):
        def Export(self, request, _):
            received.extend(request.resource_spans)
            return traces.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    collectors.add_TraceServiceServicer_to_server(Collector(), server)
    endpoint = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        more = ["--dry-run", f"--otel-collector-endpoint={endpoint}", "--otel-service-name=ours"]
        done = cluster.run(*DESCHEDULER, *flags, *more)
    finally:
        server.stop(0).wait()
    assert done.returncode == 0, done.stderr
    (batch,) = received
    assert {a.key: a.value.string_value for a in batch.resource.attributes}[
        "service.name"
    ] == "ours"
    (span,) = batch.scope_spans[0].spans
    assert (span.name, [event.name for event in span.events]) == ("run", ["eviction"] * 2)
