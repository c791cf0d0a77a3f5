"""Pods as compact records. Whatever replicas have in common is one shared object.

Times are Unix seconds, with 0 for "not recorded". Quantities are millicores for cpu and whole
units for the rest. Shared objects compare by identity, which makes them cheap dictionary keys.
"""

from collections.abc import Mapping

from msgspec import Struct

from descheduler.cluster.selectors import EVERYTHING, Labels, NodeTerm, Selector, Toleration

Resources = Mapping[str, int]
Key = tuple[str, str]  # namespace and name; the namespace is "" for cluster-scoped objects

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
REQUEST_EVICT_ONLY = "descheduler.alpha.kubernetes.io/request-evict-only"
EVICTION_IN_PROGRESS = "descheduler.alpha.kubernetes.io/eviction-in-progress"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DO_NOT_EVICT = "karpenter.sh/do-not-evict"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
MIRROR = "kubernetes.io/config.mirror"
CONFIG_SOURCE = "kubernetes.io/config.source"
# No other annotation is kept in memory or written to a snapshot.
ANNOTATIONS = frozenset(
    {EVICT, PREFER_NO_EVICTION, REQUEST_EVICT_ONLY, EVICTION_IN_PROGRESS, DO_NOT_DISRUPT}
    | {DO_NOT_EVICT, SAFE_TO_EVICT, SAFE_VOLUMES, DELETION_COST, MIRROR, CONFIG_SOURCE}
)
TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"


class OwnerRef(Struct, frozen=True, gc=False):
    kind: str
    name: str
    uid: str
    api_version: str = ""
    controller: bool = True


class NodeRules(Struct, frozen=True, cache_hash=True, gc=False):
    """A pod's nodeSelector and required node affinity."""

    selector: Selector = EVERYTHING
    terms: tuple[NodeTerm, ...] | None = None  # any one must match; None where there is no affinity


ANYWHERE = NodeRules()


class PodTerm(Struct, frozen=True, cache_hash=True, gc=False):
    """One term of pod affinity or anti-affinity."""

    selector: Selector
    topology_key: str
    namespaces: tuple[str, ...] = ()  # with no namespace selector either, the pod's own
    namespace_selector: Selector | None = None


class Spread(Struct, frozen=True, cache_hash=True, gc=False):
    """One topology spread constraint."""

    selector: Selector
    topology_key: str
    max_skew: int
    hard: bool
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False
    match_label_keys: tuple[str, ...] = ()


class HostPort(Struct, frozen=True, gc=False):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"
    sidecar: bool = False


class Disk(Struct, frozen=True, gc=False):
    """An inline GCE, EBS, iSCSI or RBD volume. Two uses clash on a node unless both may share."""

    identity: str
    shareable: bool


class Container(Struct, frozen=True, gc=False):
    image: str
    requests: Resources
    limits: Resources

    @property
    def cpu_limit(self) -> int | None:
        return self.limits.get("cpu")


class Demand(Struct, frozen=True, gc=False):
    """What a pod takes from a node, with init containers, pod-level requests and overhead."""

    requests: Resources
    # cpu and memory as the scheduler scores them: 100m and 200Mi for a container that names none
    scored: tuple[int, int]
    # The same while the pod is being placed, where that differs: pod-level requests are left out.
    incoming: tuple[int, int] | None = None
    # The same on a node before 1.32, where that differs: sidecars count as init containers.
    older: tuple[int, int] | None = None


class Spec(Struct, frozen=True, eq=False, gc=False):
    """The part of a pod's spec that scheduling and protections read, less its node."""

    demand: Demand
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    cpu_overhead: int = 0
    pod_level_resources: bool = False
    scheduler: str = "default-scheduler"
    priority: int | None = None
    priority_class: str = ""
    node_rules: NodeRules = ANYWHERE
    preferred_nodes: tuple[tuple[int, NodeTerm], ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    preferred_pods: tuple[tuple[int, PodTerm], ...] = ()  # anti-affinity has a negative weight
    spread: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    claims: tuple[str, ...] = ()  # PersistentVolumeClaims, by name
    ephemeral_claims: tuple[str, ...] = ()  # volume names; each claim is "<pod>-<volume>"
    disks: tuple[Disk, ...] = ()
    host_paths: tuple[str, ...] = ()  # volume names
    empty_dirs: tuple[str, ...] = ()  # the same, less those that are held in memory
    resource_claims: bool = False
    gates: tuple[str, ...] = ()
    gang: bool = False  # it is scheduled together with the rest of a group, or not at all
    restarts: bool = True  # its restartPolicy is Always
    has_deadline: bool = False
    grace_seconds: int = 30


class Shape(Struct, frozen=True, eq=False, gc=False):
    """Everything that replicas share. Selectors and protections are evaluated once for each."""

    namespace: str
    labels: Labels
    annotations: Mapping[str, str]
    owners: tuple[OwnerRef, ...]  # the controller, if there is one, comes first
    spec: Spec


class ContainerState(Struct, frozen=True, gc=False):
    role: str  # app, init or ephemeral; a sidecar is init
    state: str  # running, waiting or terminated
    reason: str = ""
    exit_code: int | None = None
    restarts: int = 0


class Condition(Struct, frozen=True, gc=False):
    type: str
    status: str
    reason: str = ""


class State(Struct, frozen=True, eq=False, gc=False):
    """A pod's status without its timestamps, shared by all pods that are doing the same."""

    phase: str
    ready: bool = False  # the Ready condition is True, and the pod is live
    terminating: bool = False
    finished: bool = False  # the phase is Succeeded or Failed
    reason: str = ""
    qos: str = ""  # status.qosClass, or computed from the spec where that is absent
    conditions: tuple[Condition, ...] = ()
    containers: tuple[ContainerState, ...] = ()
    nominated_node: str = ""
    resized: Demand | None = None  # what it holds on its node, where a resize makes that differ
    device_claim: bool = False  # a ResourceClaim stands behind one of its extended resources


class Pod(Struct, frozen=True, eq=False, gc=False):
    name: str
    uid: str
    node: str  # "" until it is scheduled
    shape: Shape
    state: State
    created: int = 0
    started: int = 0  # status.startTime
    transitions: tuple[int, ...] = ()  # lastTransitionTime of each of state.conditions
    last_exit: int = 0  # the latest finishedAt in any container's state or lastState

    @property
    def namespace(self) -> str:
        return self.shape.namespace

    @property
    def key(self) -> Key:
        return self.shape.namespace, self.name

    @property
    def live(self) -> bool:
        return not (self.state.finished or self.state.terminating)

    @property
    def ready_changed(self) -> int:
        """When it last became Ready, or ceased to be."""
        times = zip(self.state.conditions, self.transitions, strict=False)
        return next((time for condition, time in times if condition.type == "Ready"), 0)

    def __str__(self) -> str:
        return f"{self.shape.namespace}/{self.name}"
