"""The TLS context and the headers that prove who we are, renewed as they rotate or expire."""

import asyncio
import base64
import math
import ssl
import time
from typing import NamedTuple
from urllib.parse import quote

from multidict import CIMultiDict

from descheduler.errors import UserError
from descheduler.kube import tls
from descheduler.kube.exec_plugin import run_plugin
from descheduler.kube.kubeconfig import Target, User, content
from descheduler.kube.oidc import OidcLogin

_REREAD_SECONDS = 60
_EXPIRY_MARGIN = 30


class Identity(NamedTuple):
    headers: CIMultiDict[str]
    # aiohttp pools connections by context. Each certificate has a context of its own, so that no
    # request goes over a connection that was opened with an earlier one.
    ssl: ssl.SSLContext


class Credentials:
    def __init__(self, target: Target) -> None:
        self._cluster, self._user = target.cluster, target.user
        self._oidc = OidcLogin(target) if target.user.auth_provider else None
        self._token = target.user.token
        self._pem = (self._cluster.authorities(), b"", b"")
        self._latest = Identity(CIMultiDict(), self._context(*self._pem))
        self._valid_until = 0.0
        self._lock = asyncio.Lock()

    async def current(self) -> Identity:
        async with self._lock:
            if time.time() >= self._valid_until:
                await self._renew()
        return self._latest

    def rejected(self, sent: Identity) -> None:
        """The server refused this identity. Requests that fail together cause one renewal."""
        if sent is self._latest:
            self._valid_until = 0.0

    async def _renew(self) -> None:
        user, valid_until = self._user, time.time() + _REREAD_SECONDS
        certificate = user.client_certificate_data or content(user.client_certificate)
        key = user.client_key_data or content(user.client_key)
        if user.token_file:
            self._reread_token()
        elif self._oidc:
            self._token, expiry = await self._oidc.token(_EXPIRY_MARGIN)
            valid_until = min(valid_until, _shortly_before(expiry))
        elif user.exec and not (user.token or certificate):
            issued = await run_plugin(user.exec, self._cluster)
            self._token, until = issued.token, issued.expiration_timestamp
            certificate = issued.client_certificate_data.encode()
            key = issued.client_key_data.encode()
            valid_until = _shortly_before(until.timestamp() if until else math.inf)
        pem = (self._cluster.authorities(), certificate, key)
        context = self._latest.ssl if pem == self._pem else self._context(*pem)
        self._latest = Identity(_headers(user, self._token.strip()), context)
        self._pem, self._valid_until = pem, valid_until

    def _reread_token(self) -> None:
        """As in kubectl, the last token serves while the file is unreadable or empty."""
        try:
            token = content(self._user.token_file).decode(errors="replace")
            self._token = token.strip() or self._token
        except UserError:
            if not self._token:
                raise

    def _context(self, authorities: bytes, certificate: bytes, key: bytes) -> ssl.SSLContext:
        cluster, verify = self._cluster, not self._cluster.insecure_skip_tls_verify
        try:
            context = tls.client_context(authorities, cluster.tls_server_name, verify)
        except ValueError as error:
            source = cluster.certificate_authority or "certificate-authority-data"
            raise UserError(f"cannot use the cluster's CA in {source}: {error}") from error
        if certificate:
            try:
                tls.present(context, certificate, key)
            except ValueError as error:
                raise UserError(str(error)) from error
        return context


def _shortly_before(expiry: float) -> float:
    return expiry - min(_EXPIRY_MARGIN, (expiry - time.time()) / 2)


def _headers(user: User, token: str) -> CIMultiDict[str]:
    pairs = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    pairs += [("Impersonate-Group", group) for group in user.as_groups]
    for name, values in user.as_user_extra.items():
        pairs += [(f"Impersonate-Extra-{quote(name, safe='')}", value) for value in values]
    if token:
        pairs.append(("Authorization", f"Bearer {token}"))
    elif user.username:
        basic = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        pairs.append(("Authorization", f"Basic {basic}"))
    for name, value in pairs:
        if not value.isprintable():
            raise UserError(f"the credentials' {name} value has a line break or control character")
    return CIMultiDict((name, value) for name, value in pairs if value)
