"""Reads DeschedulerRuns and DeschedulerReports, for the operator and for the command line."""

import logging
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from pydantic import ValidationError

from descheduler.kube.client import Api
from descheduler.policy.status import Stored

log = logging.getLogger(__name__)

_PAGE = 100

S = TypeVar("S", bound=Stored)


async def each(api: Api, path: str, model: type[S]) -> AsyncIterator[S]:
    """Every object at `path`. One that was edited into something unreadable is passed over."""
    params: dict[str, Any] = {"limit": _PAGE}
    while True:
        page = await api.request("GET", path, params=params)
        for item in page["items"]:
            try:
                yield model.model_validate(item)
            except ValidationError as error:
                field = ".".join(map(str, error.errors()[0]["loc"]))
                log.warning(
                    "Passing over %s: its %s is unreadable", item["metadata"]["name"], field
                )
        if not (token := page["metadata"].get("continue")):
            return
        params = {"limit": _PAGE, "continue": token}
