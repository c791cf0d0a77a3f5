"""Small servers on loopback that play what a cluster would add: a webhook, metrics, an exporter."""

import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from descheduler.sandbox import objects
from descheduler.sandbox.admin import Refused
from tests.e2e.harness import wait_for


@contextlib.contextmanager
def serving(answer, cluster=None):
    """Yields the port. `answer(path, body)` gives text, JSON data, or None for a 404. With a
    cluster it serves HTTPS, under that cluster's certificate."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            said = answer(self.path.partition("?")[0], json.loads(body) if body else None)
            text = isinstance(said, str)
            with contextlib.suppress(OSError):
                self.send_response(404 if said is None else 200)
                self.send_header("Content-Type", "text/plain" if text else "application/json")
                self.end_headers()
                self.wfile.write((said if text else json.dumps(said)).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if cluster:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(cluster.certificate, cluster.key)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextlib.contextmanager
def eviction_webhook(cluster, decide):
    """`decide(pod name)` gives a refusal's code and message, or None. Yields the names asked."""
    asked, probed = [], threading.Event()

    def review(_path, body):
        name, refusal = body["request"]["name"], None
        if body["request"]["dryRun"]:
            probed.set()
        else:
            asked.append(name)
            refusal = decide(name)
        status = {"status": {"code": refusal[0], "message": refusal[1]}} if refusal else {}
        return body | {"response": {"uid": body["request"]["uid"], "allowed": not refusal} | status}

    def in_force():
        probe = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "probe"}}
        with contextlib.suppress(Refused):
            path = "/api/v1/namespaces/default/pods/probe/eviction?dryRun=All"
            cluster.request("POST", path, probe)
        return probed.is_set()

    with serving(review, cluster) as port:
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"]}
        url, ca = f"https://127.0.0.1:{port}", cluster.certificate.read_bytes()
        hook = {
            "name": "evictions.example.com",
            "clientConfig": {"url": url, "caBundle": ca},
            "rules": [rule | {"operations": ["CREATE"]}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        body = {"apiVersion": "admissionregistration.k8s.io/v1", "webhooks": [hook]}
        cluster.load([objects.manifest("ValidatingWebhookConfiguration", "evictions", **body)])
        wait_for(in_force)
        yield asked


def millicores_by_node(cluster, uses):
    """`uses` has what one pod of each app uses."""
    used = {node["metadata"]["name"]: 0 for node in cluster.items("Node")}
    for pod in cluster.items("Pod"):
        if node := pod["spec"].get("nodeName"):
            used[node] += uses[pod["metadata"]["labels"]["app"]]
    return used


@contextlib.contextmanager
def metrics_server(cluster, uses, adjust=lambda item: item):
    """Serves metrics.k8s.io through the API server. Yields the resources that were listed."""
    root, listed = "/apis/metrics.k8s.io/v1beta1", []

    def usage(millicores):
        return {"cpu": f"{millicores * 10**6}n", "memory": "1024Ki"}

    def nodes():
        for name, used in millicores_by_node(cluster, uses).items():
            now = objects.timestamp(time.time())
            yield adjust({"metadata": {"name": name}, "timestamp": now, "usage": usage(used)})

    def pods():
        for meta in (pod["metadata"] for pod in cluster.items("Pod")):
            containers = [{"name": "main", "usage": usage(uses[meta["labels"]["app"]])}]
            yield {"metadata": meta, "containers": containers}

    def answer(path, _body):
        if path == root:
            return {"groupVersion": "metrics.k8s.io/v1beta1", "resources": []}
        if items := {f"{root}/nodes": nodes, f"{root}/pods": pods}.get(path):
            listed.append(items.__name__)
            return {"items": list(filter(None, items()))}
        return None

    with serving(answer, cluster) as port:
        cluster.aggregate("metrics.k8s.io", "v1beta1", port)
        wait_for(lambda: cluster.request("GET", root), ignoring=Refused)
        yield listed
