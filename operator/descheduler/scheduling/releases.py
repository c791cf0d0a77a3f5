"""What differs between the releases of kube-scheduler, in its default profile."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

Version = tuple[int, int]  # major and minor


@dataclass(frozen=True)
class Release:
    weights: Mapping[str, int] = field(default_factory=dict)  # by score plugin; 1 unless listed
    sums_sidecars: bool = False  # in the load by which it scores a node
    counts_attachments: bool = False  # VolumeAttachments, towards a node's attach limit
    skips_balance_without_requests: bool = False
    checks_sidecar_ports: bool = False
    selects_unlabelled_namespace: bool = False  # see Affinities._incoming_namespaces
    shuffles_nodes: bool = False  # those that exist when the scheduler starts
    scores_balance_change: bool = False  # and not the balance that results


_WEIGHTS = {"TaintToleration": 3, "NodeAffinity": 2, "PodTopologySpread": 2, "InterPodAffinity": 2}
# What each release changes in the one before it.
_CHANGES: Mapping[Version, Mapping[str, Any]] = {
    (1, 30): {"weights": _WEIGHTS},
    (1, 31): {},
    (1, 32): {"sums_sidecars": True, "counts_attachments": True},
    (1, 33): {"skips_balance_without_requests": True},
    (1, 34): {"checks_sidecar_ports": True, "selects_unlabelled_namespace": True},
    (1, 35): {"shuffles_nodes": True},
    (1, 36): {"scores_balance_change": True},
    (1, 37): {},
}
OLDEST, NEWEST = min(_CHANGES), max(_CHANGES)
ASSUMED = (1, 34)  # where a snapshot does not record its version


@cache
def release_of(version: Version | None) -> Release:
    """A version outside the table is taken to be like the nearest one in it."""
    fields: dict[str, Any] = {}
    for since, changes in _CHANGES.items():
        if since <= max(version or ASSUMED, OLDEST):
            fields |= changes
    return Release(**fields)


def parse_version(text: str) -> Version | None:
    """From text such as 1.34 or v1.34.3-eks-473151a."""
    found = re.match(r"v?([1-9])\.([0-9]{1,3})(?![0-9])", text)
    return (int(found[1]), int(found[2])) if found else None


def version_text(version: Version) -> str:
    return f"{version[0]}.{version[1]}"
