import pytest

from descheduler.plugins.strategies.states import printed_status
from descheduler.sandbox.objects import DAY, NOW, node, timestamp, workload
from tests.planning.helpers import evicted, nodes, planned, refused, snapshot

RESTARTS = "RemovePodsHavingTooManyRestarts"
RUNS = {"state": {"running": {}}}


def waits(reason, restarts=0):
    return {"state": {"waiting": {"reason": reason}}, "restartCount": restarts}


def ended(reason, code, ago=DAY):
    return {
        "state": {
            "terminated": {"reason": reason, "exitCode": code, "finishedAt": timestamp(NOW - ago)}
        }
    }


def app(phase, *containers, init=(), since=DAY, on="n1", reason="", **options):
    status = {
        "phase": phase,
        "reason": reason,
        "containerStatuses": list(containers),
        "initContainerStatuses": list(init),
        "conditions": [
            {"type": "Ready", "status": "False", "lastTransitionTime": timestamp(NOW - since)}
        ],
    }
    return workload("app", [on], status=status, **options)


LOOPING = app("Running", waits("CrashLoopBackOff", 3))
ERRORED = app("Failed", ended("Error", 2))
HALF_DONE = app("Running", RUNS, ended("Completed", 0))
INIT_FAILING = app("Pending", waits("PodInitializing"), init=[waits("CrashLoopBackOff", 9)])


@pytest.mark.parametrize(
    ("pods", "status"),
    [
        (LOOPING, "CrashLoopBackOff"),
        (ERRORED, "Error"),
        (HALF_DONE, "NotReady"),
        (INIT_FAILING, "Init:CrashLoopBackOff"),
        (app("Pending", init=[ended("Completed", 0), RUNS]), "Init:1/2"),
        (app("Failed", reason="Evicted"), "Evicted"),
        (app("Failed", ended("", 3)), "ExitCode:3"),
        (app("Running", RUNS), "Running"),
    ],
)
def test_status_as_kubectl_prints_it(pods, status):
    assert printed_status(snapshot(pods).pods["default", "app-0"].state) == status


NOT_READY = {"type": "Ready", "status": "False"}
CASES = [
    ("PodStatusPhase", {"podStatuses": ["Running", "Error"]}, ERRORED, True),
    ("PodStatusPhase", {"podStatuses": ["Running", "Error"]}, LOOPING, True),
    (
        "PodStatusPhase",
        {"podStatuses": ["Failed"], "containerStatuses": ["OOMKilled"]},
        ERRORED,
        False,
    ),
    (
        "PodStatusPhase",
        {"containerStatuses": ["CrashLoopBackOff"], "maxRestarts": 2},
        LOOPING,
        True,
    ),
    ("PodStatusPhase", {"maxRestarts": 3}, LOOPING, False),
    ("PodStatusPhase", {"maxLifetimeSeconds": DAY}, LOOPING, False),
    ("PodStatusPhase", {"maxLifetimeSeconds": DAY - 1}, LOOPING, True),
    ("PodStatusPhase", {"podStatuses": ["Error"], "minStateSeconds": DAY + 1}, ERRORED, False),
    (
        "PodStatusPhase",
        {"exitCodes": [2], "ownerKinds": {"include": ["Deployment"]}},
        ERRORED,
        True,
    ),
    (
        "PodStatusPhase",
        {"exitCodes": [2], "ownerKinds": {"exclude": ["Deployment"]}},
        ERRORED,
        False,
    ),
    (
        "PodLifeTime",
        {"conditions": [NOT_READY | {"minTimeSinceLastTransitionSeconds": DAY}]},
        LOOPING,
        True,
    ),
    ("PodLifeTime", {"conditions": [NOT_READY | {"reason": "Other"}]}, LOOPING, False),
    ("PodLifeTime", {"states": ["CrashLoopBackOff"]}, INIT_FAILING, False),
    (
        "PodLifeTime",
        {"states": ["CrashLoopBackOff"], "includingInitContainers": True},
        INIT_FAILING,
        True,
    ),
    ("PodLifeTime", {"states": ["Completed"]}, HALF_DONE, False),
    ("PodLifeTime", {"exitCodes": [0]}, HALF_DONE, False),
    ("PodLifeTime", {"maxPodLifeTimeSeconds": 0}, app("Running", age=-60), False),
    ("PodLifeTime", {"states": ["Pending"]}, app("Pending", on=None, cpu="99"), True),
    ("PodLifeTime", {"maxPodLifeTimeSeconds": 9}, app("Pending", on=None, cpu="99"), False),
    ("PodLifeTime", {"states": ["NodeLost"]}, app("Running", reason="NodeLost", on="down"), True),
    ("RemoveFailedPods", {}, ERRORED, True),
    ("RemoveFailedPods", {}, app("Failed", age=3599), False),
    ("RemoveFailedPods", {}, app("Failed", age=3600), True),
    ("RemoveFailedPods", {"minPodLifetimeSeconds": 0}, app("Failed", age=0), True),
    ("RemoveFailedPods", {"reasons": ["Error"], "exitCodes": [1]}, ERRORED, False),
    ("RemoveFailedPods", {"excludeOwnerKinds": ["ReplicaSet"]}, ERRORED, False),
    ("RemoveFailedPods", {}, app("Failed", volumes=[{"name": "tmp", "emptyDir": {}}]), True),
    (RESTARTS, {"podRestartThreshold": 3}, LOOPING, True),
    (RESTARTS, {"podRestartThreshold": 4}, LOOPING, False),
    (RESTARTS, {"podRestartThreshold": 9, "includingInitContainers": True}, INIT_FAILING, True),
    (
        RESTARTS,
        {"podRestartThreshold": 1},
        app("Failed", ended("Error", 1, 5) | {"restartCount": 5}),
        False,
    ),
]


@pytest.mark.parametrize(("strategy", "args", "pods", "goes"), CASES)
def test_criteria(strategy, args, pods, goes):
    result = planned([node("n1"), node("down", ready=False), pods], {strategy: args})
    assert (evicted(result), refused(result)) == (["app-0"] * goes, {})


@pytest.mark.parametrize(
    ("since", "restarts", "goes"), [(5, 1, False), (300, 1, True), (5, 5, True)]
)
def test_an_old_pod_does_not_go_on_its_first_crash(since, restarts, goes):
    pods = app("Running", waits("CrashLoopBackOff", restarts), since=since)
    args = {"maxPodLifeTimeSeconds": 3600, "states": ["CrashLoopBackOff"]}
    assert len(planned([nodes(1), pods], {"PodLifeTime": args}).moves) == goes


@pytest.mark.parametrize(("ago", "goes"), [(60, True), (2 * DAY, False)])
def test_restarts_of_long_ago_do_not_count(ago, goes):
    container = RUNS | {"restartCount": 200, "lastState": ended("Error", 1, ago)["state"]}
    result = planned([nodes(1), app("Running", container)], {RESTARTS: {"podRestartThreshold": 9}})
    assert len(result.moves) == goes


def test_the_oldest_goes_first_whatever_its_priority():
    cluster = [nodes(1), workload("a", ["n1"], age=100), workload("b", ["n1"], age=200, priority=9)]
    result = planned(cluster, {"PodLifeTime": {"maxPodLifeTimeSeconds": 9}})
    assert [(move.pod.name, move.intent) for move in result.moves] == [
        ("b-0", "restart"),
        ("a-0", "restart"),
    ]


def test_a_dead_pod_needs_no_other_node():
    result = planned(
        [nodes(1), ERRORED], {"RemoveFailedPods": {}, "DefaultEvictor": {"nodeFit": True}}
    )
    assert [(move.intent, move.why) for move in result.moves] == [
        ("cleanup", "it is Failed, and it is 1d old")
    ]


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"maxLifetimeSeconds": 9000 * DAY}, "no matching pod is older than 9000d; the oldest is"),
        ({"maxRestarts": 5}, "no pod has restarted over 5 times; the most is 3"),
        ({"podStatuses": ["Failed"]}, "no pod is Failed"),
        ({"maxRestarts": 2, "namespaces": {"include": ["shop"]}}, "within its scope, no pod meets"),
    ],
)
def test_it_says_how_far_the_nearest_pod_is_from_being_selected(args, said):
    cluster = [nodes(2), app("Running", waits("CrashLoopBackOff", restarts=3))]
    assert planned(cluster, {"PodStatusPhase": args}).summary.startswith(said)
