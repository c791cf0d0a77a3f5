"""What a preview shows. Scripts read it as JSON or YAML, so keys are only ever added."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType, convert, to_builtins

T = TypeVar("T")

Tone = Literal["neutral", "good", "warning", "bad"]
Change = Literal["", "Emptied", "Lighter", "Heavier"]


class View(Struct, rename="camel"):
    pass


class BeforeAfter(View, Generic[T]):
    before: T
    after: T


class PodView(View):
    namespace: str
    pod: str
    node: str

    @property
    def name(self) -> str:
        return f"{self.namespace}/{self.pod}"


class EvictionView(PodView):
    workload: str
    profile: str
    strategy: str
    intent: str
    why: str
    landing: str
    gain: str
    group: int | None
    replace_first: bool
    downtime: bool
    directed: bool
    certainty: float
    presumed: str
    marks: list[str]  # the fields above that a reader must not miss, in words
    wave: int | UnsetType = UNSET  # not in an explanation
    run: int | UnsetType = UNSET  # only in a simulation


class ObjectionView(View):
    reason: str
    detail: str
    remedy: str


class RefusalView(PodView):
    profile: str
    strategy: str
    why: str
    reason: str
    detail: str
    remedy: str


class PendingView(PodView):
    why: str


class StepView(View):
    profile: str
    strategy: str
    evictions: int
    refusals: int
    idle: str
    notices: list[str]
    error: str
    goal: Literal["", "Reached", "Missed"]
    shortfall: str
    unmet: int


class NodeView(View):
    name: str
    zone: str
    before: dict[str, float]
    after: dict[str, float]
    rounded: BeforeAfter[dict[str, int]]  # from the exact figures, so nothing is rounded twice
    change: Change
    short_name: str


class LoadRange(View):
    """Whole percentages of one resource, over the nodes that have it."""

    resource: str
    lowest: BeforeAfter[int]
    median: BeforeAfter[int]
    highest: BeforeAfter[int]


class EmptiedView(View):
    node: str
    hourly_saving: float


class Highlight(View):
    """A sentence that belongs at the top."""

    topic: str
    tone: Tone
    text: str


class Totals(View):
    evictions: int
    staying: int  # pods, however many strategies selected each
    downtime: int
    directed: int
    emptied: int
    lighter: int
    heavier: int
    hourly_saving: float


class Document(View):
    api_version: str
    kind: str
    time: str
    summary: str
    notices: list[str]


class PlanView(Document):
    policy: str
    namespace: str  # "" unless the view is narrowed to one
    headline: str
    tone: Tone
    highlights: list[Highlight]
    totals: Totals
    evictions: list[EvictionView]
    refusals: list[RefusalView]
    emptied: list[EmptiedView]
    reservations: list[PodView]
    steps: list[StepView]
    node_domain: str  # the end of every node's name, which people need not read again and again
    ranges: list[LoadRange]
    nodes: list[NodeView]


class LoopView(View):
    runs: int
    strategies: list[str]
    workloads: list[str]


class SimulationView(PlanView):
    changes: list[str]
    ending: str
    runs: int
    loop: LoopView | None
    pending: list[PendingView]


class FindingView(View):
    profile: str
    strategy: str
    verdict: str
    why: str
    landing: str
    reason: str
    detail: str
    remedy: str
    eviction: EvictionView | None


class ProtectionView(ObjectionView):
    profile: str


class PolicyAnswer(View):
    name: str
    evicted: bool
    fit: str
    to_fit: list[str]  # for a Pending pod: what would make it fit
    budget: ObjectionView | None
    protections: list[ProtectionView]
    steps: list[FindingView]


class ReplicaView(PodView):
    evicted: bool
    outlook: str


class ExplanationView(Document):
    namespace: str
    pod: str
    node: str
    phase: str
    workload: str
    highlights: list[Highlight]
    policies: list[PolicyAnswer]
    replicas: list[ReplicaView]  # every pod of the workload, if a workload was named


API_VERSION = "descheduler.io/v1beta1"

V = TypeVar("V", bound=View)


def reworded(view: V, reword: Callable[[str], str]) -> V:
    """A copy in which every string has been through `reword`."""

    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: visit(held) for key, held in value.items()}
        if isinstance(value, list):
            return [visit(item) for item in value]
        return reword(value) if isinstance(value, str) else value

    return convert(visit(to_builtins(view)), type(view))


def timestamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
