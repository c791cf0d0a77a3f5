import json

import pytest

from descheduler.planning.planner import plan
from descheduler.sandbox.objects import bound_volume, claim, node, workload
from tests.planning.helpers import retiring, snapshot
from tests.policy.test_formats import converted, read, refusal

PROTECTED = ["kube-system", "hypershift", "openshift", "openshift-*"]


def kube_descheduler(*profiles, **spec):
    head = {"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler"}
    return json.dumps(
        head | {"metadata": {"name": "cluster"}, "spec": {"profiles": profiles} | spec}
    )


def args_of(spec):
    (profile,) = spec["profiles"]
    return {entry["name"]: entry["args"] for entry in profile["pluginConfig"]}


@pytest.mark.parametrize(
    ("lifts", "evicted"), [((), {"shop"}), (("EvictPodsWithPVC",), {"shop", "data"})]
)
def test_openshifts_own_namespaces_and_pods_with_claims_stay(lifts, evicted):
    cluster = [
        *(retiring(), node("n2"), bound_volume("disk", "a", namespace="data")),
        *(
            workload("app", ["n1"], namespace=name)
            for name in ("shop", "openshift-dns", "openshift")
        ),
        workload("db", ["n1"], namespace="data", volumes=[claim("disk")]),
    ]
    settings = read(kube_descheduler("AffinityAndTaints", *lifts)).policy.settings
    assert {move.pod.namespace for move in plan(snapshot(cluster), settings).moves} == evicted


def test_it_only_predicts_unless_the_mode_is_automatic():
    assert converted(kube_descheduler("CompactAndScale"))["dryRun"] is True
    assert "dryRun" not in converted(kube_descheduler("CompactAndScale", mode="Automatic"))


def test_customizations_carry_over():
    custom = {
        "podLifetime": "48h",
        "thresholdPriority": 0,
        "namespaces": {"excluded": ["bank"]},
        "devLowNodeUtilizationThresholds": "High",
    }
    spec = converted(
        kube_descheduler(
            "LifecycleAndUtilization",
            profileCustomizations=custom,
            deschedulingIntervalSeconds=3600,
            evictionLimits={"total": 20, "node": 0},
        )
    )
    limits = (spec["maxNoOfPodsToEvictTotal"], spec["maxNoOfPodsToEvictPerNode"])
    assert (spec["interval"], limits) == ("3600s", (20, 0))
    args, scope = args_of(spec), {"exclude": [*PROTECTED, "bank"]}
    assert args["PodLifeTime"] == {"maxPodLifeTimeSeconds": 172800, "namespaces": scope}
    assert args["LowNodeUtilization"]["targetThresholds"] == {"cpu": 70, "memory": 70, "pods": 70}
    assert args["LowNodeUtilization"]["evictableNamespaces"] == scope
    assert args["DefaultEvictor"]["priorityThreshold"] == {"value": 0}


def test_included_namespaces_narrow_the_strategies_that_can_be_narrowed():
    custom = {"namespaces": {"included": ["shop"]}}
    args = args_of(converted(kube_descheduler("LongLifecycle", profileCustomizations=custom)))
    assert args["RemovePodsHavingTooManyRestarts"]["namespaces"] == {"include": ["shop"]}
    assert args["LowNodeUtilization"]["evictableNamespaces"] == {"exclude": PROTECTED}
    assert "PodLifeTime" not in args


@pytest.mark.parametrize(
    ("profiles", "spec", "said"),
    [
        ((), {}, "a KubeDescheduler needs a profile"),
        (("AffinityAndTaint",), {}, "did you mean AffinityAndTaints?"),
        (("KubeVirtRelieveAndMigrate",), {}, "oc get configmap cluster"),
        ((), {"strategies": []}, "from before OpenShift 4.7"),
        (("LongLifecycle",), {"mode": "automatic"}, "did you mean Automatic?"),
        (("LongLifecycle",), {"profileCustomisations": {}}, "did you mean profileCustomizations?"),
        (("LongLifecycle",), {"profileCustomizations": {"podLifetime": "2d"}}, "not a duration"),
        (
            ("LongLifecycle",),
            {"profileCustomizations": {"namespaces": {"excluded": "bank"}}},
            "expected a list",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused_in_one_line(profiles, spec, said):
    (line,) = refusal(kube_descheduler(*profiles, **spec)).splitlines()
    assert said in line
