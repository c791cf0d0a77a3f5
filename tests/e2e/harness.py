"""What end-to-end tests watch the cluster with and start the operator with."""

import functools
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import yaml

from descheduler.sandbox.install import KUBERNETES, program
from descheduler.sandbox.processes import Child, free_port

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts/descheduler-operator"
DESCHEDULER = (sys.executable, "-m", "descheduler")
NAMESPACE = "descheduler"
ACCOUNT = "descheduler-operator"  # also the name of the release, its roles and the Lease


def wait_for(condition, timeout=60, ignoring=()):
    """Polls until `condition()` is true, and returns its value. It blocks, also in async tests."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            if last := condition():
                return last
        except ignoring as error:
            last = error
        assert time.monotonic() < deadline, f"still {last!r} after {timeout} s"
        time.sleep(0.1)


def is_running(pid):
    """A zombie, which only waits for its parent, does not count."""
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@functools.cache
def _render(values):
    command = [program("helm"), "template", ACCOUNT, CHART, f"--namespace={NAMESPACE}"]
    command += [f"--kube-version={KUBERNETES}", "--values=-"]
    command += ["--api-versions=admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy"]
    done = subprocess.run(command, input=values, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return list(filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader)))


def render_chart(values=None):
    return _render(json.dumps(values or {}))


def install_crds(cluster):
    """Returns once policies can be made. The admission policy takes a second more to hold."""
    cluster.kubectl("apply", "--server-side", "-f", ROOT / "crds")
    path = "/apis/descheduler.io/v1beta1"
    wait_for(lambda: cluster.request("GET", path)["resources"], ignoring=Exception)


@dataclass(frozen=True)
class Operator(Child):
    """One replica. It has `log()`, `alive`, `kill()`, `terminate()`, `freeze()` and `thaw()`."""

    name: str
    port: int

    def get(self, path):
        """The status and text of one of its own pages. The status is 0 if it does not answer."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except OSError:
            return 0, ""
        finally:
            connection.close()

    def wait_ready(self):
        wait_for(lambda: self.get("/readyz")[0] == 200 or not self.alive)
        assert self.alive, self.log()


def _grants_or_confines(manifest):
    words = ("Role", "Account", "RuntimeClass", "AdmissionPolicy")
    of_the_crd = manifest["metadata"]["name"] == "known-keys.descheduler.io"
    return any(word in manifest["kind"] for word in words) and not of_the_crd


class Operators:
    """Starts replicas with the arguments, ServiceAccount and rights that the chart gives them."""

    def __init__(self, cluster):
        self.started = []
        self._cluster = cluster
        self._values = None
        self.install()

    def install(self, values=None):
        """Applies the chart's RBAC for these values. Later replicas get the matching arguments."""
        self._values = values
        rights = list(filter(_grants_or_confines, render_chart(values)))
        names = {m["metadata"].get("namespace", NAMESPACE) for m in rights}
        spaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in names]
        self._cluster.apply(*spaces, *rights)

    def __call__(self, *args, values=None, kubeconfig=None, env=None, wait=True):
        """Waits for /readyz. `values` are the chart's, such as {"allow": {"steering": True}}."""
        if values:
            self.install(values)
        deployment = next(m for m in render_chart(self._values) if m["kind"] == "Deployment")
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        name, port = f"operator-{len(self.started)}", free_port()
        child = self._cluster.spawn(
            name,
            *DESCHEDULER,
            *(arg for arg in container["args"] if not arg.startswith("--bind-address")),
            f"--port={port}",
            f"--kubeconfig={kubeconfig or self._cluster.kubeconfig_for(ACCOUNT, NAMESPACE)}",
            *args,
            env={"POD_NAME": name, "POD_NAMESPACE": NAMESPACE, **(env or {})},
        )
        replica = Operator(child.process, child.log_file, name, port)
        self.started.append(replica)
        if wait:
            replica.wait_ready()
        return replica
