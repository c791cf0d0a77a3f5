"""Records for everything but pods, in the units that `pods` describes."""

from collections.abc import Mapping

from msgspec import Struct

from descheduler.cluster.pods import OwnerRef, Resources
from descheduler.cluster.selectors import Labels, NodeTerm, Selector, Taint

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
STEERING_TAINT = Taint("descheduler.io/steering", "", "PreferNoSchedule")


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


class Owner(Struct, frozen=True, gc=False):
    """A Deployment, ReplicaSet, StatefulSet, ReplicationController or Job."""

    kind: str
    namespace: str
    name: str
    uid: str
    parent: OwnerRef | None = None  # its own controller
    replicas: int | None = None  # None for a Job
    selector: Selector | None = None
    # For a Deployment or StatefulSet: its status lags its spec, or pods of an old revision remain.
    rolling: bool = False
    recreate: bool = False  # a Deployment with the Recreate strategy
    pinned: bool = False  # its template sets nodeName
    requests: Resources | None = None  # of a pod made from its template; None for a Deployment
    deleting: bool = False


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
