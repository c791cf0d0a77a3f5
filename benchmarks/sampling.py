"""How often the real scheduler's sample finds nodes that have just joined, beside our forecast.

The new nodes are so much larger that they win whenever the sample has one of them.
"""

import time
from random import Random

import numpy as np

from descheduler.cluster.decode import snapshot_of
from descheduler.sandbox import objects
from descheduler.sandbox.sandbox import Sandbox
from descheduler.scheduling.profiles import SchedulerProfile
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

SIZES = ((135, 15), (240, 60), (360, 40), (590, 10))  # old nodes and new ones
PODS = 300
_PATIENCE = 200  # seconds


def measure(sandbox: Sandbox, old: list[str], new: list[str]) -> tuple[float, float]:
    """The share of pods that land on the new nodes: as forecast, and in fact."""

    def nodes(names: list[str], cpu: str, memory: str) -> list[objects.Manifest]:
        return [objects.node(n, cpu, memory, zone="abc"[i % 3]) for i, n in enumerate(names)]

    sandbox.load(nodes(old, "1", "2Gi"))
    sandbox.start_scheduler()
    time.sleep(1)  # ages are kept in whole seconds
    sandbox.load(nodes(new, "1000", "2000Gi"))
    time.sleep(1)  # for the scheduler to hear of them
    sandbox.load(objects.pod(f"probe-{index}", None, "100m") for index in range(PODS))
    deadline = time.monotonic() + _PATIENCE
    while not all(landed := [pod["spec"].get("nodeName") for pod in sandbox.items("Pod")]):
        if time.monotonic() > deadline:
            raise TimeoutError("kube-scheduler did not place every pod")
        time.sleep(1)
    empty = snapshot_of([*sandbox.items("Node"), objects.pod("probe", None, "100m")], time.time())
    sim, (pod,) = Simulation(empty), empty.pods.values()
    choice = Scheduler(sim).choose(pod, pod.shape.spec.demand, sim.nodes.every, SchedulerProfile())
    return choice.likelihood(np.isin(sim.nodes.names, new)), float(np.isin(landed, new).mean())


def main(seed: int = 1000) -> None:
    print("| Old nodes | New nodes | Names | Forecast | Landed there |\n|---|---|---|---|---|")
    with Sandbox(controllers=False) as sandbox:
        for old, new in SIZES:
            for order in ("in order of age", "random"):
                names = [f"node-{index:03}" for index in range(old + new)]
                if order == "random":
                    Random(seed).shuffle(names)
                forecast, landed = measure(sandbox, names[:old], names[old:])
                print(f"| {old} | {new} | {order} | {forecast:.0%} | {landed:.0%} |", flush=True)
                sandbox.reset()


if __name__ == "__main__":
    main()
