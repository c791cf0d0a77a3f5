"""A large run on the real control plane: how long it takes, and what each move costs in CPU.

    python -m benchmarks.moves [--nodes 1000] [--moves 1000]

Enough nodes are tainted for that many pods to have to leave, and one single run moves them. The
CPU of a run that finds nothing to do is taken off, so that starting and listing do not count.
"""

import argparse
import json
import math
from collections import Counter

from benchmarks import clusters
from benchmarks.measure import DESCHEDULER, command_cost, row, seconds, table
from descheduler.sandbox import objects
from descheduler.sandbox.kubelets import is_ready
from descheduler.sandbox.record import Record
from descheduler.sandbox.sandbox import Sandbox


def measure(nodes, moves, seed):
    tainted = math.ceil(moves / clusters.PODS_PER_NODE)
    with Sandbox() as sandbox:
        record = Record(sandbox.kubelets)
        sandbox.load(clusters.cluster(nodes, seed, tainted=tainted))
        flags = ["--kubeconfig", sandbox.kubeconfig]

        def single_run(**arguments):
            plugins = {"RemovePodsViolatingNodeTaints": arguments}
            file = sandbox.directory / "policy.json"
            file.write_text(json.dumps(objects.policy(plugins, maxNoOfPodsToEvictTotal=moves)))
            return command_cost(1, *DESCHEDULER, *flags, "--policy-config-file", file)

        idle = single_run(includedTaints=["none"])
        cost = single_run()
        pods = sandbox.items("Pod")
        hosts = Counter(pod["spec"]["nodeName"] for pod in pods if is_ready(pod))
        left = sum(hosts[f"node-{index}"] for index in range(tainted))

    made = len(record.deleted)
    table(f"{moves:,} moves on {nodes:,} nodes", "", "")
    row("Pods evicted", f"{made:,}")
    row("Pods that left a tainted node", f"{tainted * clusters.PODS_PER_NODE - left:,}")
    row("Pods that are not Ready afterwards", len(pods) - hosts.total())
    row("Whole run", seconds(cost.wall))
    row("CPU a move", f"{(cost.cpu - idle.cpu) / made * 1000:.1f} ms")
    row("Peak memory", f"{cost.mebibytes:,.0f} MiB")


def run(options):
    for nodes in options.nodes or (1000,):
        measure(nodes, nodes, options.seed)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.moves", description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--moves", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    measure(options.nodes, options.moves, options.seed)


if __name__ == "__main__":
    main()
