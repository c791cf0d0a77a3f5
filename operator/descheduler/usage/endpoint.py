"""Requests to a server that a policy names, which is trusted with nothing but its own token."""

import base64
import contextlib
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from descheduler.errors import UserError
from descheduler.kube.client import Api
from descheduler.policy import metrics
from descheduler.text import shorten
from descheduler.usage.access import Access

T = TypeVar("T")

TIMEOUT = 20
MAX_BYTES = 32 << 20  # after decompression; 5,000 nodes come to about 5 MiB
TOKEN_KEY = "prometheusAuthToken"


class _Complaint(msgspec.Struct):
    error: str


@dataclass(frozen=True)
class Endpoint:
    server: metrics.Endpoint
    api: Api
    access: Access

    async def get(self, path: str, params: Mapping[str, str], model: type[T]) -> T:
        url, token = self.server.url, await self._token()
        try:
            status, body = await self._fetch(url.rstrip("/") + path, params, token)
        except TimeoutError:
            raise UserError(f"{url} did not answer within {TIMEOUT}s") from None
        except aiohttp.ClientConnectorError as error:
            raise UserError(f"cannot connect to {url}: {error}") from None
        except (aiohttp.ClientError, ValueError) as error:
            # Its text can quote what the server sent, and so an echo of the token.
            raise UserError(f"the request to {url} failed: {type(error).__name__}") from None
        if status != 200:
            raise UserError(f"{url} answered {status}{_explain(status, body, token)}")
        try:
            return msgspec.json.decode(body, type=model)
        except (ValueError, RecursionError):
            raise UserError(f"{url} does not answer {path} in the expected form") from None

    async def _fetch(self, url: str, params: Mapping[str, str], token: str) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = bytearray()
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT)) as session,
            session.get(
                url, params=params, headers=headers, allow_redirects=False, ssl=self._trust()
            ) as response,
        ):
            async for chunk in response.content.iter_chunked(1 << 16):
                body += chunk
                if len(body) > MAX_BYTES:
                    raise UserError(f"{self.server.url} sent more than {MAX_BYTES >> 20} MiB")
            return response.status, bytes(body)

    def _trust(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cadata=self.server.ca_bundle or None)
        except (ssl.SSLError, TypeError):
            raise UserError(f"the caBundle for {self.server.url} is not PEM certificates") from None
        cluster_ca = self.access.service_account / "ca.crt"
        if not self.server.ca_bundle and cluster_ca.exists():
            context.load_verify_locations(cluster_ca)
        return context

    async def _token(self) -> str:
        """Read for every request, so that rotation needs no restart."""
        if self.server.auth_token:
            secret = self.server.auth_token.secret_reference
            raw = await self._secret(secret.namespace, secret.name)
        elif self.access.trusts(self.server.url):
            try:
                raw = (self.access.service_account / "token").read_bytes()
            except OSError as error:
                raise UserError(f"cannot read the service account's token: {error}") from None
        else:
            return ""
        if not re.fullmatch(rb"[!-~]+", raw.strip()):
            raise UserError(f"the token for {self.server.url} is not one word of ASCII")
        return raw.strip().decode()

    async def _secret(self, namespace: str, name: str) -> bytes:
        if namespace not in self.access.secret_namespaces:
            raise UserError(
                f"a policy may not name Secret {namespace}/{name}; move it to the descheduler's "
                f"namespace, or start the descheduler with --secret-namespace {namespace}"
            )
        path = f"/api/v1/namespaces/{namespace}/secrets/{quote(name, safe='')}"
        data = (await self.api.request("GET", path)).get("data") or {}
        if TOKEN_KEY not in data:
            raise UserError(f"Secret {namespace}/{name} has no key {TOKEN_KEY}")
        return base64.b64decode(data[TOKEN_KEY])


def _explain(status: int, body: bytes, token: str) -> str:
    if 300 <= status < 400:
        return ", a redirect, which is never followed; give the final URL"
    if status in (401, 403):
        if token:
            return ": it rejects the token"
        return ": it wants a token; set authToken, or list the URL with --token-url"
    if status in (400, 422):  # Prometheus says what is wrong with a query
        with contextlib.suppress(ValueError, RecursionError):
            said = msgspec.json.decode(body, type=_Complaint).error
            return ": " + shorten(said.replace(token, "[token]") if token else said, 300)
    return ""
