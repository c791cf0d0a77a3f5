"""Records for everything but pods, in the units that `pods` describes."""

from collections.abc import Mapping

from msgspec import Struct

from descheduler.cluster.pods import DO_NOT_DISRUPT, OwnerRef, Resources
from descheduler.cluster.selectors import Labels, NodeTerm, Selector, Taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
STEERING_TAINT = Taint("descheduler.io/steering", "", "PreferNoSchedule")
HOURLY_COST = "descheduler.io/hourly-cost"
SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
NODE_ANNOTATIONS = frozenset({HOURLY_COST, SCALE_DOWN_DISABLED, DO_NOT_DISRUPT})


class Node(Struct, frozen=True, eq=False, gc=False):
    name: str
    labels: Labels
    allocatable: Resources  # status.capacity where allocatable is wholly empty
    cpu_capacity: int = 0
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    ready: bool = True  # a node with no Ready condition is ready
    images: tuple[tuple[str, int], ...] = ()  # each name of each image, with its size in bytes
    created: int = 0
    addresses: tuple[str, ...] = ()
    annotations: Labels = {}  # only those in NODE_ANNOTATIONS


class Namespace(Struct, frozen=True, gc=False):
    name: str
    labels: Labels
    annotations: Labels = {}  # only those that a pod's record keeps


class Ordinals(Struct, frozen=True, gc=False):
    """How a StatefulSet creates its pods."""

    start: int = 0
    ordered: bool = True  # OrderedReady: none is created while a lower one is unavailable
    partition: int = 0  # this many of the first are created with the current revision
    current_revision: str = ""
    update_revision: str = ""


class Owner(Struct, frozen=True, gc=False):
    """One of the built-in kinds that own pods, or own their owners."""

    kind: str
    namespace: str
    name: str
    uid: str
    parent: OwnerRef | None = None  # its own controller
    replicas: int | None = None  # None for a Job, CronJob or DaemonSet
    selector: Selector | None = None
    lagging: bool = False  # its status has not caught up with its spec
    outdated: bool = False  # it has pods of another revision than its template's
    recreate: bool = False  # a Deployment with the Recreate strategy
    pinned: bool = False  # its template sets nodeName
    requests: Resources | None = None  # of a pod made from its template; None for a Deployment
    priority_class: str = ""  # of its template
    images: tuple[str, ...] = ()  # of its template, where only they tell its revisions apart
    deleting: bool = False
    min_ready_seconds: int = 0
    replica_failure: str = ""  # the reason of that condition, while it holds
    ordinals: Ordinals | None = None
    annotations: Labels = {}  # only those that a pod's record keeps


class Quota(Struct, frozen=True, gc=False):
    """A ResourceQuota. Its keys are `pods`, and those that start with `requests.` or `limits.`."""

    namespace: str
    name: str
    hard: Resources
    used: Resources
    scopes: Selector  # each scope is a label that a pod has or lacks


class Budget(Struct, frozen=True, gc=False):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: Selector
    allowed: int = 0  # status.disruptionsAllowed
    healthy: int = 0  # status.currentHealthy
    desired: int = 0  # status.desiredHealthy
    stale: bool = False  # its status lags its spec
    always_allow_unready: bool = False
    forbids_all: bool = False  # maxUnavailable is 0 or 0%, or minAvailable is 100%


class Claim(Struct, frozen=True, gc=False):
    """A PersistentVolumeClaim."""

    namespace: str
    name: str
    volume: str = ""  # "" unless it is bound: volumeName and the bind-completed annotation
    storage_class: str = ""
    access_modes: tuple[str, ...] = ()
    unusable: bool = False  # Lost, or being deleted


class Volume(Struct, frozen=True, gc=False):
    """A PersistentVolume."""

    name: str
    labels: Labels
    terms: tuple[NodeTerm, ...] | None = None  # required node affinity
    driver: str = ""  # CSI only
    handle: str = ""


class StorageClass(Struct, frozen=True, gc=False):
    name: str
    provisioner: str
    waits_for_consumer: bool = False
    terms: tuple[NodeTerm, ...] | None = None  # allowedTopologies


class Attachment(Struct, frozen=True, gc=False):
    """A VolumeAttachment."""

    node: str
    driver: str
    volume: str


AttachLimits = Mapping[str, int]  # of a CSINode: the most volumes, by driver
