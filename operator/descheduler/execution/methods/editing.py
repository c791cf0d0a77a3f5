"""Changes to other people's objects, which must never overwrite what somebody else just wrote."""

from collections.abc import Callable
from typing import Any

from descheduler.errors import UserError
from descheduler.kube.client import Api, ApiError

Manifest = dict[str, Any]

ATTEMPTS = 8
TIMEOUT = 10


class Editor:
    def __init__(self, api: Api, leading: Callable[[], bool]) -> None:
        self._api, self._leading = api, leading

    async def edit(self, path: str, change: Callable[[Manifest], Manifest | None]) -> bool:
        """Compare and swap. `change` gives a merge patch, or None. Says whether it wrote."""
        for _ in range(ATTEMPTS):
            try:
                current = await self._api.request("GET", path, timeout=TIMEOUT)
                if (patch := change(current)) is None:
                    return False
                if not self._leading():
                    raise UserError("this process no longer holds the Lease")
                version = current["metadata"]["resourceVersion"]
                patch.setdefault("metadata", {})["resourceVersion"] = version
                await self._api.request("PATCH", path, patch, timeout=TIMEOUT, retry=False)
                return True
            except ApiError as error:
                if error.status == 404:
                    return False
                if error.status != 409:
                    raise
        raise UserError(f"{path} kept changing while it was being edited")
