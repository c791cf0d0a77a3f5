"""The TLS context and the headers that prove who we are, renewed as they rotate or expire."""

import asyncio
import base64
import math
import os
import ssl
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from multidict import CIMultiDict

from descheduler.errors import UserError
from descheduler.kube.kubeconfig import Cluster, Exec, User

_REREAD_SECONDS = 60
_EXPIRY_MARGIN = 30
_PLUGIN_SECONDS = 300  # time enough to log in through a browser


class _Issued(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: _Issued


class Credentials:
    def __init__(self, cluster: Cluster, user: User) -> None:
        self.ssl = _trusting(cluster)
        self._cluster, self._user = cluster, user
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._valid_until = 0.0
        self._lock = asyncio.Lock()

    async def headers(self) -> CIMultiDict[str]:
        async with self._lock:
            if time.time() >= self._valid_until:
                try:
                    await self._renew()
                except ssl.SSLError as error:
                    raise UserError(f"unusable client certificate or key: {error}") from error
                except OSError as error:
                    raise UserError(f"cannot read {error.filename}: {error.strerror}") from error
        return self._headers.copy()

    def rejected(self, sent: CIMultiDict[str]) -> None:
        """The server refused these headers. Requests that fail together cause one renewal."""
        if sent.get("Authorization") == self._headers.get("Authorization"):
            self._valid_until = 0.0

    async def _renew(self) -> None:
        user, valid_until = self._user, time.time() + _REREAD_SECONDS
        token = user.token
        certificate = user.client_certificate_data or _content(user.client_certificate)
        key = user.client_key_data or _content(user.client_key)
        if user.token_file:
            token = _content(user.token_file).decode(errors="replace")
        elif user.auth_provider:
            token = user.auth_provider.config.get("id-token", "")
            if not token:
                name = user.auth_provider.name
                raise UserError(f"auth-provider {name} is not supported; use its exec plugin")
        elif user.exec and not (token or certificate):
            issued = await _run(user.exec, self._cluster)
            token, expiry = issued.token, issued.expiration_timestamp
            certificate, key = (
                issued.client_certificate_data.encode(),
                issued.client_key_data.encode(),
            )
            valid_until = math.inf
            if expiry:
                left = expiry.timestamp() - time.time()
                valid_until = expiry.timestamp() - min(_EXPIRY_MARGIN, left / 2)
        if certificate:
            with tempfile.NamedTemporaryFile() as file:  # ssl takes keys only from files
                file.write(certificate + b"\n" + key)
                file.flush()
                self.ssl.load_cert_chain(file.name, password="")
        self._headers, self._valid_until = _headers(user, token.strip()), valid_until


def _content(path: str) -> bytes:
    return Path(path).read_bytes() if path else b""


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


def _trusting(cluster: Cluster) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # like Go, trust an intermediate CA
    try:
        if cluster.insecure_skip_tls_verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif cluster.certificate_authority_data:
            context.load_verify_locations(cadata=cluster.certificate_authority_data.decode())
        elif cluster.certificate_authority:
            context.load_verify_locations(cluster.certificate_authority)
        else:
            context.load_default_certs()
    except (OSError, ValueError, TypeError) as error:
        source = cluster.certificate_authority or "certificate-authority-data"
        raise UserError(f"cannot use the cluster's CA in {source}: {error}") from error
    return context


def _exec_info(plugin: Exec, cluster: Cluster, interactive: bool) -> str:
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        configs = {each.get("name"): each.get("extension") for each in cluster.extensions}
        authority = cluster.certificate_authority_data or _content(cluster.certificate_authority)
        spec["cluster"] = {
            "server": cluster.server,
            "certificate-authority-data": authority,
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "tls-server-name": cluster.tls_server_name,
            "proxy-url": cluster.proxy_url,
            "config": configs.get("client.authentication.k8s.io/exec"),
        }
    info = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    return msgspec.json.encode(info).decode()


async def _run(plugin: Exec, cluster: Cluster) -> _Issued:
    name = f"credential plugin {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    env = {**os.environ, **{variable.name: variable.value for variable in plugin.env}}
    env["KUBERNETES_EXEC_INFO"] = _exec_info(plugin, cluster, interactive)
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args,
            env=env,
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        hint = " ".join(plugin.install_hint.split())
        raise UserError(f"cannot run {name}: {error.strerror}. {hint}".strip()) from error
    try:
        output, _ = await asyncio.wait_for(process.communicate(), _PLUGIN_SECONDS)
    except TimeoutError:
        raise UserError(f"{name} gave no answer in {_PLUGIN_SECONDS} s") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise UserError(f"{name} failed with exit code {process.returncode}")
    try:
        return msgspec.json.decode(output, type=_ExecCredential).status
    except ValueError as error:
        raise UserError(f"{name} did not print an ExecCredential: {error}") from error
