"""Our model of kube-scheduler against the real one, on random clusters.

The real scheduler places every pod of a case, and its log gives the order, the feasible nodes and
each plugin's scores. The model then judges the same pods in the same order, and follows the real
placements, so that one disagreement does not cause others.
"""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks import sampling
from benchmarks.random_clusters import SCORINGS, WEIGHTS, Case, generate
from benchmarks.scheduler_log import FLAGS, Cycle, read_cycles
from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.pods import Pod
from descheduler.cluster.snapshot import Snapshot
from descheduler.sandbox.install import KUBERNETES, VERSIONS
from descheduler.sandbox.objects import Manifest
from descheduler.sandbox.sandbox import Sandbox
from descheduler.scheduling.profiles import Allocation, SchedulerProfile
from descheduler.scheduling.releases import parse_version
from descheduler.scheduling.sampling import sample_size
from descheduler.scheduling.scheduler import Scheduler
from descheduler.scheduling.simulation import Simulation

_PATIENCE = 200  # seconds


@dataclass
class Agreement:
    pods: int = 0
    placed: int = 0
    sampled: int = 0  # placed after the scheduler had looked at only some of the nodes
    winners: int = 0  # summed over the placed pods, since predicting every node would always win
    feasible: int = 0  # likewise
    # Of the sampled pods: the chance that we gave the best node, and whether it was picked.
    forecasts: list[tuple[float, bool]] = field(default_factory=list)
    wrong_nodes: list[str] = field(default_factory=list)
    wrong_scores: list[str] = field(default_factory=list)
    wrong_picks: list[str] = field(default_factory=list)
    # How many pods each filter kept off a node, and each score made prefer one node to another.
    exercised: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        return (
            f"{self.pods} pods, {self.placed} placed, {self.sampled} of those by sampling\n"
            f"  feasible nodes agree: {self.pods - len(self.wrong_nodes)} of {self.pods}\n"
            f"  every score agrees:   {self.placed - len(self.wrong_scores)} of {self.placed}\n"
            f"  pick among winners:   {self.placed - len(self.wrong_picks)} of {self.placed}, "
            f"with a mean of {self.winners / self.placed:.2f} winners "
            f"among {self.feasible / self.placed:.1f} feasible nodes"
        ) + self._calibration()

    def _calibration(self) -> str:
        if not self.forecasts:
            return ""
        chances, picked = np.array(self.forecasts).T
        bands = np.minimum(chances * 4, 3).astype(int)
        return "".join(
            f"\n  best node given {25 * band} to {25 * band + 25}%: {len(chances[bands == band])} "
            f"pods, {chances[bands == band].mean():.0%} forecast, "
            f"{picked[bands == band].mean():.0%} picked"
            for band in np.unique(bands)
        )


def compare(cases: Iterable[Case], version: str = KUBERNETES) -> Agreement:
    agreement = Agreement()
    with Sandbox(controllers=False, version=version) as sandbox:
        for case in cases:
            snapshot = replace(_load(sandbox, case), version=parse_version(version))
            replay(snapshot, _schedule(sandbox, len(case.probes)), agreement)
            sandbox.reset()
    return agreement


def _load(sandbox: Sandbox, case: Case) -> Snapshot:
    """Reads the case back, since the API server fills in defaults and merges selectors."""
    sandbox.load(case.cluster + case.probes)
    for meta in (pod["metadata"] for pod in case.terminating):
        sandbox.delete("Pod", meta["name"], meta["namespace"])  # no kubelet will finish this
    kinds = {manifest["kind"] for manifest in case.cluster} - {"RuntimeClass"}
    return snapshot_of((item for kind in kinds for item in sandbox.items(kind)), time.time())


def _schedule(sandbox: Sandbox, pods: int) -> list[Cycle]:
    # Started last, so that its caches hold the whole case before its first decision.
    scheduler = sandbox.start_scheduler({"profiles": list(map(_configuration, SCORINGS))}, *FLAGS)
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        time.sleep(pods / 300)  # reading the log competes with the scheduler that writes it
        cycles = read_cycles(scheduler.log())
        if len({cycle.pod for cycle in cycles}) == pods:
            return cycles
    raise TimeoutError(f"kube-scheduler did not try every pod:\n{scheduler.log()[-2000:]}")


def _configuration(name: str) -> Manifest:
    weights = WEIGHTS.get(name, {}).items()
    score = {
        "enabled": [{"name": plugin, "weight": weight} for plugin, weight in weights if weight],
        "disabled": [{"name": plugin} for plugin, weight in weights if not weight],
    }
    fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": SCORINGS[name]}}
    return {"schedulerName": name, "plugins": {"score": score}, "pluginConfig": [fit]}


def _profile(name: str) -> SchedulerProfile:
    scoring = SCORINGS[name]
    resources = tuple((r["name"], r["weight"]) for r in scoring.get("resources", ()))
    points = scoring.get("requestedToCapacityRatio", {}).get("shape", ())
    shape = tuple((point["utilization"], point["score"]) for point in points)
    allocation = Allocation(scoring["type"], resources or Allocation().resources, shape)
    return SchedulerProfile(allocation, weights=tuple(WEIGHTS.get(name, {}).items()))


def replay(snapshot: Snapshot, cycles: list[Cycle], agreement: Agreement) -> None:
    model = Scheduler(sim := Simulation(snapshot))
    pods, tried = {pod.name: pod for pod in snapshot.pods.values()}, set()
    for cycle in cycles:
        pod = pods[cycle.pod]
        if pod not in tried:  # the scheduler retries a pod that fitted nowhere
            tried.add(pod)
            _judge(model, pod, cycle, agreement)
        if cycle.node:
            sim.place(sim.pods.slot[pod], sim.nodes.index[cycle.node], pod.shape.spec.demand)


def _judge(model: Scheduler, pod: Pod, cycle: Cycle, agreement: Agreement) -> None:
    table, spec = model.sim.nodes, pod.shape.spec
    fit = model.filters.fit(pod, spec.demand)
    feasible = fit.feasible()
    ours, theirs = {table.names[i] for i in np.flatnonzero(feasible)}, cycle.feasible
    agreement.pods += 1
    agreement.exercised.update({failure for _, failure in fit.failures()})
    sample = sample_size(len(table), 0)
    if not theirs <= ours or len(theirs) != min(len(ours), sample):
        agreement.wrong_nodes.append(
            f"{pod}: only we allow {sorted(ours - theirs)[:5]}, only the scheduler allows "
            f"{sorted(theirs - ours)[:5]}; we say {dict(fit.failures())}; it says {cycle.refusal}"
        )
    if not ours or not theirs:
        return
    profile = _profile(spec.scheduler)
    choice = model.choose(pod, spec.demand, feasible, profile)
    agreement.placed += 1
    agreement.sampled += len(ours) > sample
    agreement.winners += int(choice.winners.sum())
    agreement.feasible += len(ours)
    if choice.chance:
        picked = cycle.node == table.names[choice.best]
        agreement.forecasts.append((choice.chance(table.mask([choice.best])), picked))
    if not choice.winners[table.index[cycle.node]]:
        agreement.wrong_picks.append(f"{pod}: went to {cycle.node}, not {table.names[choice.best]}")
    if cycle.scores:
        nodes = np.array([table.index[name] for name in cycle.scores])
        _judge_scores(model.scores(pod, spec.demand, nodes, profile), cycle, agreement)


def _judge_scores(ours: dict, cycle: Cycle, agreement: Agreement) -> None:
    wrong = []
    for plugin in sorted({*ours, *next(iter(cycle.scores.values()))}):
        theirs = np.array([scores.get(plugin, 0) for scores in cycle.scores.values()])
        agreement.exercised[plugin] += bool(np.ptp(theirs))
        # The same offset on every node changes no choice.
        if np.ptp(theirs - ours.get(plugin, 0)):
            wrong.append(f"{plugin} gives {theirs}, we give {ours.get(plugin)}")
    if wrong:
        agreement.wrong_scores.append(f"{cycle.pod}: {'; '.join(wrong)}")


def main(seed: int = 1000) -> None:
    for version in VERSIONS:
        resizes = parse_version(version) >= (1, 33)
        cases = [generate(seed + nodes, nodes, 250, resizes) for nodes in (12, 39, 66, 93)]
        _report(f"{version}, 12 to 93 nodes", compare(cases, version))
    _report(f"{KUBERNETES}, 500 nodes", compare([generate(seed, 500, 1000)]))
    sampling.main(seed)


def _report(title: str, agreement: Agreement) -> None:
    print(f"{title}: {agreement}", flush=True)
    for line in (agreement.wrong_nodes + agreement.wrong_scores + agreement.wrong_picks)[:10]:
        print(f"  {line}")


if __name__ == "__main__":
    main()
