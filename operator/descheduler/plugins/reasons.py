"""Why a selected pod stays."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    OUT_OF_SCOPE = "OutOfScope"
    PROTECTED = "Protected"
    NOT_REPLACEABLE = "NotReplaceable"
    NO_ROOM = "NoNodeFits"
    WOULD_RETURN = "WouldReturn"
    NO_GAIN = "NoGain"
    WOULD_BE_UNDONE = "WouldBeUndone"
    CANNOT_JUDGE = "CannotJudge"
    GROUP_INCOMPLETE = "GroupIncomplete"
    CANNOT_OVERLAP = "CannotOverlap"
    BUDGET = "DisruptionBudget"
    WORKLOAD_DISRUPTED = "WorkloadDisrupted"
    BACKED_OFF = "BackedOff"
    HELD = "Held"
    TOTAL_LIMIT = "TotalLimit"
    NODE_LIMIT = "NodeLimit"
    NAMESPACE_LIMIT = "NamespaceLimit"
    TOO_NEW = "CreatedDuringRun"
    PLUGIN_FAILED = "PluginFailed"
    EVICTION_FAILED = "EvictionFailed"


@dataclass(frozen=True, slots=True)
class Objection:
    reason: Reason
    detail: str  # what stands in the way, in the user's terms
    remedy: str = ""  # the setting that would change the answer
