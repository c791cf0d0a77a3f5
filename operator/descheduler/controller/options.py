"""How the process was started."""

from dataclasses import dataclass, field
from pathlib import Path

from descheduler.controller.tracing import Collector
from descheduler.execution.request import Installation
from descheduler.kube.lease import Election

WEEK = 7 * 86400


@dataclass(frozen=True)
class Tls:
    files: tuple[Path, Path] | None = None  # certificate and key; self-signed if None
    only_1_3: bool = False


@dataclass(frozen=True)
class Listener:
    address: str
    port: int  # 0 serves nothing
    required: bool  # whether the port was asked for, so that failing to get it is an error
    tls: Tls | None = None
    metrics: bool = True


@dataclass(frozen=True)
class Options:
    kubeconfig: Path | None = None
    context: str | None = None
    election: Election | None = None
    collector: Collector | None = None
    installation: Installation = field(default_factory=Installation)
    history_retention: float = WEEK
