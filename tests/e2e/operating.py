"""Clusters, policies and readings that the operator's tests share."""

from datetime import datetime

from prometheus_client.parser import text_string_to_metric_families

from descheduler.sandbox import objects
from tests.e2e.harness import ACCOUNT, NAMESPACE, wait_for

KIND = "DeschedulerPolicy"
TAINTS = {"RemovePodsViolatingNodeTaints": {}}
QUICK_LEASE = (
    "--leader-elect-lease-duration=5s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=500ms",
)


def tainted(cluster, replicas):
    """Every replica of `web` is on a node that it must leave, which it may do one at a time."""
    nodes = [objects.node("old", taints=[objects.taint("retired")]), objects.node("new")]
    cluster.load([*nodes, *objects.workload("web", ["old"] * replicas, "100m")])


def taints_policy(name="default", **fields):
    return objects.policy(
        TAINTS, name, **({} if "schedule" in fields else {"interval": "1h"}) | fields
    )


def evicted_by(replica):
    """A new leader also tells of an eviction whose answer the last one had no time to store."""
    log = replica.log()
    return log.count(" INFO Evicted ") - log.count("by a process that went away")


def left_on_old(cluster):
    pods = cluster.items("Pod", "default", "app=web")
    return sum(pod["spec"].get("nodeName") == "old" for pod in pods)


def status(cluster, name="default"):
    return cluster.get(KIND, name)["status"]


def last_run(cluster, name="default"):
    return status(cluster, name).get("lastRun", {})


def run_with(cluster, name="default", **expected):
    """Waits for a last run whose fields have these values, and returns it."""
    seen = {}

    def matches():
        seen.update(run=last_run(cluster, name))
        return expected.items() <= seen["run"].items()

    try:
        wait_for(matches)
    except AssertionError:
        raise AssertionError(f"no run with {expected} in {status(cluster, name)}") from None
    return seen["run"]


def condition(cluster, kind, reason, name="default"):
    """Waits until that condition is true for that reason, and returns its message."""
    wanted = {"type": kind, "status": "True", "reason": reason}.items()

    def found():
        return [c for c in status(cluster, name).get("conditions", ()) if wanted <= c.items()]

    try:
        return wait_for(found)[0]["message"]
    except AssertionError:
        raise AssertionError(f"not {kind} for {reason}: {status(cluster, name)}") from None


def edit(cluster, name="default", **spec):
    cluster.patch(KIND, name, {"spec": spec})


def request_run(cluster, value, name="default"):
    annotation = f"descheduler.io/run-requested-at={value}"
    cluster.kubectl("annotate", "--overwrite", "dsp", name, annotation)
    wait_for(lambda: status(cluster, name).get("lastHandledRunRequest") == value)


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def leader(cluster):
    return cluster.get("Lease", ACCOUNT, NAMESPACE)["spec"]["holderIdentity"].partition("_")[0]


def samples(page, name, **labels):
    """The values of the series with that name and those labels, on a metrics page."""
    every = (s for family in text_string_to_metric_families(page) for s in family.samples)
    return [s.value for s in every if s.name == name and labels.items() <= s.labels.items()]


def metric(replica, name, **labels):
    return samples(replica.get("/metrics")[1], f"descheduler_{name}", **labels)


def events(cluster, kind):
    """The reasons of the Events about objects of one kind."""
    listed = cluster.request("GET", "/apis/events.k8s.io/v1/events")["items"]
    ours = (e for e in listed if "descheduler" in e.get("reportingController", ""))
    return {event["reason"] for event in ours if event["regarding"]["kind"] == kind}
