"""The cluster's Kubernetes version, which decides how its scheduler is modelled."""

from contextlib import suppress

import msgspec

from descheduler.errors import UserError
from descheduler.kube.client import Api
from descheduler.scheduling.releases import Version, parse_version


class _Info(msgspec.Struct, rename="camel"):
    git_version: str = ""
    major: str = ""
    minor: str = ""  # managed clusters write "34+"


async def read_version(api: Api) -> Version | None:
    """None if the server does not tell. That only makes predictions less exact."""
    with suppress(UserError, ValueError):
        info = msgspec.convert(await api.request("GET", "/version", timeout=10), _Info)
        return parse_version(info.git_version) or parse_version(f"{info.major}.{info.minor}")
    return None
