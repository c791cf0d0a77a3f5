"""Requests to a server that a policy names, which is trusted with only its own credentials."""

import contextlib
from collections.abc import Mapping
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from descheduler.errors import UserError
from descheduler.kube.client import Api
from descheduler.policy import metrics
from descheduler.text import shorten
from descheduler.usage.access import Access
from descheduler.usage.login import Authorization, Login

T = TypeVar("T")
Params = Mapping[str, str]

TIMEOUT = 20
MAX_BYTES = 32 << 20  # after decompression; 5,000 nodes come to about 5 MiB


class _Complaint(msgspec.Struct):
    error: str


class Endpoint:
    def __init__(self, server: metrics.Endpoint, api: Api, access: Access) -> None:
        self._server, self._login = server, Login(server, api, access)
        self._name = server.url.partition("?")[0]  # a query string may hold a key

    async def get(
        self, path: str, params: Params, model: type[T], hints: Params | None = None
    ) -> T:
        """`hints` are parameters that are left out for a server that objects to them."""
        authorization = await self._login.authorization()
        status, body = await self._fetch(path, {**(hints or {}), **params}, authorization)
        if status == 400 and any(name.encode() in body for name in hints or ()):
            status, body = await self._fetch(path, params, authorization)
        if status != 200:
            raise UserError(
                f"{self._name} answered {status}{_explain(status, body, authorization)}"
            )
        try:
            return msgspec.json.decode(body, type=model)
        except (ValueError, RecursionError):
            raise UserError(f"{self._name} does not answer {path} in the expected form") from None

    async def _fetch(
        self, path: str, params: Params, authorization: Authorization
    ) -> tuple[int, bytes]:
        given = {"Authorization": authorization.header, "X-Scope-OrgID": self._server.tenant}
        headers = {name: value for name, value in given.items() if value}
        context = await self._login.tls_context()
        try:
            base = URL(self._server.url)
            url = base.with_path(base.raw_path.rstrip("/") + path, encoded=True, keep_query=True)
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT)) as session,
                session.get(
                    url.update_query(params), headers=headers, allow_redirects=False, ssl=context
                ) as response,
            ):
                return response.status, await self._body(response)
        except TimeoutError:
            raise UserError(f"{self._name} did not answer within {TIMEOUT}s") from None
        except aiohttp.ClientConnectorError as error:
            raise UserError(f"cannot connect to {self._name}: {error}") from None
        except (aiohttp.ClientError, ValueError) as error:
            # Its text can quote what the server sent, and so an echo of the credentials.
            cause = type(error).__name__
            if self._name.startswith("https") and isinstance(error, aiohttp.ClientConnectionError):
                cause += "; a server that wants another clientCertificate hangs up like this"
            raise UserError(f"the request to {self._name} failed: {cause}") from None

    async def _body(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        async for chunk in response.content.iter_chunked(1 << 16):
            body += chunk
            if len(body) > MAX_BYTES:
                raise UserError(f"{self._name} sent more than {MAX_BYTES >> 20} MiB")
        return bytes(body)


def _explain(status: int, body: bytes, authorization: Authorization) -> str:
    if 300 <= status < 400:
        return ", a redirect, which is never followed; give the final URL"
    if status in (401, 403):
        if b"no org id" in body:  # Mimir's and Cortex's words
            return ": it wants a tenant; set tenant"
        if authorization.header:
            return ": it rejects the credentials"
        return (
            ": it wants credentials; set authToken or basicAuth, or list the URL with --token-url"
        )
    if status in (400, 422):  # Prometheus says what is wrong with a query
        with contextlib.suppress(ValueError, RecursionError):
            said = msgspec.json.decode(body, type=_Complaint).error
            return ": " + shorten(authorization.redact(said), 300)
    return ""
