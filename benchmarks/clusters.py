"""Large healthy clusters, of pods as fat and as individual as real ones."""

import random

from descheduler.cluster.objects import ZONE
from descheduler.sandbox import objects as make

PODS_PER_NODE = 30
ZONES = "abcd"
VARIANTS = {
    "plain": "Plain",
    "own-shapes": "Every pod its own shape",
    "one-workload": "One more workload, with anti-affinity and a replica on every node",
    "finished-jobs": "Ten finished Job pods a node",
    "namespaces": "As many namespaces as nodes",
}
# The strategies that upstream's chart enables. None finds anything to do in a healthy cluster.
USUAL = {
    "RemovePodsHavingTooManyRestarts": {"podRestartThreshold": 100},
    "RemovePodsViolatingNodeTaints": {},
    "RemovePodsViolatingNodeAffinity": {
        "nodeAffinityType": ["requiredDuringSchedulingIgnoredDuringExecution"]
    },
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemoveDuplicates": {},
    "RemovePodsViolatingTopologySpreadConstraint": {},
    "LowNodeUtilization": {
        "thresholds": dict.fromkeys(("cpu", "memory", "pods"), 20),
        "targetThresholds": dict.fromkeys(("cpu", "memory", "pods"), 50),
    },
}

_SIZES = {1: 15, 2: 25, 3: 28, 6: 14, 15: 10, 40: 5, 100: 3}  # replicas, by how common they are


def usual_policy(node_fit):
    spec = make.policy_spec({"DefaultEvictor": {"nodeFit": node_fit}, **USUAL})
    return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", **spec}


def node(index, **options):
    return make.node(f"node-{index}", "32", "128Gi", zone=ZONES[index % len(ZONES)], **options)


def cluster(nodes, seed, variant="plain", tainted=0):
    """Yields manifests. `nodes` must be a multiple of four; the first `tainted` are tainted."""
    rng = random.Random(seed)
    spaces = [f"team-{i}" for i in range(nodes if variant == "namespaces" else nodes // 20 or 1)]
    yield from map(make.namespace, spaces)
    for index in range(nodes):
        yield node(index, taints=[make.taint("retired")] if index < tainted else [])
    placed = 0
    while left := nodes * PODS_PER_NODE - placed:
        count = min(*rng.choices(list(_SIZES), _SIZES.values()), nodes, left)
        hosts = [f"node-{(placed + offset) % nodes}" for offset in range(count)]
        yield from _service(f"svc-{placed}", rng.choice(spaces), hosts, rng, variant)
        placed += count
    hosts = [f"node-{index}" for index in range(nodes)]
    if variant == "one-workload":
        yield from make.workload("everywhere", hosts, affinity=make.anti_affinity("everywhere"))
    if variant == "finished-jobs":
        for index, host in enumerate(hosts * 10):
            job, pod = make.workload(
                f"job-{index}", [host], kind="Job", status={"phase": "Succeeded"}
            )
            yield from (job, _individual(pod, rng))


def _service(name, namespace, hosts, rng, variant):
    rules = {}
    if (draw := rng.random()) < 0.1:
        rules["affinity"] = make.anti_affinity(name)
    elif draw < 0.3:
        rules["topologySpreadConstraints"] = [make.spread(name, ZONE)]
    probe = {"httpGet": {"path": "/ready", "port": "http"}, "periodSeconds": 5}
    container = {
        "image": f"registry.invalid/{namespace}/{name}:v{rng.randrange(100)}",
        "env": [{"name": f"OPTION_{i}", "value": f"{rng.getrandbits(64):x}"} for i in range(10)],
        "ports": [{"name": "http", "containerPort": 8000}],
        "readinessProbe": probe,
        "livenessProbe": probe,
    }
    cpu, memory = f"{rng.randrange(50, 550, 50)}m", f"{128 << rng.randrange(5)}Mi"
    made = make.workload(
        name, hosts, cpu, memory, namespace=namespace, container=container, **rules
    )
    for each in made:
        if each["kind"] == "Pod" and variant == "own-shapes":
            each["metadata"]["labels"]["instance"] = each["metadata"]["name"]
        yield _individual(each, rng) if each["kind"] == "Pod" else each
    if len(hosts) > 3:
        yield make.budget(name, len(hosts), namespace=namespace)


def _individual(pod, rng):
    """Adds what admission, the network plugin and the kubelet give each pod."""
    meta, spec, status = pod["metadata"], pod["spec"], pod["status"]
    born = make.NOW - rng.randrange(3600, 30 * make.DAY)
    address = "10." + ".".join(str(rng.randrange(1, 255)) for _ in range(3))
    meta["creationTimestamp"] = status["startTime"] = make.timestamp(born)
    meta["annotations"] = {"cni.example.com/address": address}
    volume = f"kube-api-access-{rng.getrandbits(20):05x}"
    sources = [
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt"}},
    ]
    spec["volumes"] = [{"name": volume, "projected": {"sources": sources}}]
    spec["serviceAccountName"] = "default"
    (container,), (report,) = spec["containers"], status["containerStatuses"]
    container["volumeMounts"] = [{"name": volume, "mountPath": "/var/run/secrets/kubernetes.io"}]
    status["conditions"] += [
        {"type": kind, "status": "True"} for kind in ("Initialized", "PodReadyToStartContainers")
    ]
    for delay, condition in enumerate(status["conditions"]):
        condition["lastTransitionTime"] = make.timestamp(born + delay)
    status |= {"podIP": address, "podIPs": [{"ip": address}], "qosClass": "Burstable"}
    report |= {
        "containerID": f"containerd://{rng.getrandbits(256):x}",
        "imageID": f"{container['image']}@sha256:{rng.getrandbits(256):x}",
        "resources": container["resources"],
        "allocatedResources": container["resources"]["requests"],
    }
    if rng.random() < 0.1:
        ended = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": make.timestamp(born + 600)}
        report |= {"restartCount": rng.randrange(1, 5), "lastState": {"terminated": ended}}
    return pod
