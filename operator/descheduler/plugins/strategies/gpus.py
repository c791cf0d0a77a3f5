"""Keeps the nodes that have GPUs for the pods that need them."""

import re

import numpy as np

from descheduler.cluster.pods import Pod
from descheduler.plugins.context import Context
from descheduler.plugins.strategies.tenants import Tenants
from descheduler.scheduling.arrays import Ints, Mask

_ACCELERATOR = re.compile(r"gpu|/tpu|/neuron|/gaudi|/mig-")


def is_accelerator(resource: str) -> bool:
    return bool(_ACCELERATOR.search(resource))


def needless_gpu_nodes(context: Context, pod: Pod) -> Mask:
    """The nodes with GPUs, for a pod that uses none and is not on such a node already."""
    with_gpus, requests = context.once(_with_gpus, context), pod.shape.spec.demand.requests
    uses_one = any(amount and is_accelerator(resource) for resource, amount in requests.items())
    return with_gpus & (not uses_one and not with_gpus[context.home(pod)])


def _with_gpus(context: Context) -> Mask:
    nodes = context.sim.nodes
    mask: Mask = np.logical_or.reduce(
        [~nodes.every, *(nodes.allocatable(r) > 0 for r in _kinds(context))]
    )
    return mask


def _kinds(context: Context) -> list[str]:
    resources = set[str]().union(*(node.allocatable for node in context.sim.nodes.records))
    return sorted(filter(is_accelerator, resources))


class FreeGpuNodes:
    """The last node whose GPUs are all free is kept for a pod that needs them all."""

    def __init__(self, context: Context) -> None:
        self._context, self._resources = context, _kinds(context)

    def kept_from(self, pod: Pod | None, in_advance: bool = False) -> Mask:
        """The nodes that a pod is to stay off; with no pod, those that every pod is to stay off.

        A pod that takes no GPU is kept only off a node that has no other pods. `in_advance` picks
        one of several free nodes, for those who plan many moves at once.
        """
        kept, tenants = ~self._context.sim.nodes.every, Tenants.of(self._context).counts
        for resource in self._resources:
            free, takes_one = (
                self._free(resource),
                pod and pod.shape.spec.demand.requests.get(resource),
            )
            if len(free) == 1:
                kept[free] |= bool(takes_one) | (tenants[free] == 0)
            elif in_advance and takes_one:
                kept[free[-1:]] = True
        return kept

    def _free(self, resource: str) -> Ints:
        """The nodes that have several such GPUs and use none, the largest last."""
        sim = self._context.sim
        gpus = sim.nodes.allocatable(resource)
        free = (gpus > 1) & (sim.load(resource) == 0) & sim.nodes.ready & ~sim.nodes.cordoned
        return np.flatnonzero(free)[np.argsort(gpus[free], kind="stable")]
