"""The fields of Kubernetes objects that we read: here the shared parts and pods.

This schema is the JSON decoder, the source of the protobuf descriptors, and the allow-list for
snapshot files. Each field carries its protobuf number; two numbers lead through a message that JSON
inlines. Every default is the zero value, since protobuf and JSON differ in which zeros they send.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated as At

from msgspec import Struct, field

from descheduler.cluster.objects import NODE_ANNOTATIONS
from descheduler.cluster.pods import ANNOTATIONS
from descheduler.cluster.quantities import Quantity

OWN = "differs between replicas"
ALLOW_LISTED = "only the keys in KEPT_ANNOTATIONS are read"

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
KEPT_ANNOTATIONS = ANNOTATIONS | NODE_ANNOTATIONS | {BIND_COMPLETED, BETA_STORAGE_CLASS}

Time = datetime | None
Strings = tuple[str, ...]
Labels = Mapping[str, str]
Quantities = Mapping[str, Quantity]


class Message(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Common(Struct, rename="camel", omit_defaults=True, gc=False, frozen=True):
    """A message that recurs byte for byte in many objects, and so is decoded once."""


class Present(Message):
    """A message whose content is of no interest."""


class OwnerReference(Common, frozen=True):
    api_version: At[str, 5] = ""
    kind: At[str, 1] = ""
    name: At[str, 3] = ""
    uid: At[str, 4] = ""
    controller: At[bool, 6] = False


class Meta(Message):
    name: At[str, 1, OWN] = ""
    namespace: At[str, 3] = ""
    uid: At[str, 5, OWN] = ""
    generation: At[int, 7, OWN] = 0
    creation_timestamp: At[Time, 8, OWN] = None
    deletion_timestamp: At[Time, 9, OWN] = None
    labels: At[Labels, 11] = {}
    annotations: At[Labels, 12, OWN, ALLOW_LISTED] = {}
    owner_references: At[tuple[OwnerReference, ...], 13] = ()


class Object(Message, tag_field="kind", tag=True):
    api_version: str = ""
    metadata: At[Meta, 1] = field(default_factory=Meta)


class Expression(Common, frozen=True):
    key: At[str, 1] = ""
    operator: At[str, 2] = ""
    values: At[Strings, 3] = ()


class LabelSelector(Common, frozen=True):
    match_labels: At[Labels, 1] = {}
    match_expressions: At[tuple[Expression, ...], 2] = ()


class NodeTerm(Common, frozen=True):
    match_expressions: At[tuple[Expression, ...], 1] = ()
    match_fields: At[tuple[Expression, ...], 2] = ()


class NodeSelector(Common, frozen=True):
    node_selector_terms: At[tuple[NodeTerm, ...], 1] = ()


class PreferredNodes(Message):
    weight: At[int, 1] = 0
    preference: At[NodeTerm, 2] = NodeTerm()


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeAffinity(Common, frozen=True):
    required: At[NodeSelector | None, 1] = field(default=None, name=_REQUIRED)
    preferred: At[tuple[PreferredNodes, ...], 2] = field(default=(), name=_PREFERRED)


class PodTerm(Message):
    label_selector: At[LabelSelector | None, 1] = None
    namespaces: At[Strings, 2] = ()
    topology_key: At[str, 3] = ""
    namespace_selector: At[LabelSelector | None, 4] = None


class PreferredPods(Message):
    weight: At[int, 1] = 0
    pod_affinity_term: At[PodTerm, 2] = field(default_factory=PodTerm)


class PodAffinity(Common, frozen=True):
    required: At[tuple[PodTerm, ...], 1] = field(default=(), name=_REQUIRED)
    preferred: At[tuple[PreferredPods, ...], 2] = field(default=(), name=_PREFERRED)


class Affinity(Common, frozen=True):
    node_affinity: At[NodeAffinity, 1] = NodeAffinity()
    pod_affinity: At[PodAffinity, 2] = PodAffinity()
    pod_anti_affinity: At[PodAffinity, 3] = PodAffinity()


class Toleration(Common, frozen=True):
    key: At[str, 1] = ""
    operator: At[str, 2] = ""
    value: At[str, 3] = ""
    effect: At[str, 4] = ""


class Spread(Common, frozen=True):
    max_skew: At[int, 1] = 0
    topology_key: At[str, 2] = ""
    when_unsatisfiable: At[str, 3] = ""
    label_selector: At[LabelSelector | None, 4] = None
    min_domains: At[int, 5] = 0
    node_affinity_policy: At[str, 6] = ""
    node_taints_policy: At[str, 7] = ""
    match_label_keys: At[Strings, 8] = ()


class Resources(Common, frozen=True):
    limits: At[Quantities, 1] = {}
    requests: At[Quantities, 2] = {}


class Port(Common, frozen=True):
    host_port: At[int, 2] = 0
    container_port: At[int, 3] = 0
    protocol: At[str, 4] = ""
    host_ip: At[str, 5] = field(default="", name="hostIP")


class SizedContainer(Message):
    name: At[str, 1] = ""
    image: At[str, 2] = ""
    resources: At[Resources | None, 8] = None
    restart_policy: At[str, 24] = ""


class Container(SizedContainer):
    ports: At[tuple[Port, ...], 6] = ()


class ClaimSource(Message):
    claim_name: At[str, 1] = ""


class GceDisk(Message):
    pd_name: At[str, 1] = ""
    read_only: At[bool, 4] = False


class EbsDisk(Message):
    volume_id: At[str, 1] = field(default="", name="volumeID")


class IscsiDisk(Message):
    iqn: At[str, 2] = ""
    read_only: At[bool, 6] = False


class RbdDisk(Message):
    monitors: At[Strings, 1] = ()
    image: At[str, 2] = ""
    pool: At[str, 4] = ""
    read_only: At[bool, 8] = False


class EmptyDir(Message):
    medium: At[str, 1] = ""


class Volume(Message):
    name: At[str, 1, OWN] = ""
    host_path: At[Present | None, 2, 1] = None
    empty_dir: At[EmptyDir | None, 2, 2] = None
    gce_persistent_disk: At[GceDisk | None, 2, 3] = None
    aws_elastic_block_store: At[EbsDisk | None, 2, 4] = None
    iscsi: At[IscsiDisk | None, 2, 8] = None
    persistent_volume_claim: At[ClaimSource | None, 2, 10] = None
    rbd: At[RbdDisk | None, 2, 11] = None
    ephemeral: At[Present | None, 2, 29] = None


class SchedulingGate(Message):
    name: At[str, 1] = ""


class PodSpec(Message):
    volumes: At[tuple[Volume, ...], 1] = ()
    containers: At[tuple[Container, ...], 2] = ()
    restart_policy: At[str, 3] = ""
    termination_grace_period_seconds: At[int | None, 4] = None
    active_deadline_seconds: At[int | None, 5] = None
    node_selector: At[Labels, 7] = {}
    node_name: At[str, 10, OWN] = ""
    host_network: At[bool, 11] = False
    affinity: At[Affinity | None, 18] = None
    scheduler_name: At[str, 19] = ""
    init_containers: At[tuple[Container, ...], 20] = ()
    tolerations: At[tuple[Toleration, ...], 22] = ()
    priority_class_name: At[str, 24] = ""
    priority: At[int | None, 25] = None
    overhead: At[Quantities, 32] = {}
    topology_spread_constraints: At[tuple[Spread, ...], 33] = ()
    scheduling_gates: At[tuple[SchedulingGate, ...], 38] = ()
    resource_claims: At[tuple[Present, ...], 39] = ()
    resources: At[Resources | None, 40] = None
    scheduling_group: At[Present | None, 43] = None


class PodCondition(Message):
    type: At[str, 1] = ""
    status: At[str, 2] = ""
    last_transition_time: At[Time, 4, OWN] = None
    reason: At[str, 5] = ""


class Waiting(Message):
    reason: At[str, 1] = ""


class Terminated(Message):
    exit_code: At[int, 1] = 0
    reason: At[str, 3] = ""
    finished_at: At[Time, 6, OWN] = None


class ContainerState(Message):
    waiting: At[Waiting | None, 1] = None
    running: At[Present | None, 2] = None
    terminated: At[Terminated | None, 3] = None


class ContainerStatus(Message):
    name: At[str, 1] = ""
    state: At[ContainerState | None, 2] = None
    last_state: At[ContainerState | None, 3] = None
    restart_count: At[int, 5] = 0
    allocated_resources: At[Quantities, 10] = {}
    resources: At[Resources | None, 11] = None


class PodStatus(Message):
    phase: At[str, 1] = ""
    conditions: At[tuple[PodCondition, ...], 2] = ()
    reason: At[str, 4] = ""
    start_time: At[Time, 7, OWN] = None
    container_statuses: At[tuple[ContainerStatus, ...], 8] = ()
    qos_class: At[str, 9] = ""
    init_container_statuses: At[tuple[ContainerStatus, ...], 10] = ()
    nominated_node_name: At[str, 11] = ""
    ephemeral_container_statuses: At[tuple[ContainerStatus, ...], 13] = ()
    extended_resource_claim_status: At[Present | None, 18] = None


class Pod(Object):
    spec: At[PodSpec, 2] = field(default_factory=PodSpec)
    status: At[PodStatus, 3] = field(default_factory=PodStatus)
