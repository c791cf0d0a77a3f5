import pytest

from descheduler.cluster.usage import UsageQuery
from descheduler.plugins import registry
from descheduler.plugins.args import Duration, FitSetting, LabelSelector, Namespaces, OwnerKinds
from descheduler.plugins.strategies.pod_status import PodStatusPhaseArgs
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.scheduling.profiles import EVERY_CHECK, Check
from tests.policy.builders import running

LOW, HIGH, EVICTOR = "LowNodeUtilization", "HighNodeUtilization", "DefaultEvictor"
TAINTS, RESTARTS = "RemovePodsViolatingNodeTaints", "RemovePodsHavingTooManyRestarts"
BOUNDS = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}
QUERY = {"source": "Prometheus", "prometheus": {"query": "q"}}


def args_of(plugin, args):
    return registry.load(plugin).Args.model_validate(args)


@pytest.mark.parametrize(
    ("plugin", "args", "said"),
    [
        (LOW, {"thresholds": {"cpu": 20}}, "targetThresholds: it is required"),
        (LOW, BOUNDS | {"thresholds": {"cpu": 60}}, "thresholds.cpu: 60 is above the target"),
        (LOW, BOUNDS | {"thresholds": {"memory": 5}}, "the same resources in both"),
        (LOW, BOUNDS | {"thresholds": {"cpu": "20%"}}, "with no quotes or unit"),
        (LOW, BOUNDS | {"metricsUtilization": QUERY}, "Prometheus does not measure cpu"),
        (LOW, BOUNDS | {"metricsUtilization": {"source": "Prometheus"}}, "needs a query"),
        (LOW, BOUNDS | {"evictableNamespaces": {"include": ["a"]}}, "use exclude"),
        (LOW, BOUNDS | {"nodeFit": True}, "belongs in the args of DefaultEvictor"),
        (HIGH, {"nodeResourceUtilizationThresholds": {"thresholds": {}}}, "up a level"),
        (HIGH, {"thresholds": {}}, "at least 1"),
        (HIGH, {"thresholds": {"cpu": 101}}, "less than or equal to 100"),
        (HIGH, {"thresholds": {"cpu": float("nan")}}, "finite"),
        (HIGH, {"thresholds": {"cpu": None}}, "found nothing"),
        (HIGH, {"thresholds": {"memroy": 5}}, "did you mean memory?"),
        (HIGH, {"thresholds": {"MetricResource": 5}}, "needs a Prometheus query"),
        ("TargetLoadPacking", {"lowUtilization": 41}, "above the target of 40"),
        ("TargetLoadPacking", {"defaultRequestsMultiplier": "x"}, "not a number"),
        ("TargetLoadPacking", {"defaultRequests": {"cpu": "-1"}}, "not an amount of cpu"),
        ("PodLifeTime", {"namespaces": {"include": ["a"]}}, "would evict every pod"),
        ("PodLifeTime", {"conditions": [{}]}, "would match every pod"),
        ("PodLifeTime", {"conditions": [{"status": True}]}, "put it in quotes"),
        ("PodStatusPhase", {"minStateSeconds": 5}, "would evict every pod"),
        (RESTARTS, {"podRestartThreshold": 0}, "greater than or equal to 1"),
        (RESTARTS, {"podRestartThreshold": 1, "states": ["Error"]}, "Running, CrashLoopBackOff"),
        (TAINTS, {"excludedTaints": ["a"], "includedTaints": ["b"]}, "both set"),
        (TAINTS, {"excludedTaints": ["gpu:NoSchedule"]}, "leave out any effect"),
        (TAINTS, {"namespaces": {"include": ["a"], "exclude": ["b"]}}, "both set"),
        (TAINTS, {"namespaces": {"exclude": ["*-system"]}}, "or a prefix such as"),
        (TAINTS, {"namespaces": {"exclude": "a"}}, "expected a list"),
        (TAINTS, {"labelSelector": {"matchLabels": {"a b": "c"}}}, "not a label key"),
        (
            TAINTS,
            {"labelSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}},
            "needs",
        ),
        ("RemovePodsViolatingNodeAffinity", {"nodeAffinityType": []}, "at least 1"),
        ("RemoveDuplicates", {"labelSelector": {}}, "unknown key"),
        ("RemoveDuplicates", {"excludeOwnerKinds": ["Statefulset"]}, "did you mean StatefulSet?"),
        ("RemoveDuplicates", {"excludeOwnerKinds": ["CronJobs"]}, "did you mean CronJob?"),
        ("RemoveFailedPods", {"excludeOwnerKinds": ["job"]}, "did you mean Job?"),
        ("RemoveFailedPods", {"excludeOwnerKinds": ["sts"]}, "as in a manifest"),
        ("PodLifeTime", {"ownerKinds": {"exclude": ["DeamonSet"]}}, "did you mean DaemonSet?"),
        (EVICTOR, {"priorityThreshold": {"value": 0, "name": "high"}}, "both set"),
        (EVICTOR, {"priorityThreshold": {"value": 2000000001}}, "less than or equal"),
        (EVICTOR, {"nodeSelector": "a in b"}, "write it like"),
        (EVICTOR, {"podProtections": {"extraEnabled": ["DaemonSetPods"]}}, "not allowed"),
        (EVICTOR, {"podProtections": {"extraEnabled": ["PodsWithPVC"] * 2}}, "listed twice"),
        (
            EVICTOR,
            {"ignorePvcPods": True, "podProtections": {"defaultDisabled": ["RunningJobs"]}},
            "list PodsWithPVC under podProtections.extraEnabled",
        ),
        (EVICTOR, {"nodeFit": ["NoCheck", "Volumes"]}, "must stand alone"),
        (EVICTOR, {"nodeFit": ["Volumes", ""]}, "must stand alone"),
        (EVICTOR, {"nodeFit": ["HostPort"]}, "did you mean HostPorts?"),
        (EVICTOR, {"nodeFit": {"request": False}}, "did you mean requests?"),
        (EVICTOR, {"nodeFit": "true"}, "use true, false"),
    ],
)
def test_bad_arguments_are_refused(plugin, args, said):
    with pytest.raises(InvalidPolicy) as caught:
        compile_policy(running(plugin, args))
    assert said in str(caught.value)


@pytest.mark.parametrize("kind", ["Job", "TFJob", "VMDeployment", "DeploymentConfig", "CloneSet"])
def test_custom_owner_kinds_are_not_taken_for_slips(kind):
    assert args_of("RemoveDuplicates", {"excludeOwnerKinds": [kind]}).exclude_owner_kinds == [kind]


def test_a_status_that_looks_misspelt_gets_a_notice():
    statuses = {"podStatuses": ["Runing", "Init:Error", "Failed", "OutOfcpu"]}
    assert compile_policy(running("PodStatusPhase", statuses)).notices == [
        "profile main: PodStatusPhase waits for the unusual status 'Runing'; did you mean Running?"
    ]


@pytest.mark.parametrize(
    ("written", "fit"),
    [
        (None, FitSetting(EVERY_CHECK)),
        ([], FitSetting(EVERY_CHECK)),
        ({}, FitSetting(EVERY_CHECK)),
        (True, FitSetting(EVERY_CHECK, elsewhere=True)),
        (False, FitSetting(frozenset())),
        ([""], FitSetting(frozenset())),
        (["NoCheck"], FitSetting(frozenset())),
        (["MatchSelector", "HostPorts"], FitSetting({Check.SELECTOR, Check.AFFINITY, Check.PORTS})),
        ({"requests": False, "volumes": True}, FitSetting(EVERY_CHECK - {Check.RESOURCES})),
    ],
)
def test_node_fit_in_each_form(written, fit):
    spread = "RemovePodsViolatingTopologySpreadConstraint"
    assert args_of(EVICTOR, {"nodeFit": written}).node_fit == fit
    assert args_of(spread, {"topologyBalanceNodeFit": written}).topology_balance_node_fit == fit


def test_deprecated_booleans_mean_the_same_as_the_lists():
    old = {"evictLocalStoragePods": True, "ignorePodsWithoutPDB": True, "ignorePvcPods": False}
    lists = {"defaultDisabled": ["PodsWithLocalStorage"], "extraEnabled": ["PodsWithoutPDB"]}
    expected = args_of(EVICTOR, {}).protections - {"PodsWithLocalStorage", "PodsWithEmptyDir"} | {
        "PodsWithoutPDB"
    }
    assert args_of(EVICTOR, old).protections == expected
    assert args_of(EVICTOR, {"podProtections": lists}).protections == expected


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("1h30m", 5400), ("1.5s500ms", 2)])
def test_durations(text, seconds):
    assert Duration(text).seconds == seconds


def test_scopes():
    assert [Namespaces().admits("a"), Namespaces(include=["b"]).admits("a")] == [True, False]
    assert [Namespaces(exclude=["a"]).admits(name) for name in "ab"] == [False, True]
    assert OwnerKinds(include=["Deployment"]).admits(["ReplicaSet", "Deployment"])
    assert not OwnerKinds(exclude=["CronJob"]).admits(["Job", "CronJob"])
    assert OwnerKinds().admits([])
    absent = {"key": "b", "operator": "DoesNotExist"}
    selector = LabelSelector(matchLabels={"a": "1"}, matchExpressions=[absent]).selector
    labels = ({"a": "1"}, {"a": "1", "b": ""}, {})
    assert [selector.matches(each) for each in labels] == [True, False, False]


@pytest.mark.parametrize(
    ("plugin", "old", "new"),
    [
        ("PodLifeTime", {"maxPodLifeTimeSeconds": 0}, {"maxLifetimeSeconds": 0}),
        (
            "PodLifeTime",
            {"maxPodLifeTimeSeconds": 900, "states": ["Error"], "ownerKinds": {"include": ["Job"]}},
            {
                "maxLifetimeSeconds": 900,
                "states": ["Error"],
                "ownerKinds": {"include": ["Job"]},
                "minStateSeconds": 300,
            },
        ),
        (
            "RemoveFailedPods",
            {"minPodLifetimeSeconds": 0, "reasons": ["Evicted"], "namespaces": {"exclude": ["a"]}},
            {"podStatuses": ["Failed"], "states": ["Evicted"], "namespaces": {"exclude": ["a"]}},
        ),
        (
            RESTARTS,
            {"podRestartThreshold": 5, "includingInitContainers": True, "states": ["Running"]},
            {"maxRestarts": 4, "includingInitContainers": True, "states": ["Running"]},
        ),
    ],
)
def test_old_strategies_translate(plugin, old, new):
    assert args_of(plugin, old).translated() == PodStatusPhaseArgs.model_validate(new)


def test_what_each_strategy_wants_measured():
    server = UsageQuery("KubernetesMetrics")
    assert args_of(LOW, BOUNDS).usage_query is None
    deprecated = {"metricsUtilization": {"metricsServer": True}}
    assert args_of(LOW, BOUNDS | deprecated).usage_query == server
    assert args_of("TargetLoadPacking", {}).usage_query == server
    high = args_of(HIGH, {"thresholds": {"MetricResource": 5}, "metricsUtilization": QUERY})
    assert high.usage_query == UsageQuery("Prometheus", (("MetricResource", "q"),))
    both = {"metricsUtilization": QUERY | {"prometheus": {"query": "c", "memoryQuery": "m"}}}
    risk = args_of("LoadVariationRiskBalancing", both)
    assert risk.usage_query.queries == (("cpu", "c"), ("memory", "m"))
