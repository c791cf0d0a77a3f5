"""A webhook on loopback that sees chosen writes to pods before they are stored."""

import base64
import contextlib
import json
import threading

from descheduler.sandbox import objects
from tests.e2e.harness import wait_for
from tests.e2e.stand_ins import serving

_PROBE = {"metadata": {"name": "probe"}, "spec": objects.pod("probe", None)["spec"]}


@contextlib.contextmanager
def pod_webhook(cluster, decide):
    """`decide(request)` gives False to refuse, a JSON patch, or None. It sees no dry run."""
    probed = threading.Event()

    def review(_path, body):
        request = body["request"]
        probed.set()
        decision = None if request["dryRun"] else decide(request)
        response = {"uid": request["uid"], "allowed": decision is not False}
        if decision:
            patch = base64.b64encode(json.dumps(decision).encode()).decode()
            response |= {"patchType": "JSONPatch", "patch": patch}
        return body | {"response": response}

    def in_force():
        cluster.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", _PROBE)
        return probed.is_set()

    with serving(review, cluster) as port:
        rule = {
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "resources": ["pods", "pods/status", "pods/eviction"],
            "operations": ["CREATE", "UPDATE"],
        }
        client = {"url": f"https://127.0.0.1:{port}", "caBundle": cluster.certificate.read_bytes()}
        hook = {
            "name": "pods.example.com",
            "clientConfig": client,
            "rules": [rule],
            "failurePolicy": "Ignore",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        body = {"apiVersion": "admissionregistration.k8s.io/v1", "webhooks": [hook]}
        cluster.load([objects.manifest("MutatingWebhookConfiguration", "pods", **body)])
        wait_for(in_force)
        yield
