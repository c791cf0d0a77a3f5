"""The scores of Trimaran's TargetLoadPacking and LoadVariationRiskBalancing plugins."""

from math import floor

import numpy as np

from descheduler.cluster.pods import Spec
from descheduler.scheduling.arrays import Floats
from descheduler.scheduling.profiles import LoadRisk, TargetLoad


def predicted_millicores(spec: Spec, scoring: TargetLoad) -> int:
    total = spec.cpu_overhead
    for container in spec.containers:
        if container.cpu_limit is not None:
            total += container.cpu_limit
        elif "cpu" in container.requests:
            total += floor(container.requests["cpu"] * scoring.multiplier + 0.5)
        else:
            total += scoring.default_millicores
    return total


def packing_scores(percent: Floats, target: int) -> Floats:
    """Rises to 100 at the target, drops to the target's own figure just past it, then falls."""
    rising = target + (100 - target) * percent / target
    falling = target * (100 - percent) / max(100 - target, 1)
    return np.floor(np.where(percent <= target, rising, np.maximum(falling, 0)) + 0.5)


def risk_request(spec: Spec, resource: str) -> int:
    apps = sum(container.requests.get(resource, 0) for container in spec.containers)
    inits = (container.requests.get(resource, 0) for container in spec.init_containers)
    return max(apps, *inits, 0) + (spec.cpu_overhead if resource == "cpu" else 0)


def variation(deviation: Floats, scoring: LoadRisk) -> Floats:
    """The margin to keep above a node's mean, as a fraction, like its deviation."""
    deviation = np.clip(deviation, 0, 1)
    power = 1 / scoring.sensitivity if scoring.sensitivity else np.inf
    return np.clip(scoring.margin * deviation**power, 0, 1)


def risk_scores(mean: Floats, deviation: Floats, scoring: LoadRisk) -> Floats:
    """For one resource, unrounded. The mean includes the incoming pod."""
    return 100 * (1 - (np.clip(mean, 0, 1) + variation(deviation, scoring)) / 2)
