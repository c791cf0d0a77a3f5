"""The steps of `demo` and `sandbox`, and what they print."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import yaml

from descheduler.cli.bars import load_bars
from descheduler.cli.terminal import Part, say, show
from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.objects import ZONE
from descheduler.errors import UserError
from descheduler.planning.plan import NodeLoad
from descheduler.policy import admission, crd
from descheduler.policy.document import KIND, PLURAL
from descheduler.policy.status import PolicyStatus, Run
from descheduler.sandbox import install, lopsided
from descheduler.sandbox.record import Record
from descheduler.sandbox.sandbox import Sandbox
from descheduler.text import plural

_RUN_TIMEOUT = 180

Loads = dict[tuple[str, str], dict[str, float]]  # percentages requested, by node and zone


def demo() -> None:
    with _control_plane() as cluster:
        cluster.kubelets.start_delay = 1
        record = Record(cluster.kubelets)
        cluster.load(lopsided.cluster())
        command = (sys.executable, "-P", "-m", "descheduler", "operator", "--port=0")
        flags = "--allow-directing", f"--kubeconfig={cluster.kubeconfig}"
        cluster.spawn("operator", *command, *flags)
        _heading("Three nodes have joined three busy ones. Kubernetes moves nothing to them.")
        before = _loads(cluster)
        _bars(before, before)

        policy = lopsided.policy_text()
        _command("kubectl apply -f examples/rebalance.yaml")
        _indented(policy[policy.index("spec:") :], "dim")
        _indented(cluster.kubectl("apply", "-f-", stdin=policy).stdout)

        _heading("The operator predicts or directs each landing, evicts, and checks the outcome.")
        run = _follow(cluster, yaml.safe_load(policy)["metadata"]["name"])
        for group in run.refusals:
            for pod in group.examples:
                _line((f"{pod.pod:<10}", "bold"), ("stays: ", "yellow"), pod.message)

        _heading("Afterwards")
        _bars(before, _loads(cluster))
        _command(f"kubectl get {PLURAL}")
        _indented(cluster.kubectl("get", PLURAL).stdout)
        _heading(
            f"{plural(len(record.deleted), 'eviction')}, {plural(len(record.outages), 'outage')}. "
            f"No workload had more than {plural(max(record.most_down.values(), default=0), 'pod')} "
            "down at a time."
        )
        _line("Try it yourself: `descheduler sandbox` leaves this cluster running.")


def sandbox(empty: bool, version: str | None) -> None:
    with _control_plane(install.release(version or install.KUBERNETES)) as cluster:
        if not empty:
            cluster.load(lopsided.cluster())
        # People expect a deletion to take its dependents along. Tests and the demo do without.
        cluster.start_controller_manager("garbagecollector", "namespace")
        _heading("Ready. In another terminal:")
        _line(f"export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}")
        _line(f"export PATH={shlex.quote(str(install.program('kubectl').parent))}:$PATH")
        _line("descheduler plan examples/rebalance.yaml")
        _line("kubectl apply -f examples/rebalance.yaml && descheduler operator --allow-directing")
        _heading("Ctrl-C stops it and deletes everything in it.")
        while True:
            time.sleep(1)
            cluster.check_alive()


@contextmanager
def _control_plane(version: str = install.KUBERNETES) -> Iterator[Sandbox]:
    install.check_support()
    needed = ("etcd", None), ("kube-apiserver", version), ("kubectl", None)
    missing = [program for program in needed if not install.is_installed(*program)]
    if missing:
        show([say(f"Fetching Kubernetes from conda-forge into {install.cache()}, once (160 MB).")])
        for program in missing:
            install.program(*program)
    show([say((f"Starting a real Kubernetes {version} control plane.", "bold"))])
    _line(("It runs on loopback. Only the kubelets are stand-ins.", "dim"))
    with Sandbox(version=version) as cluster:
        definitions = crd.definition(), crd.run_definition(), crd.report_definition()
        cluster.apply(*definitions, *admission.manifests())
        cluster.install_gate()
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield cluster


def _follow(cluster: Sandbox, name: str) -> Run:
    """Prints each eviction once the policy's status has its outcome, until the run is over."""
    told: set[str] = set()
    deadline = time.monotonic() + _RUN_TIMEOUT
    while time.monotonic() < deadline:
        time.sleep(0.2)
        cluster.check_alive()
        run = PolicyStatus.model_validate(cluster.get(KIND, name).get("status", {})).last_run
        if run is None:
            continue
        for each in run.evictions:
            if each.outcome != "InFlight" and each.pod not in told:
                told.add(each.pod)
                colour = "green" if each.outcome == "Improved" else "red"
                route = f"{each.node} → {each.actual_node}  "
                _line((f"{each.pod:<10}", "bold"), route, (f"{each.outcome}  ", colour), each.why)
        if run.result == "Completed":
            return run
        if run.completion_time:
            raise UserError(f"the run ended as {run.result}: {run.message}")
    raise UserError(f"the operator did not finish its run in {_RUN_TIMEOUT} s")


def _loads(cluster: Sandbox) -> Loads:
    snapshot = snapshot_of(cluster.items("Node") + cluster.items("Pod"), time.time())
    requested: dict[str, Counter[str]] = {name: Counter() for name in snapshot.nodes}
    for pod in snapshot.pods.values():
        requested.get(pod.node, Counter()).update(pod.shape.spec.demand.requests)
    return {
        (name, node.labels[ZONE]): {
            each: 100 * requested[name][each] / node.allocatable[each] for each in ("cpu", "memory")
        }
        for name, node in snapshot.nodes.items()
    }


def _bars(before: Loads, after: Loads) -> None:
    show(load_bars([NodeLoad(*node, before[node], after[node]) for node in before]))


def _heading(text: str) -> None:
    show([say(), say((text, "bold"))])


def _command(text: str) -> None:
    show([say(), say(("$ ", "dim"), (text, "bold cyan"))])


def _line(*parts: Part) -> None:
    show([say("  ", *parts)])


def _indented(text: str, style: str = "") -> None:
    show(say("  ", (line, style)) for line in text.splitlines())
