"""kube-scheduler's choice of node: the default profile's scores, on top of its filters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from descheduler.cluster.objects import STEERING_TAINT
from descheduler.cluster.pods import Demand, Pod, Spec
from descheduler.cluster.selectors import tolerated
from descheduler.cluster.usage import UsageQuery
from descheduler.scheduling import trimaran
from descheduler.scheduling.allocation import balance_scores, fit_scores
from descheduler.scheduling.arrays import Floats, Ints, Mask, memo
from descheduler.scheduling.filters import Filters
from descheduler.scheduling.measured import MeasuredLoad
from descheduler.scheduling.profiles import Allocation, LoadRisk, SchedulerProfile, TargetLoad
from descheduler.scheduling.releases import Release, release_of
from descheduler.scheduling.sampling import Sampling, sample_size
from descheduler.scheduling.simulation import Simulation, Tally

_MIB = 2**20
_SMALLEST_IMAGES, _LARGEST_IMAGE = 23 * _MIB, 1000 * _MIB
_UNMEASURED_SECONDS = 60  # Trimaran adds its own guess for pods this new


@dataclass(frozen=True)
class Choice:
    best: int
    winners: Mask  # every node that may plausibly be picked
    # Only where it will not score every feasible node: the chance that it picks one of some nodes.
    chance: Callable[[Mask], float] | None = None

    def likelihood(self, nodes: Mask) -> float:
        """The chance that it picks one of these nodes, whether or not it samples."""
        if self.chance:
            return self.chance(nodes)
        return int(np.count_nonzero(self.winners & nodes)) / int(np.count_nonzero(self.winners))

    def sampling_risk(self, wrong: Mask) -> float | None:
        """The chance of one of these winners. None unless sampling alone is to blame for them."""
        return self.chance(wrong) if self.chance and not wrong[self.best] else None


class Scheduler:
    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self.filters = Filters(sim)
        self._began = sim.snapshot.time  # the re-check advances the snapshot, but no order changes

    def choose(self, pod: Pod, demand: Demand, feasible: Mask, profile: SchedulerProfile) -> Choice:
        """Where a new pod like this one goes. At least one node must be feasible."""
        table, nodes = self.sim.nodes, np.flatnonzero(feasible)
        if len(nodes) == 1:
            return Choice(int(nodes[0]), feasible)
        sample = sample_size(len(table), profile.percentage_of_nodes_to_score)
        totals = np.full(len(table), -1, np.int64)
        totals[nodes] = sum(self.scores(pod, demand, nodes, profile).values())
        best = int(totals.argmax())
        if len(nodes) <= sample:
            return Choice(best, totals == totals[best])
        orders = table.scan_orders(self._release(profile).shuffles_nodes, self._began)
        sampling = Sampling(totals, feasible, orders, sample)
        return Choice(best, totals >= sampling.lowest_winning_score(), sampling.chance)

    def scores(
        self, pod: Pod, demand: Demand, nodes: Ints, profile: SchedulerProfile
    ) -> dict[str, Ints | int]:
        """Each plugin's weighted scores. A plain number stands for the same score on every node."""
        sim, shape, spec = self.sim, pod.shape, pod.shape.spec
        release = self._release(profile)
        sample = sample_size(len(sim.nodes), profile.percentage_of_nodes_to_score)
        scores = {
            "TaintToleration": 100 - _scaled(self._soft_taints(spec)[nodes]),
            "NodeAffinity": _scaled(sim.nodes.preference(spec.preferred_nodes)[nodes]),
            "PodTopologySpread": self.filters.spreading.scores(shape, nodes, sample),
            "InterPodAffinity": self.filters.affinities.scores(shape, nodes),
            "ImageLocality": self._image_scores(spec, nodes),
        }
        match profile.scoring:
            case Allocation() as allocation:
                scores["NodeResourcesFit"] = fit_scores(sim, release, allocation, demand, nodes)
                balance = balance_scores(sim, release, demand, nodes)
                scores["NodeResourcesBalancedAllocation"] = balance
            case TargetLoad() as packing:
                scores["TargetLoadPacking"] = self._packing_scores(spec, packing)[nodes]
            case LoadRisk() as risk:
                scores["LoadVariationRiskBalancing"] = self._risk_scores(spec, risk)[nodes]
        for plugin, weight in {**release.weights, **dict(profile.weights)}.items():
            if plugin in scores:
                scores[plugin] = weight * scores[plugin]
        return scores

    def _release(self, profile: SchedulerProfile) -> Release:
        return release_of(profile.version) if profile.version else self.sim.release

    def _soft_taints(self, spec: Spec) -> Ints:
        count = self.sim.nodes.untolerated(spec.tolerations, ("PreferNoSchedule",))
        if self.sim.steered is None or tolerated(STEERING_TAINT, spec.tolerations):
            return count
        return count + self.sim.steered

    def _image_scores(self, spec: Spec, nodes: Ints) -> Ints | int:
        table, containers = self.sim.nodes, spec.containers + spec.init_containers
        if not table.images or not containers:
            return 0
        present = sum(self._image_weights(container.image) for container in containers)
        most = _LARGEST_IMAGE * len(containers)
        above = np.clip(np.asarray(present)[nodes], _SMALLEST_IMAGES, most) - _SMALLEST_IMAGES
        scores: Ints = 100 * above // (most - _SMALLEST_IMAGES)
        return scores

    @memo
    def _image_weights(self, image: str) -> Ints:
        table = self.sim.nodes
        tagged = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
        size, holders = table.images.get(tagged, (0, []))
        return table.mask(holders) * np.int64(size * (len(holders) / len(table)))

    @memo
    def measured(self, query: UsageQuery, resource: str) -> MeasuredLoad:
        return MeasuredLoad(self.sim, query, resource)

    def packing_percent(self, spec: Spec, scoring: TargetLoad) -> Floats:
        """The cpu load that Trimaran expects of each node if it took this pod."""
        load, capacity = self.measured(scoring.usage, "cpu"), self.sim.nodes.cpu_capacity
        guessed = self._guesses(scoring).totals[:-1] + trimaran.predicted_millicores(spec, scoring)
        percent: Floats = 100 * (load.first_mean + guessed) / np.maximum(capacity, 1)
        return percent * (capacity > 0)

    def _packing_scores(self, spec: Spec, scoring: TargetLoad) -> Ints:
        scores = trimaran.packing_scores(self.packing_percent(spec, scoring), scoring.target)
        return (scores * self.measured(scoring.usage, "cpu").known).astype(np.int64)

    @memo
    def _guesses(self, scoring: TargetLoad) -> Tally:
        pods, since = self.sim.pods, self.sim.snapshot.time - _UNMEASURED_SECONDS
        by_shape = [trimaran.predicted_millicores(shape.spec, scoring) for shape in pods.shapes]
        guesses = np.array(by_shape, np.int64)[pods.shape_of]
        recent = pods.column(pod.created > since for pod in pods.records)
        return self.sim.tally(guesses * recent, lambda slot, _: int(guesses[slot]), live=True)

    def _risk_scores(self, spec: Spec, scoring: LoadRisk) -> Ints:
        lowest = np.full(len(self.sim.nodes), np.inf)
        for resource in ("cpu", "memory"):
            load = self.measured(scoring.usage, resource)
            size = np.maximum(load.capacity, 1)
            mean = (load.mean + trimaran.risk_request(spec, resource)) / size
            scores = trimaran.risk_scores(mean, load.deviation / size, scoring)
            lowest = np.where(load.known, np.minimum(lowest, scores * (load.capacity > 0)), lowest)
        return np.floor(np.where(np.isinf(lowest), 0, lowest) + 0.5).astype(np.int64)


def _scaled(raw: Ints) -> Ints | int:
    top = int(raw.max())
    return 100 * raw // top if top else 0
