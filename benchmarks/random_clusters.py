"""Seeded clusters and pods that between them use every filter and score of kube-scheduler."""

from dataclasses import dataclass
from random import Random

from descheduler.cluster.objects import HOSTNAME, REGION, ZONE
from descheduler.sandbox import objects
from descheduler.sandbox.objects import Manifest

GPU = "example.com/gpu"
DRIVERS = ("disk.example.com", "file.example.com")
NAMESPACES = {"shop": {"team": "retail"}, "cart": {"team": "retail"}, "lab": {}}
SCORINGS: dict[str, Manifest] = {
    "default-scheduler": {"type": "LeastAllocated"},
    "most-allocated": {
        "type": "MostAllocated",
        "resources": [{"name": "cpu", "weight": 3}, {"name": "memory", "weight": 1}],
    },
    "capacity-ratio": {
        "type": "RequestedToCapacityRatio",
        "resources": [
            {"name": "cpu", "weight": 1},
            {"name": "memory", "weight": 2},
            {"name": GPU, "weight": 4},
        ],
        "requestedToCapacityRatio": {
            "shape": [
                {"utilization": 10, "score": 0},
                {"utilization": 60, "score": 10},
                {"utilization": 90, "score": 3},
            ]
        },
    },
}
# The weights of OpenShift's profile for packing nodes.
WEIGHTS = {"most-allocated": {"NodeResourcesFit": 5, "NodeResourcesBalancedAllocation": 0}}

_NODE_LABELS = {
    ZONE: ("a", "b", "c"),
    REGION: ("north", "south"),
    "rack": tuple(f"r{i}" for i in range(7)),
    "tier": ("gold", "silver", "bronze"),
    "generation": ("1", "2", "3", "10", "old"),
}
_IMAGES = {"app:1": 60, "model:3": 2500, "proxy:latest": 20, "base:latest": 700}  # MiB
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")
_TAINT_KEYS = ("spot", "dedicated", "aging")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


@dataclass(frozen=True)
class Case:
    cluster: list[Manifest]
    terminating: list[Manifest]  # pods of the cluster whose deletion must be begun
    probes: list[Manifest]  # pods for the scheduler to place


def generate(seed: int, nodes: int, probes: int, resizes: bool = True) -> Case:
    """Before Kubernetes 1.33, a cluster has no `resizes` unless a feature gate is set."""
    draw = _Draw(seed, nodes, apps=max(12, probes // 5))
    for name, labels in NAMESPACES.items():
        draw.cluster.append(objects.namespace(name, labels))
    overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
    draw.add("node.k8s.io/v1", "RuntimeClass", "micro-vm", handler="vm", overhead=overhead)
    for name in draw.nodes:
        draw.node(name)
    apps = [draw.app(name) for name in draw.apps]
    residents = [draw.resident(draw.choice(apps), index, resizes) for index in range(nodes * 3)]
    pending = [draw.replica(draw.choice(apps), f"probe-{index}") for index in range(probes)]
    terminating = [p for p in residents if p["status"]["phase"] == "Running" and draw.chance(0.1)]
    return Case(draw.cluster + residents, terminating, pending)


class _Draw(Random):
    def __init__(self, seed: int, nodes: int, apps: int) -> None:
        super().__init__(seed)
        self.nodes = [f"node-{index}" for index in range(nodes)]
        self.apps = [f"app-{index}" for index in range(apps)]
        self.cluster: list[Manifest] = []
        self.claims: dict[str, list[str]] = {name: [] for name in NAMESPACES}

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, values, most: int = 2) -> list:
        return self.sample(list(values), self.randint(1, min(most, len(values))))

    def maybe(self, probability: float, **fields) -> Manifest:
        return {key: value for key, value in fields.items() if self.chance(probability)}

    def add(self, api_version: str, kind: str, name: str, **body) -> None:
        self.cluster.append(objects.manifest(kind, name, **body) | {"apiVersion": api_version})

    # Nodes and volumes

    def node(self, name: str) -> None:
        labels = {k: self.choice(values) for k, values in _NODE_LABELS.items() if self.chance(0.92)}
        taints = [
            objects.taint(key, self.choice(("", "yes", "no")), self.choice(_EFFECTS))
            for key in _TAINT_KEYS
            if self.chance(0.12)
        ]
        room = {"pods": self.choice(("6", "30", "110", "110")), "ephemeral-storage": "20Gi"}
        node = objects.node(
            name,
            self.choice(("3920m", "8", "16", "32")),
            self.choice(("7600Mi", "16Gi", "64Gi")),
            zone="",
            labels=labels,
            taints=taints,
            cordoned=self.chance(0.07),
            resources=room | ({GPU: self.choice("0248")} if self.chance(0.4) else {}),
        )
        node["status"]["images"] = [
            {"names": [image], "sizeBytes": size << 20}
            for image, size in _IMAGES.items()
            if self.chance(0.4)
        ]
        self.cluster.append(node)
        drivers = [
            {"name": driver, "nodeID": name}
            | self.maybe(0.8, allocatable={"count": self.randint(1, 3)})
            for driver in DRIVERS
        ]
        self.add("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers})
        if self.chance(0.2):
            self.leftover_attachment(name)

    def leftover_attachment(self, node: str) -> None:
        source = {"persistentVolumeName": self.new_claim(self.choice(list(NAMESPACES)))}
        driver = self.cluster[-2]["spec"]["csi"]["driver"]
        spec = {"attacher": driver, "nodeName": node, "source": source}
        self.add("storage.k8s.io/v1", "VolumeAttachment", node, spec=spec)

    def new_claim(self, namespace: str) -> str:
        name = f"data-{len(self.cluster)}"
        volume, claim = objects.bound_volume(
            name,
            namespace=namespace,
            access=self.choice(("ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")),
            driver=self.choice(DRIVERS),
        )
        if self.chance(0.4):
            terms = [{"matchExpressions": [self.node_requirement()]} for _ in self.some("ab")]
            volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        if self.chance(0.3):
            key = self.choice((ZONE, REGION))
            values = "__".join(self.some(_NODE_LABELS[key]))
            if self.chance(0.3):
                key = key.replace("topology.", "failure-domain.beta.")
            volume["metadata"]["labels"] = {key: values}
        if self.chance(0.03):
            del claim["spec"]["volumeName"], claim["metadata"]["annotations"], claim["status"]
        self.cluster += [volume, claim]
        self.claims[namespace].append(name)
        return name

    def claim(self, namespace: str) -> str:
        if self.chance(0.02):
            return "missing"
        if self.claims[namespace] and self.chance(0.3):
            return self.choice(self.claims[namespace])
        return self.new_claim(namespace)

    def inline_disk(self) -> Manifest:
        disk, mode = f"disk-{self.randint(1, 2)}", {"readOnly": self.chance(0.5)}
        iscsi = {
            "targetPortal": "192.0.2.1:3260",
            "iqn": f"iqn.2001-04.com.example:{disk}",
            "lun": 0,
        }
        kind, source = self.choice(
            [
                ("gcePersistentDisk", {"pdName": disk}),
                ("awsElasticBlockStore", {"volumeID": disk}),
                ("iscsi", iscsi),
                ("rbd", {"monitors": ["192.0.2.2:6789"], "image": disk}),
            ]
        )
        return {"name": "inline", kind: source | mode}

    # Rules

    def node_requirement(self) -> Manifest:
        operator = self.choice(("In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
        if operator in ("Gt", "Lt"):
            return {"key": "generation", "operator": operator, "values": [self.choice("239")]}
        key = self.choice(list(_NODE_LABELS))
        values = {"values": self.some(_NODE_LABELS[key])} if operator.endswith("In") else {}
        return {"key": key, "operator": operator, **values}

    def node_term(self) -> Manifest:
        if self.chance(0.04):
            return {}
        term = {"matchExpressions": [self.node_requirement() for _ in self.some("ab")]}
        if self.chance(0.15):
            operator, name = self.choice(("In", "NotIn")), self.choice(self.nodes)
            term["matchFields"] = [{"key": "metadata.name", "operator": operator, "values": [name]}]
        return term

    def node_affinity(self) -> Manifest:
        required = {"nodeSelectorTerms": [self.node_term() for _ in self.some("abc", 3)]}
        preferred = [
            {"weight": self.randint(1, 100), "preference": self.node_term()}
            for _ in self.some("abc", 3)
        ]
        return self.maybe(0.55, **{_REQUIRED: required, _PREFERRED: preferred})

    def toleration(self) -> Manifest:
        key = self.choice((*_TAINT_KEYS, "node.kubernetes.io/unschedulable", ""))
        exists = not key or self.chance(0.5)
        match = {"operator": "Exists"} if exists else {"value": self.choice(("", "yes"))}
        return {"key": key} | match | self.maybe(0.5, effect=self.choice(_EFFECTS))

    def pod_selector(self, app: str) -> Manifest:
        """The `labelSelector` field, which may be absent."""
        others = {"key": "app", "operator": "In", "values": self.some(self.apps, 3)}
        not_role = {"key": "role", "operator": "NotIn", "values": ["web", "db", "cache"]}
        choices = {
            50: objects.selector(app),
            22: {"matchExpressions": [others]},
            12: {"matchLabels": {"role": self.choice(("web", "db", "cache"))}},
            9: {"matchExpressions": [not_role]},
            3: {},
            4: None,
        }
        (chosen,) = self.choices(list(choices.values()), list(choices))
        return {} if chosen is None else {"labelSelector": chosen}

    def pod_term(self, app: str, keys: tuple[str, ...]) -> Manifest:
        term = {"topologyKey": self.choice(keys)} | self.pod_selector(app)
        no_team = {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]}
        spaces = self.choice(({}, {"matchLabels": {"team": "retail"}}, no_team))
        term |= self.maybe(0.25, namespaces=self.some(NAMESPACES), namespaceSelector=spaces)
        if "labelSelector" in term and self.chance(0.2):
            term[self.choice(("matchLabelKeys", "mismatchLabelKeys"))] = ["track"]
        return term

    def pod_affinity(self, app: str, apart: bool) -> Manifest:
        keys = (HOSTNAME, HOSTNAME if apart else ZONE, ZONE, "rack")
        required = [self.pod_term(app, keys) for _ in range(self.choice((1, 1, 1, 2)))]
        for term in required:
            # Or a few pods that shun everyone in their zone would close the cluster.
            if apart and term["topologyKey"] != HOSTNAME:
                term["labelSelector"] = objects.selector(self.choice((app, *self.some(self.apps))))
        preferred = [
            {"weight": self.randint(1, 100), "podAffinityTerm": self.pod_term(app, keys)}
            for _ in self.some("ab")
        ]
        return self.maybe(0.55, **{_REQUIRED: required, _PREFERRED: preferred})

    def spread(self, app: str, key: str) -> Manifest:
        hard = self.chance(0.5)
        rule = {
            "topologyKey": key,
            "maxSkew": self.randint(1, 3),
            "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        } | self.pod_selector(app)
        policies = ("nodeAffinityPolicy", "nodeTaintsPolicy")
        rule |= self.maybe(0.4, **{name: self.choice(("Honor", "Ignore")) for name in policies})
        rule |= self.maybe(0.3 * hard, minDomains=self.randint(2, 8))
        return rule | self.maybe(0.3 * ("labelSelector" in rule), matchLabelKeys=["track"])

    # Pods

    def container(self, name: str) -> Manifest:
        requests = self.maybe(
            0.8,
            cpu=self.choice(("0", "50m", "100m", "250m", "700m", "1500m")),
            memory=self.choice(("0", "64Mi", "300M", "1Gi", "3Gi")),
        )
        requests |= self.maybe(0.08, **{"ephemeral-storage": "6Gi"})
        # The API server copies a limit into a missing request.
        limits = self.maybe(0.08, **{GPU: self.choice("12"), "cpu": "2"})
        image = self.choice([*_IMAGES, "base", "unknown:2"])
        made = {"name": name, "image": image, "resources": {"requests": requests, "limits": limits}}
        if name != "helper" and self.chance(0.12):
            port = {"containerPort": 80, "hostPort": self.choice((80, 443))}
            address = self.choice(("0.0.0.0", "192.0.2.7", "192.0.2.8"))
            made["ports"] = [port | self.maybe(0.4, protocol="UDP", hostIP=address)]
        return made

    def spec(self, app: str) -> Manifest:
        inits = [
            self.container(f"init-{index}") | self.maybe(0.5, restartPolicy="Always")
            for index in range(self.randint(1, 3))
        ]
        affinity = self.maybe(0.4, nodeAffinity=self.node_affinity()) | self.maybe(
            0.3,
            podAffinity=self.pod_affinity(app, apart=False),
            podAntiAffinity=self.pod_affinity(app, apart=True),
        )
        spec = {
            "containers": [
                self.container(name) for name in ("main", "helper")[: self.randint(1, 2)]
            ],
            "schedulerName": self.choice(("default-scheduler", *SCORINGS)),
            "affinity": affinity,
        }
        spec |= self.maybe(0.5, tolerations=[self.toleration() for _ in self.some("abc", 3)])
        spread = [self.spread(app, key) for key in self.some((HOSTNAME, ZONE, "rack"))]
        spec |= self.maybe(0.35, initContainers=inits, topologySpreadConstraints=spread)
        spec |= self.maybe(
            0.12,
            nodeSelector={"tier": self.choice(_NODE_LABELS["tier"])},
            runtimeClassName="micro-vm",
            volumes=[self.inline_disk()],
        )
        if self.chance(0.1):
            self.give_pod_level_requests(spec)
        return spec

    def give_pod_level_requests(self, spec: Manifest) -> None:
        spec["resources"] = {"requests": dict(self.some((("cpu", "1200m"), ("memory", "2Gi"))))}
        for container in spec["containers"] + spec.get("initContainers", []):
            # Together they may not ask for more than the pod does.
            container["resources"] = {"requests": self.maybe(0.5, cpu="200m", memory="256Mi")}

    def app(self, name: str) -> Manifest:
        """What its replicas have in common. Adds its owner and Service, if it has them."""
        namespace = self.choice(("shop", *NAMESPACES))
        labels = {"app": name, "role": self.choice(("web", "db", "cache", "batch"))}
        app = {"namespace": namespace, "labels": labels, "spec": self.spec(name)}
        kind = self.choice(("ReplicaSet", "ReplicaSet", "StatefulSet", "ReplicationController", ""))
        if kind:
            containers = [{"name": "main", "image": "app:1"}]
            template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
            selector = {"app": name} if kind == "ReplicationController" else objects.selector(name)
            spec = {"selector": selector, "template": template}
            self.cluster.append(objects.manifest(kind, name, namespace, spec=spec))
            app["owners"] = [objects.reference(self.cluster[-1])]
        if self.chance(0.3):
            selector = dict(self.some([*labels.items(), ("track", "stable")]))
            spec = {"clusterIP": "None", "selector": selector}
            self.cluster.append(objects.manifest("Service", name, namespace, spec=spec))
        return app | {"claims": self.choice((0, 0, 0, 0, 1, 2))}

    def replica(self, app: Manifest, name: str) -> Manifest:
        claims = dict.fromkeys(self.claim(app["namespace"]) for _ in range(app["claims"]))
        volumes = app["spec"].get("volumes", []) + [objects.claim(claim) for claim in claims]
        labels = app["labels"] | self.maybe(0.8, track=self.choice(("stable", "canary")))
        metadata = {"labels": labels, "ownerReferences": app.get("owners")}
        spec = app["spec"] | {"volumes": volumes}
        return objects.manifest("Pod", name, app["namespace"], metadata=metadata, spec=spec)

    def resident(self, app: Manifest, index: int, resizes: bool) -> Manifest:
        """A pod on any node at all, since rules hold only at the moment of scheduling."""
        pod = self.replica(app, f"resident-{index}")
        pod["spec"]["nodeName"] = self.choice(self.nodes)
        status = pod["status"] = objects.running(pod["spec"])
        if self.chance(0.05):
            pod["status"] = {"phase": self.choice(("Succeeded", "Failed"))}
        elif resizes and self.chance(0.15):
            main = status["containerStatuses"][0]
            main["resources"] = {"requests": {"cpu": self.choice(("20m", "2")), "memory": "500Mi"}}
            main |= self.maybe(0.6, allocatedResources={"cpu": "1", "memory": "2Gi"})
            if self.chance(0.5):
                reason = self.choice(("Infeasible", "Deferred"))
                pending = {"type": "PodResizePending", "status": "True", "reason": reason}
                status["conditions"].append(pending)
        return pod
