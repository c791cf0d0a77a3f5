"""What a policy and a strategy ask of a landing."""

from dataclasses import dataclass

from descheduler.plugins.goals import Goal
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import EVERY_CHECK, Check, Scoring


@dataclass(frozen=True)
class Terms:
    goal: Goal | None  # None for a restart
    destinations: Mask  # ready, and allowed by the evictor
    checks: frozenset[Check] = EVERY_CHECK
    checks_setting: str = "nodeFit"  # where a policy turns those off
    elsewhere: bool = False  # even a restart must fit another node
    presumed: Scoring | None = None
    to: int | None = None  # the node that the strategy names
