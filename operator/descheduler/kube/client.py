"""Requests to the API server, each with a time limit, and failures as one-line errors."""

import asyncio
import os
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from google.protobuf.message import DecodeError
from multidict import CIMultiDict
from yarl import URL

from descheduler.errors import UserError
from descheduler.kube.credentials import Credentials
from descheduler.kube.encodings import Cause, Status, encoding_of
from descheduler.kube.kubeconfig import Target, load
from descheduler.kube.proxy import SOCKS, is_loopback, proxy_for
from descheduler.text import shorten

NAME = "descheduler-operator"
JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"

_CONNECT_SECONDS = 10
_SOCKS_PORT = 1080
_ATTEMPTS = 8
_LONGEST_RETRY_AFTER = 10
_ERROR_BYTES = 2**20
_VERBS = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_RESOURCE_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/[^/]+(?:/namespaces/[^/]+(?=/))?"
    r"/(?P<resource>[^/]+)(?P<name>/[^/]+)?(?P<sub>/[^/]+)?"
)
_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    ProxyConnectionError,
    ProxyError,
    ProxyTimeoutError,
)

Params = Mapping[str, str | int]


class ApiError(UserError):
    """The server answered, with a refusal."""

    def __init__(
        self,
        status: int,
        message: str,
        causes: tuple[Cause, ...] = (),
        retry_after: float | None = None,
        action: str = "serve the request",  # a verb and a resource, as RBAC names them
    ) -> None:
        self.status, self.message, self.action = status, message, action
        self.causes, self.retry_after = causes, retry_after
        lead = {401: "the API server rejected the credentials", 403: f"not allowed to {action}"}
        summary = lead.get(status, f"cannot {action} (HTTP {status})")
        super().__init__(f"{summary}: {shorten(' '.join(message.split()), 600)}")


class Unreachable(UserError):
    """No usable answer came. If the request was `sent`, it may still have taken effect."""

    def __init__(self, message: str, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class Api:
    def __init__(self, target: Target) -> None:
        cluster = target.cluster
        url = _server_url(cluster.server)
        self.server = str(url).rstrip("/")
        self.namespace = target.namespace
        self._proxy = proxy_for(url, cluster.proxy_url)
        self._credentials = Credentials(target)
        local = is_loopback(url)
        self._private = url.scheme == "https" or local
        self._encoding = "identity" if cluster.disable_compression or local else "gzip"
        self._session = self.session()

    async def headers(self) -> CIMultiDict[str]:
        """The current credentials. As with kubectl, none cross a network in the clear."""
        if not self._private:
            return CIMultiDict()
        return (await self._credentials.current()).headers.copy()

    def session(self) -> aiohttp.ClientSession:
        """A new session whose requests carry the current credentials. The caller closes it."""
        proxy, connector = self._proxy, None
        if proxy and proxy.scheme in SOCKS:
            host, port = proxy.host or "", proxy.port or _SOCKS_PORT
            connector = ProxyConnector(host, port, username=proxy.user, password=proxy.password)
        return aiohttp.ClientSession(
            connector=connector,
            proxy=None if connector else proxy,
            middlewares=[self._authenticate] if self._private else [],
            headers={"User-Agent": NAME},
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=2**18,
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def _authenticate(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        identity = await self._credentials.current()
        request.headers.update(identity.headers)
        request._ssl = identity.ssl  # aiohttp gives a middleware no other way to set it
        response = await send(request)
        if response.status == 401:
            self._credentials.rejected(identity)
        return response

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Params | None = None,
        content_type: str | None = None,
        timeout: float = 30,
        retry: bool = True,
        raw: bool = False,
    ) -> Any:
        """Gives the decoded JSON, or its bytes if `raw`. A PATCH is a merge patch by default.

        `timeout` covers everything, retries included. See `open` for what is retried.
        """
        headers = {"Content-Type": content_type or (MERGE_PATCH if method == "PATCH" else JSON)}
        data = None if body is None else msgspec.json.encode(body)
        try:
            async with (
                asyncio.timeout(timeout),
                self.open(method, path, params, headers, data, timeout, retry) as response,
            ):
                content = await response.read()
                return content if raw else msgspec.json.decode(content or b"{}")
        except TimeoutError:
            raise Unreachable(f"{self.server} gave no answer in {timeout:.3g} s") from None

    @asynccontextmanager
    async def open(
        self,
        method: str,
        path: str,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        data: bytes | None = None,
        silence: float = 30,
        retry: bool = True,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response to stream. It fails after `silence` seconds without a byte.

        Retries only what the server did not act on: once after a 401, with renewed credentials,
        and when it asks for patience with Retry-After.
        """
        limits = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=silence)
        action = _action(method, path, params or {})
        sent = {"Accept": JSON, "Accept-Encoding": self._encoding, **(headers or {})}
        try:
            for attempt in range(_ATTEMPTS):
                async with self._session.request(
                    method,
                    self.server + path,
                    params=params,
                    data=data,
                    headers=sent,
                    timeout=limits,
                    allow_redirects=False,
                ) as response:
                    if response.status < 300:
                        yield response
                        return
                    refusal = await _refusal(response, action)
                delay = _retry_delay(refusal, method, attempt)
                if not retry or delay is None:
                    raise refusal
                await asyncio.sleep(delay)
        except _NOT_CONNECTED as error:
            raise Unreachable(f"cannot reach {self.server}: {_cause(error)}", sent=False) from error
        except TimeoutError as error:
            raise Unreachable(f"{self.server} was silent for {silence:.3g} s") from error
        except (aiohttp.ClientError, ssl.SSLError, ConnectionError, EOFError) as error:
            raise Unreachable(f"lost the connection to {self.server}: {_cause(error)}") from error
        except (ValueError, DecodeError) as error:
            raise Unreachable(f"cannot {action}: bad answer from {self.server}: {error}") from error


@asynccontextmanager
async def connect(kubeconfig: Path | None, context: str | None = None) -> AsyncIterator[Api]:
    async with aclosing(Api(load(kubeconfig, context))) as api:
        await api.headers()  # a login that needs the user's attention is under no request's timeout
        yield api


def _retry_delay(refusal: ApiError, method: str, attempt: int) -> float | None:
    if refusal.status == 401:
        return None if attempt else 0
    busy = refusal.status == 429 or (method == "GET" and refusal.status >= 500)
    if busy and refusal.retry_after is not None and attempt + 1 < _ATTEMPTS:
        return min(refusal.retry_after, _LONGEST_RETRY_AFTER)
    return None


async def _refusal(response: aiohttp.ClientResponse, action: str) -> ApiError:
    try:
        body = await response.content.readexactly(_ERROR_BYTES)
    except asyncio.IncompleteReadError as whole:
        body = whole.partial
    encoding = encoding_of(response)
    try:
        status = encoding.decode(encoding.unwrap(body), Status)
    except (ValueError, DecodeError):  # throttling and proxies answer in plain text
        status = Status(body[:300].decode(errors="replace").strip())
    wait = response.headers.get("Retry-After", "")
    message = status.message or response.reason or ""
    retry_after = float(wait) if wait.isdecimal() else None
    return ApiError(response.status, message, status.details.causes, retry_after, action)


def _action(method: str, path: str, params: Params) -> str:
    parts = _RESOURCE_PATH.fullmatch(path.partition("?")[0])
    if parts is None:
        return f"{method.lower()} {path}"
    reading = "watch" if "watch" in params else "get" if parts["name"] else "list"
    group = f".{parts['group']}" if parts["group"] else ""
    return f"{_VERBS.get(method, reading)} {parts['resource']}{group}{parts['sub'] or ''}"


def _cause(error: Exception) -> str:
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.__cause__.verify_message})"
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return f"no connection in {_CONNECT_SECONDS} s"
    if isinstance(error, aiohttp.ClientResponseError):  # its text has the proxy's password
        return " ".join(error.message.split())
    if isinstance(error, aiohttp.ClientConnectorError):
        error = error.os_error
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return " ".join(str(error).split()) or type(error).__name__


def _server_url(server: str) -> URL:
    with suppress(ValueError):
        url = URL(server if "://" in server else f"https://{server}")
        if url.host and url.scheme in ("http", "https"):
            return url.with_user(None)
    raise UserError(f"the kubeconfig's server {server!r} is not an http or https address")
