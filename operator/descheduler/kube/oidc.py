"""A kubeconfig's `auth-provider: oidc`, whose ID token is refreshed when it expires."""

import base64
import logging
import math
import os
import ssl
import tempfile
import time
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
import yaml
from kubernetes_asyncio.config import ConfigException
from kubernetes_asyncio.config.openid import OpenIDRequestor

from descheduler.errors import UserError
from descheduler.kube import tls
from descheduler.kube.kubeconfig import Target, content, read_document

log = logging.getLogger(__name__)


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str = ""  # an issuer that does not rotate it sends none


class _Claims(msgspec.Struct):
    exp: float = math.inf


class _VerifyingRequestor(OpenIDRequestor):
    """By itself the library sends the refresh token without checking the issuer's certificate."""

    trust: ssl.SSLContext

    def _get_connector(self) -> aiohttp.TCPConnector:
        return aiohttp.TCPConnector(ssl=self.trust)


class OidcLogin:
    def __init__(self, target: Target) -> None:
        provider = target.user.auth_provider
        assert provider and target.user_entry
        if provider.name != "oidc" and "id-token" not in provider.config:
            raise UserError(f"auth-provider {provider.name} is not supported; use its exec plugin")
        self._config = self._on_disk = provider.config
        self._path, self._user = target.user_entry

    async def token(self, margin: float) -> tuple[str, float]:
        """The ID token and when it expires. It is refreshed once under `margin` seconds remain."""
        if self._expiry() - time.time() < margin and self._config.get("refresh-token"):
            self._adopt_saved_tokens()
            if self._expiry() - time.time() < margin:
                await self._refresh()
                self._save()
        if not self._config.get("id-token"):
            raise UserError("auth-provider oidc has neither an id-token nor a refresh-token")
        return self._config["id-token"], self._expiry()

    def _expiry(self) -> float:
        try:
            payload = self._config["id-token"].split(".")[1]
            return msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims).exp
        except (LookupError, ValueError):
            return 0

    def _adopt_saved_tokens(self) -> None:
        """kubectl may have refreshed them since we read the file, which spent our refresh token."""
        if self._path.is_file():
            saved = self._config_in(read_document(self._path))
            if saved and saved != self._on_disk:
                self._config = self._on_disk = saved

    async def _refresh(self) -> None:
        config = self._config
        issuer = config.get("idp-issuer-url", "")
        client = config.get("client-id", ""), config.get("client-secret", "")
        requestor = _VerifyingRequestor(*client, issuer)
        try:
            inline = base64.b64decode(config.get("idp-certificate-authority-data", ""))
            authorities = inline or content(config.get("idp-certificate-authority", ""))
            requestor.trust = tls.client_context(authorities)
            tokens = msgspec.convert(
                await requestor.refresh_token(config["refresh-token"]), _Tokens
            )
        except (ConfigException, aiohttp.ClientError, OSError, KeyError, ValueError) as error:
            cause = error.__cause__ if isinstance(error, ConfigException) else error
            raise UserError(f"cannot refresh the OIDC token at {issuer}: {cause}") from error
        self._config = config | {
            "id-token": tokens.id_token,
            "refresh-token": tokens.refresh_token or config["refresh-token"],
        }

    def _save(self) -> None:
        """Many issuers take a refresh token only once, so kubectl needs the new one too."""
        try:
            path = self._path.resolve()
            document = read_document(path)
            self._config_in(document).update(self._config)
            _replace(path, yaml.safe_dump(document, sort_keys=False))
            self._on_disk = self._config
        except (OSError, UserError) as error:
            log.warning("cannot save the refreshed OIDC token in %s: %s", self._path, error)

    def _config_in(self, document: dict[str, Any]) -> dict[str, str]:
        for entry in document.get("users") or ():
            if entry.get("name") == self._user:
                provider = (entry.get("user") or {}).get("auth-provider") or {}
                return provider.get("config") or {}
        return {}


def _replace(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, and a full disk loses neither."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        new = Path(folder, path.name)
        new.write_text(text)
        new.chmod(path.stat().st_mode)
        os.replace(new, path)
