"""What a policy and a strategy ask of a landing."""

from dataclasses import dataclass

from descheduler.plugins.proposal import Goal
from descheduler.scheduling.arrays import Mask
from descheduler.scheduling.profiles import EVERY_CHECK, Check, Scoring


@dataclass(frozen=True)
class Terms:
    goal: Goal | None  # None for a restart
    destinations: Mask
    checks: frozenset[Check] = EVERY_CHECK
    elsewhere: bool = False  # even a restart must fit another node
    presumed: Scoring | None = None
