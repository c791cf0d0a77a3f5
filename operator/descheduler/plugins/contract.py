"""What a plugin is. Built-in and out-of-tree plugins have the same contract."""

from typing import ClassVar, Generic, Literal, TypeVar

from descheduler.cluster.usage import UsageQuery
from descheduler.plugins.args import Model

A = TypeVar("A", bound=Model)


class Plugin(Generic[A]):
    """Its name in a policy is that of its entry point, which must be the class's name too."""

    Args: ClassVar[type[Model]] = Model

    def __init__(self, args: A) -> None:
        self.args = args

    @property
    def name(self) -> str:
        return type(self).__name__

    def notices(self) -> list[str]:
        """What `validate` and the status should say about arguments that are valid."""
        return []


class Strategy(Plugin[A]):
    phase: ClassVar[Literal["deschedule", "balance"]] = "deschedule"

    @property
    def usage_query(self) -> UsageQuery | None:
        return None


class Evictor(Plugin[A]):
    pass
