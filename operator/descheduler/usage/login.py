"""What is sent to a usage source to prove who we are. It is read anew for every request, so that
rotation needs no restart."""

import base64
import re
import ssl
from dataclasses import dataclass
from urllib.parse import quote

from descheduler.errors import UserError
from descheduler.kube import tls
from descheduler.kube.client import Api
from descheduler.policy.metrics import CREDENTIALS_LABEL, Endpoint, SecretReference
from descheduler.usage.access import Access

TOKEN_KEY = "prometheusAuthToken"


@dataclass(frozen=True)
class Authorization:
    header: str = ""
    secrets: tuple[str, ...] = ()  # the parts that no message may show

    def redact(self, text: str) -> str:
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "[secret]")
        return text


@dataclass(frozen=True)
class Login:
    server: Endpoint
    api: Api
    access: Access

    async def authorization(self) -> Authorization:
        server = self.server
        if server.basic_auth:
            found = await self._secret(server.basic_auth.secret_reference, "username", "password")
            user, password = (part.rstrip(b"\r\n") for part in found)
            encoded = base64.b64encode(user + b":" + password).decode()
            return Authorization(f"Basic {encoded}", (encoded, password.decode(errors="replace")))
        if server.auth_token:
            (token,) = await self._secret(server.auth_token.secret_reference, TOKEN_KEY)
        elif self.access.trusts(server.url):
            try:
                token = (self.access.service_account / "token").read_bytes()
            except OSError as error:
                raise UserError(f"cannot read the service account's token: {error}") from None
        else:
            return Authorization()
        if not re.fullmatch(rb"[!-~]+", token := token.strip()):
            raise UserError("the token is not one word of ASCII")
        return Authorization(f"Bearer {token.decode()}", (token.decode(),))

    async def tls_context(self) -> ssl.SSLContext:
        server, cluster_ca = self.server, self.access.service_account / "ca.crt"
        try:
            context = tls.client_context(server.ca_bundle.encode())
            if not server.ca_bundle and cluster_ca.exists():
                tls.trust(context, cluster_ca.read_bytes())
        except (OSError, ValueError) as error:
            source = "the caBundle" if server.ca_bundle else cluster_ca
            raise UserError(f"cannot use {source}: {error}") from None
        if server.client_certificate:
            reference = server.client_certificate.secret_reference
            certificate, key = await self._secret(reference, "tls.crt", "tls.key")
            try:
                tls.present(context, certificate, key)
            except ValueError as error:
                raise UserError(f"{_named(reference)}: {error}") from None
        return context

    async def _secret(self, reference: SecretReference, *keys: str) -> list[bytes]:
        namespace, name = reference.namespace, _named(reference)
        if namespace not in self.access.secret_namespaces:
            raise UserError(
                f"a policy may not name {name}; move it to the descheduler's "
                f"namespace, or start the descheduler with --secret-namespace {namespace}"
            )
        path = f"/api/v1/namespaces/{namespace}/secrets/{quote(reference.name, safe='')}"
        secret = await self.api.request("GET", path)
        # The token's key shows what its Secret is for. Unrelated Secrets have the other keys too,
        # and whoever writes a policy must not be able to have those sent to a URL of their choice.
        labels, data = secret["metadata"].get("labels") or {}, secret.get("data") or {}
        if keys != (TOKEN_KEY,) and labels.get(CREDENTIALS_LABEL) != "true":
            raise UserError(
                f"{name} is not sent anywhere until it has the label {CREDENTIALS_LABEL}=true"
            )
        if missing := [key for key in keys if key not in data]:
            raise UserError(f"{name} has no key {missing[0]}")
        return [base64.b64decode(data[key]) for key in keys]


def _named(reference: SecretReference) -> str:
    return f"Secret {reference.namespace}/{reference.name}"
