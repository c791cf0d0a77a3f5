"""The rest of the schema that `wire` begins: everything but pods."""

from typing import Annotated as At

from msgspec import field

from descheduler.cluster.wire import (
    Common,
    Labels,
    LabelSelector,
    Message,
    NodeSelector,
    Object,
    Quantities,
    Resources,
    SizedContainer,
    Strings,
)

IntOrString = int | str | None


class Taint(Common, frozen=True):
    key: At[str, 1] = ""
    value: At[str, 2] = ""
    effect: At[str, 3] = ""


class NodeSpec(Message):
    unschedulable: At[bool, 4] = False
    taints: At[tuple[Taint, ...], 5] = ()


class NodeCondition(Message):
    type: At[str, 1] = ""
    status: At[str, 2] = ""


class Image(Common, frozen=True, cache_hash=True):
    names: At[Strings, 1] = ()
    size_bytes: At[int, 2] = 0


class Address(Message):
    address: At[str, 2] = ""


class NodeStatus(Message):
    capacity: At[Quantities, 1] = field(default_factory=dict)
    allocatable: At[Quantities, 2] = field(default_factory=dict)
    conditions: At[tuple[NodeCondition, ...], 4] = ()
    addresses: At[tuple[Address, ...], 5] = ()
    images: At[tuple[Image, ...], 8] = ()


class Node(Object):
    spec: At[NodeSpec, 2] = field(default_factory=NodeSpec)
    status: At[NodeStatus, 3] = field(default_factory=NodeStatus)


class TemplateSpec(Message):
    containers: At[tuple[SizedContainer, ...], 2] = ()
    node_name: At[str, 10] = ""
    init_containers: At[tuple[SizedContainer, ...], 20] = ()
    priority_class_name: At[str, 24] = ""
    overhead: At[Quantities, 32] = field(default_factory=dict)
    resources: At[Resources | None, 40] = None


class Template(Message):
    spec: At[TemplateSpec, 2] = field(default_factory=TemplateSpec)


class Strategy(Message):
    type: At[str, 1] = ""


class OwnerCondition(Message):
    type: At[str, 1] = ""
    status: At[str, 2] = ""
    reason: At[str, 4] = ""


class DeploymentSpec(Message):
    replicas: At[int | None, 1] = None
    selector: At[LabelSelector | None, 2] = None
    template: At[Template, 3] = field(default_factory=Template)
    strategy: At[Strategy, 4] = field(default_factory=Strategy)
    min_ready_seconds: At[int, 5] = 0


class DeploymentStatus(Message):
    observed_generation: At[int, 1] = 0
    replicas: At[int, 2] = 0
    updated_replicas: At[int, 3] = 0
    conditions: At[tuple[OwnerCondition, ...], 6] = ()


class Deployment(Object):
    spec: At[DeploymentSpec, 2] = field(default_factory=DeploymentSpec)
    status: At[DeploymentStatus, 3] = field(default_factory=DeploymentStatus)


class SetSpec(Message):
    replicas: At[int | None, 1] = None
    selector: At[LabelSelector | None, 2] = None
    template: At[Template, 3] = field(default_factory=Template)


class ReplicaSetSpec(SetSpec):
    min_ready_seconds: At[int, 4] = 0


class ReplicaSetStatus(Message):
    conditions: At[tuple[OwnerCondition, ...], 6] = ()


class ReplicaSet(Object):
    spec: At[ReplicaSetSpec, 2] = field(default_factory=ReplicaSetSpec)
    status: At[ReplicaSetStatus, 3] = field(default_factory=ReplicaSetStatus)


class RollingUpdate(Message):
    partition: At[int, 1] = 0


class UpdateStrategy(Strategy):
    rolling_update: At[RollingUpdate, 2] = field(default_factory=RollingUpdate)


class Ordinals(Message):
    start: At[int, 1] = 0


class StatefulSetSpec(SetSpec):
    pod_management_policy: At[str, 6] = ""
    update_strategy: At[UpdateStrategy, 7] = field(default_factory=UpdateStrategy)
    min_ready_seconds: At[int, 9] = 0
    ordinals: At[Ordinals, 11] = field(default_factory=Ordinals)


class StatefulSetStatus(Message):
    observed_generation: At[int, 1] = 0
    replicas: At[int, 2] = 0
    updated_replicas: At[int, 5] = 0
    current_revision: At[str, 6] = ""
    update_revision: At[str, 7] = ""


class StatefulSet(Object):
    spec: At[StatefulSetSpec, 2] = field(default_factory=StatefulSetSpec)
    status: At[StatefulSetStatus, 3] = field(default_factory=StatefulSetStatus)


class DaemonSetSpec(Message):
    template: At[Template, 2] = field(default_factory=Template)
    min_ready_seconds: At[int, 4] = 0


class DaemonSetStatus(Message):
    current_number_scheduled: At[int, 1] = 0
    updated_number_scheduled: At[int, 6] = 0


class DaemonSet(Object):
    spec: At[DaemonSetSpec, 2] = field(default_factory=DaemonSetSpec)
    status: At[DaemonSetStatus, 3] = field(default_factory=DaemonSetStatus)


class ControllerSpec(Message):
    replicas: At[int | None, 1] = None
    selector: At[Labels, 2] = field(default_factory=dict)
    template: At[Template, 3] = field(default_factory=Template)
    min_ready_seconds: At[int, 4] = 0


class ReplicationController(Object):
    spec: At[ControllerSpec, 2] = field(default_factory=ControllerSpec)
    status: At[ReplicaSetStatus, 3] = field(default_factory=ReplicaSetStatus)


class JobSpec(Message):
    selector: At[LabelSelector | None, 4] = None
    template: At[Template, 6] = field(default_factory=Template)


class Job(Object):
    spec: At[JobSpec, 2] = field(default_factory=JobSpec)


class CronJob(Object):
    pass


class ScopeRequirement(Message):
    scope_name: At[str, 1] = ""
    operator: At[str, 2] = ""
    values: At[Strings, 3] = ()


class ScopeSelector(Message):
    match_expressions: At[tuple[ScopeRequirement, ...], 1] = ()


class QuotaSpec(Message):
    hard: At[Quantities, 1] = field(default_factory=dict)
    scopes: At[Strings, 2] = ()
    scope_selector: At[ScopeSelector, 3] = field(default_factory=ScopeSelector)


class QuotaStatus(Message):
    used: At[Quantities, 2] = field(default_factory=dict)


class ResourceQuota(Object):
    spec: At[QuotaSpec, 2] = field(default_factory=QuotaSpec)
    status: At[QuotaStatus, 3] = field(default_factory=QuotaStatus)


class LimitRangeItem(Message):
    type: At[str, 1] = ""
    default: At[Quantities, 4] = field(default_factory=dict)
    default_request: At[Quantities, 5] = field(default_factory=dict)


class LimitRangeSpec(Message):
    limits: At[tuple[LimitRangeItem, ...], 1] = ()


class LimitRange(Object):
    spec: At[LimitRangeSpec, 2] = field(default_factory=LimitRangeSpec)


class BudgetSpec(Message):
    min_available: At[IntOrString, 1] = None
    selector: At[LabelSelector | None, 2] = None
    max_unavailable: At[IntOrString, 3] = None
    unhealthy_pod_eviction_policy: At[str, 4] = ""


class BudgetStatus(Message):
    observed_generation: At[int, 1] = 0
    disruptions_allowed: At[int, 3] = 0
    current_healthy: At[int, 4] = 0
    desired_healthy: At[int, 5] = 0


class PodDisruptionBudget(Object):
    spec: At[BudgetSpec, 2] = field(default_factory=BudgetSpec)
    status: At[BudgetStatus, 3] = field(default_factory=BudgetStatus)


class ServiceSpec(Message):
    selector: At[Labels, 2] = field(default_factory=dict)


class Service(Object):
    spec: At[ServiceSpec, 2] = field(default_factory=ServiceSpec)


class Namespace(Object):
    pass


class PriorityClass(Object):
    value: At[int, 2] = 0


class ClaimSpec(Message):
    access_modes: At[Strings, 1] = ()
    volume_name: At[str, 3] = ""
    storage_class_name: At[str, 5] = ""


class ClaimStatus(Message):
    phase: At[str, 1] = ""


class PersistentVolumeClaim(Object):
    spec: At[ClaimSpec, 2] = field(default_factory=ClaimSpec)
    status: At[ClaimStatus, 3] = field(default_factory=ClaimStatus)


class Csi(Message):
    driver: At[str, 1] = ""
    volume_handle: At[str, 2] = ""


class VolumeAffinity(Message):
    required: At[NodeSelector | None, 1] = None


class VolumeSpec(Message):
    csi: At[Csi | None, 2, 22] = None
    node_affinity: At[VolumeAffinity | None, 9] = None


class PersistentVolume(Object):
    spec: At[VolumeSpec, 2] = field(default_factory=VolumeSpec)


class TopologyLabel(Message):
    key: At[str, 1] = ""
    values: At[Strings, 2] = ()


class Topology(Message):
    match_label_expressions: At[tuple[TopologyLabel, ...], 1] = ()


class StorageClass(Object):
    provisioner: At[str, 2] = ""
    volume_binding_mode: At[str, 7] = ""
    allowed_topologies: At[tuple[Topology, ...], 8] = ()


class DriverLimit(Message):
    count: At[int | None, 1] = None


class Driver(Message):
    name: At[str, 1] = ""
    allocatable: At[DriverLimit | None, 4] = None


class CSINodeSpec(Message):
    drivers: At[tuple[Driver, ...], 1] = ()


class CSINode(Object):
    spec: At[CSINodeSpec, 2] = field(default_factory=CSINodeSpec)


class AttachmentSource(Message):
    persistent_volume_name: At[str, 1] = ""


class AttachmentSpec(Message):
    attacher: At[str, 1] = ""
    source: At[AttachmentSource, 2] = field(default_factory=AttachmentSource)
    node_name: At[str, 3] = ""


class VolumeAttachment(Object):
    spec: At[AttachmentSpec, 2] = field(default_factory=AttachmentSpec)
