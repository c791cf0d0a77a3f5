"""Our model against the real kube-scheduler. benchmarks/differential.py is the long version."""

from benchmarks.differential import compare
from benchmarks.random_clusters import GPU, generate

FILTERS = {
    "cordoned",
    "untolerated taint",
    "node selector",
    "node affinity",
    "host port taken",
    "too many pods",
    *(f"insufficient {name}" for name in ("cpu", "memory", "ephemeral-storage", GPU)),
    "volume claim missing",
    "volume cannot be provisioned",
    "volume in use by another pod",
    "volume node affinity",
    "volume zone",
    "too many volumes",
    "disk in use",
    "topology spread",
    "pod affinity",
    "pod anti-affinity",
}
SCORES = {
    "ImageLocality",
    "InterPodAffinity",
    "NodeAffinity",
    "NodeResourcesBalancedAllocation",
    "NodeResourcesFit",
    "PodTopologySpread",
    "TaintToleration",
}


def test_the_model_agrees_with_the_scheduler():
    agreement = compare(generate(seed, nodes, 200) for seed, nodes in enumerate((15, 30, 45, 60)))
    assert agreement.wrong_nodes == []
    assert agreement.wrong_scores == []
    assert agreement.wrong_picks == []
    assert agreement.pods == 800
    assert agreement.placed > 400
    assert agreement.winners < 1.2 * agreement.placed
    assert set(+agreement.exercised) >= FILTERS | SCORES
