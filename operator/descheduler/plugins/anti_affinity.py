"""Restores required pod anti-affinity."""

from descheduler.plugins.args import ScopedArgs
from descheduler.plugins.contract import Strategy


class RemovePodsViolatingInterPodAntiAffinity(Strategy[ScopedArgs]):
    """Moves pods that run beside a pod which required anti-affinity forbids."""

    Args = ScopedArgs
    phase = "deschedule"
