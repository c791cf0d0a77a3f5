"""The dry-run creation of a replacement, with the operator's own ServiceAccount."""

import asyncio

import pytest

from descheduler.execution.trial import Trial, try_replacement
from descheduler.kube.client import ApiError, connect
from descheduler.kube.listing import read_cluster
from descheduler.sandbox import objects
from descheduler.sandbox.objects import manifest, node, workload
from tests.e2e.rights import allow


def database():
    """Its container mounts a volume that only the claim template provides."""
    mount = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    volume = objects.claim("data-db-0") | {"name": "data"}
    owner, pod = workload("db", ["a"], kind="StatefulSet", container=mount, volumes=[volume])
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    owner["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": size}]
    del owner["spec"]["template"]["spec"]["volumes"]
    return [owner, pod]


async def test_a_trial_shows_what_admission_refuses_and_changes_and_makes_no_pod(cluster):
    cluster.load([node("a"), *database(), objects.pod("bare", "a")])
    for name in ("plain", "strict", "limited", "full"):
        cluster.load(workload(name, ["a"], None, None, namespace=name))
    level = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.patch("Namespace", "strict", {"metadata": {"labels": level}})
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
    one = {"hard": {"pods": "1"}}
    quota = manifest("ResourceQuota", "q", "full", spec=one, status=one | {"used": {"pods": "1"}})
    cluster.load([manifest("LimitRange", "l", "limited", spec=defaults), quota])

    async with connect(allow(cluster, "dryRunCreation")) as api:
        pods = {pod.name: pod for pod in (await read_cluster(api)).snapshot.pods.values()}
        trials = {name: await try_replacement(api, pod) for name, pod in pods.items()}

        assert 'violates PodSecurity "restricted' in trials.pop("strict-0").refusal
        assert trials.pop("limited-0").requests["cpu"] == 2000
        assert trials == dict.fromkeys(("plain-0", "full-0", "db-0", "bare"), Trial())
        assert len(cluster.items("Pod")) == len(pods)

        async def create_until_refused():
            spec = objects.pod("any", None)["spec"]
            while True:  # the admission policy takes a second to come into force
                made = {"metadata": {"generateName": "real-"}, "spec": spec}
                await api.request("POST", "/api/v1/namespaces/plain/pods", made)
                await asyncio.sleep(0.2)

        with pytest.raises(ApiError, match="may create a pod only as a dry run"):
            await asyncio.wait_for(create_until_refused(), 60)
        assert await try_replacement(api, pods["plain-0"]) == Trial()


async def test_without_the_right_a_trial_refuses_nothing(cluster):
    cluster.load([node("a"), *workload("web", ["a"])])
    async with connect(allow(cluster)) as api:
        (pod,) = (await read_cluster(api)).snapshot.pods.values()
        assert await try_replacement(api, pod) == Trial()
