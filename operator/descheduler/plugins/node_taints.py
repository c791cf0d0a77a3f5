"""Moves pods off nodes that were tainted after they arrived."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from descheduler.plugins.args import KEY_PATTERN, VALUE_PATTERN, ScopedArgs, matching
from descheduler.plugins.contract import Strategy

TaintName = Annotated[
    str,
    matching(
        f"{KEY_PATTERN}(?:={VALUE_PATTERN})?",
        "a taint's key or key=value",
        "leave out any effect; there are no wildcards",
    ),
]


class NodeTaintsArgs(ScopedArgs):
    include_prefer_no_schedule: bool = Field(
        False, description="Heed PreferNoSchedule taints as well as NoSchedule ones."
    )
    excluded_taints: list[TaintName] = Field([], description="Taints to ignore: key or key=value.")
    included_taints: list[TaintName] = Field(
        [], description="Heed only these taints: key or key=value."
    )

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        self._exclusive("excluded_taints", "included_taints")
        return self


class RemovePodsViolatingNodeTaints(Strategy[NodeTaintsArgs]):
    """Moves pods off nodes whose taints they do not tolerate."""

    Args = NodeTaintsArgs
    phase = "deschedule"
