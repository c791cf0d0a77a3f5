import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from descheduler.errors import UserError
from descheduler.sandbox import install, objects
from descheduler.sandbox.admin import Refused
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.objects import node, pod, workload
from tests.e2e.harness import wait_for

KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")


def ready_pods(cluster):
    return {
        p["metadata"]["name"]: p["spec"]["nodeName"] for p in cluster.items("Pod") if is_ready(p)
    }


def test_controllers_adopt_loaded_workloads_and_replace_only_what_is_deleted(cluster, record):
    workloads = [m for kind in KINDS for m in workload(kind.lower(), ["a", "b"], kind=kind)]
    cluster.load([*map(node, "abc"), *workloads, *objects.bound_volume("data", "a")])
    cluster.kubelets.stop_delay = 0
    for kind in KINDS:
        cluster.delete("Pod", f"{kind.lower()}-0")

    wait_for(lambda: len(record.deleted) == 5 and len(ready_pods(cluster)) == 10)

    assert sorted(record.names) == sorted(f"{kind.lower()}-0" for kind in KINDS)
    assert len(cluster.items("ReplicaSet")) == len(cluster.items("ControllerRevision")) == 2
    assert cluster.get("PersistentVolumeClaim", "data")["status"]["phase"] == "Bound"
    assert (set(record.most_down.values()), record.outages) == ({1}, [])


def test_chosen_pods_stay_unready_until_they_are_let_go(cluster):
    cluster.kubelets.never_ready = lambda pod: pod["metadata"]["name"] == "held"
    cluster.load([node("a"), pod("held", None), pod("free", None), pod("sick", "a", ready=False)])
    wait_for(lambda: {p["status"]["phase"] for p in cluster.items("Pod")} == {"Running"})
    assert set(ready_pods(cluster)) == {"free"}

    cluster.kubelets.never_ready = lambda pod: False
    wait_for(lambda: set(ready_pods(cluster)) == {"free", "held"})


def test_reset_undoes_objects_edits_and_processes(cluster):
    stuck = pod("stuck", "a", namespace="team")
    stuck["metadata"]["finalizers"] = ["test.invalid/never"]
    cluster.load([node("a"), stuck])
    cluster.patch("Namespace", "default", {"metadata": {"labels": {"edited": "yes"}}})
    cluster.start_scheduler({"profiles": [{"schedulerName": "other"}]})
    sleeper = cluster.spawn("sleeper", "sleep", "600")

    cluster.reset()

    assert cluster.items("Pod") == cluster.items("Namespace", selector="edited") == []
    assert not sleeper.alive
    cluster.load([node("a"), pod("stuck", None, namespace="team")])
    assert wait_for(lambda: ready_pods(cluster)) == {"stuck": "a"}


def test_pods_start_again_after_the_api_server_restarts(cluster, record):
    cluster.load([node("a"), *workload("web", ["a"])])
    wait_for(lambda: ready_pods(cluster))
    cluster.start_api_server()
    cluster.load([pod("late", "a", status={"phase": "Pending", "containerStatuses": None})])
    wait_for(lambda: "late" in ready_pods(cluster))

    cluster.delete("Pod", "web-0")
    wait_for(lambda: record.outages == ["web"])


def test_a_service_account_has_no_rights_of_its_own(cluster):
    cluster.load([objects.manifest("ServiceAccount", "nobody", "default")])
    kubeconfig = cluster.kubeconfig_for("nobody")
    done = cluster.kubectl("--kubeconfig", kubeconfig, "get", "pods", check=False)
    assert '"system:serviceaccount:default:nobody" cannot list' in done.stderr


class EmptyGroup(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path.startswith("/apis/test.invalid") else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"groupVersion": "test.invalid/v1", "resources": []}).encode())


def test_the_api_server_passes_an_aggregated_group_on(cluster):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.certificate, cluster.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), EmptyGroup) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster.aggregate("test.invalid", "v1", server.server_port)
        answer = wait_for(lambda: cluster.request("GET", "/apis/test.invalid/v1"), ignoring=Refused)
        server.shutdown()
    assert answer["groupVersion"] == "test.invalid/v1"


def test_a_package_that_conda_forge_lacks_is_explained(tmp_path):
    with pytest.raises(
        UserError, match=r"no build of 0.0.0 for this machine.*\n.*descheduler plan"
    ):
        install._fetch("etcd", "0.0.0", tmp_path / "etcd")
