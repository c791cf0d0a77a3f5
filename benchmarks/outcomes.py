"""What evictions achieve on the real kube-scheduler, for us and for upstream."""

import json
import subprocess
import time
from collections import Counter

from benchmarks import scenarios
from benchmarks.measure import DESCHEDULER, row, table
from descheduler.sandbox import objects as make
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.record import Record
from descheduler.sandbox.sandbox import Sandbox

RUNS = 3
_QUIET_SECONDS = 4
_COLUMNS = ("Before", "Left", "Evicted", "Bounced", "Stranded", "Outages")


def run(options):
    programs = {"Ours": DESCHEDULER, "Ours, directing": (*DESCHEDULER, "--allow-directing")}
    if options.upstream:
        programs["Upstream"] = (options.upstream.absolute(), "--secure-port=0")
    table(f"Outcomes of {RUNS} runs", "Cluster", "Program", *_COLUMNS)
    for scenario in _scenarios(options):
        for name, command in programs.items():
            plugins = (name == "Upstream" and scenario.nearest) or scenario.plugins
            row(f"{scenario.title}: {scenario.unit}", name, *_play(scenario, plugins, command))


def _scenarios(options):
    for name, build in scenarios.SMALL.items():
        if options.only in name:
            yield build()
    for name, build in scenarios.JOBS.items():
        for nodes in options.nodes or ((40, 200) if name == "balance" else (40,)):
            if options.only in name:
                yield build(options.seed, nodes)


def _play(scenario, plugins, command):
    with Sandbox(controllers=False) as sandbox:
        record = Record(sandbox.kubelets)
        sandbox.load(scenario.manifests)
        sandbox.install_gate()
        sandbox.start_controllers()
        spec = make.policy_spec({"DefaultEvictor": {"nodeFit": True}, **plugins})
        policy = sandbox.directory / "policy.json"
        header = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
        policy.write_text(json.dumps(header | spec))
        first = pods = _at_rest(sandbox)
        bounced = 0
        for _ in range(RUNS):
            known, earlier = _uids(pods), len(record.deleted)
            flags = ("--kubeconfig", sandbox.kubeconfig, "--policy-config-file", policy)
            subprocess.run([*command, *flags], capture_output=True, check=True, timeout=1800)
            pods, gone = _at_rest(sandbox), record.deleted[earlier:]
            new = [pod for pod in pods + gone if pod["metadata"]["uid"] not in known]
            bounced += (Counter(_placed(gone)) & Counter(_placed(new))).total()
        replicas = Counter(map(_app, first))
        return (
            scenario.faults(_placed(first)),
            scenario.faults(_placed(pods)),
            len(record.deleted),
            bounced,
            len(_uids(pod for pod in pods if "nodeName" not in pod["spec"]) - _uids(first)),
            len({app for app in record.outages if replicas[app] > 1}),
        )


def _app(pod):
    return pod["metadata"]["labels"]["app"]


def _uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def _placed(pods):
    return [(_app(pod), pod["spec"]["nodeName"]) for pod in pods if "nodeName" in pod["spec"]]


def _at_rest(sandbox):
    """The pods, once none is starting or stopping and none has changed for a while."""
    before = None
    while True:
        pods = sandbox.items("Pod", "default")
        now = [(pod["metadata"]["uid"], pod["spec"].get("nodeName")) for pod in pods]
        if now == before and all(is_ready(pod) for pod in pods if "nodeName" in pod["spec"]):
            return pods
        before = now
        time.sleep(_QUIET_SECONDS)
