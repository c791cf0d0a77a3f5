"""The optimiser's plans, carried out by directing on the default scheduler."""

from benchmarks import scenarios
from descheduler.sandbox.kubelets import is_ready
from tests.e2e.harness import wait_for
from tests.e2e.running import execute, run_of


def placed(cluster):
    pods = filter(is_ready, cluster.items("Pod", "default"))
    return [(pod["metadata"]["labels"]["app"], pod["spec"]["nodeName"]) for pod in pods]


async def play(cluster, scenario, **args):
    """Returns the faults at the start. The workloads are new, so they must first be counted."""
    cluster.install_gate()
    cluster.load(scenario.manifests)
    wait_for(
        lambda: all(
            budget["status"].get("observedGeneration")
            for budget in cluster.items("PodDisruptionBudget")
        )
    )
    before = scenario.faults(placed(cluster))
    plugins = {name: given | args for name, given in scenario.plugins.items()}
    await execute(cluster, run_of(plugins), allow_directing=True)
    return before


async def test_consolidation_empties_nodes_and_keeps_new_pods_off_them(cluster, record):
    scenario = scenarios.half_used(3, 6)

    before = await play(cluster, scenario)

    pods = placed(cluster)
    assert scenario.faults(pods) < 0.7 * before
    held = {
        each["metadata"]["name"] for each in cluster.items("Node") if each["spec"].get("taints")
    }
    assert held == {f"node-{index}" for index in range(6)} - {node for _, node in pods}
    original = {each["metadata"]["name"] for each in scenario.manifests if each["kind"] == "Pod"}
    assert set(record.names) <= original


async def test_scattered_gpus_are_gathered_for_the_pending_pods(cluster, record):
    scenario = scenarios.scattered_gpus(1, 4)

    wanted = await play(cluster, scenario, waitFor="0")

    wait_for(lambda: scenario.faults(placed(cluster)) == 0)
    assert 0 < len(record.deleted) < wanted
