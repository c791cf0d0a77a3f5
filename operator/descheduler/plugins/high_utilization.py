"""Packs pods onto fewer nodes."""

from typing import Literal

from pydantic import Field

from descheduler.plugins.contract import Strategy
from descheduler.plugins.load_args import UtilizationArgs


class HighNodeUtilizationArgs(UtilizationArgs):
    eviction_modes: list[Literal["OnlyThresholdingResources"]] = Field(
        [], description="With this mode, only pods that request a listed resource are evicted."
    )


class HighNodeUtilization(Strategy[HighNodeUtilizationArgs]):
    """Empties under-used nodes, so that an autoscaler can remove them."""

    Args = HighNodeUtilizationArgs
    phase = "balance"
