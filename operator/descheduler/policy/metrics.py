"""The part of a policy that says how to reach sources of measured load."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from descheduler.cluster.usage import Source
from descheduler.plugins.args import Duration, Mistake, Model, Name, NamespaceName, matching


def _url(text: str) -> str:
    # No message repeats the text, which may hold a password.
    try:
        parts = urlsplit(text)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not text.isprintable() or " " in text:
        raise Mistake("it is not an http or https URL", "write it like http://name.namespace:9090")
    if "@" in parts.netloc:
        raise Mistake(
            "it holds a user or password", "put it in a Secret, and set basicAuth or authToken"
        )
    return text


def _certificates(text: str) -> str:
    if text and "-----BEGIN CERTIFICATE-----" not in text:
        raise Mistake("it holds no certificate", "paste the PEM text, not its path or its base64")
    return text


SecretName = Annotated[
    Name, matching(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", "a Secret's name", "give the name alone")
]


class SecretReference(Model):
    namespace: NamespaceName = Field(
        description="The operator's own namespace, or one that its installer has listed."
    )
    name: SecretName = Field(description="A Secret with the key prometheusAuthToken.")


class AuthToken(Model):
    secret_reference: SecretReference = Field(description="Where the token is kept.")


CREDENTIALS_LABEL = "descheduler.io/usage-credentials"


class LabelledSecretReference(SecretReference):
    name: SecretName = Field(description=f'A Secret with the label {CREDENTIALS_LABEL}: "true".')


class Credential(Model):
    secret_reference: LabelledSecretReference = Field(description="Where it is kept.")


Tenant = Annotated[
    str,
    Field(max_length=1024),
    matching(r"[!-~]*", "a tenant's ID", "use ASCII without spaces, and | between several"),
]


class Endpoint(Model):
    url: Annotated[str, Field(max_length=2048), AfterValidator(_url)] = Field(
        description="The service's address, http or https. A query string goes with each request."
    )
    auth_token: AuthToken | None = Field(
        None,
        description="The bearer token to send. Without one, the operator sends its own, but only "
        "to URLs that its installer has listed.",
    )
    ca_bundle: Annotated[str, AfterValidator(_certificates)] = Field(
        "", description="PEM certificates of a private authority to trust."
    )
    basic_auth: Credential | None = Field(
        None, description="A Secret with the keys username and password, in place of a token."
    )
    client_certificate: Credential | None = Field(
        None, description="A Secret with the keys tls.crt and tls.key, for mutual TLS."
    )
    tenant: Tenant = Field("", description="Sent as X-Scope-OrgID, which Mimir and Cortex need.")

    @model_validator(mode="after")
    def _credentials_agree(self) -> Self:
        self._exclusive("auth_token", "basic_auth")
        if self.client_certificate and urlsplit(self.url).scheme != "https":
            raise Mistake("a client certificate needs TLS", "use an https URL", "clientCertificate")
        return self


class Prometheus(Endpoint):
    node_label: Name = Field(
        "instance", description="The label that names a series' node, by name or as host:port."
    )


class MetricsProvider(Model):
    source: Source = Field(description="The kind of source. Each can be listed once.")
    window: Duration = Field(
        Duration("5m"), description="How long load must last before it counts; at most 1h."
    )
    prometheus: Prometheus | None = Field(None, description="For source Prometheus.")
    load_watcher: Endpoint | None = Field(None, description="For source LoadWatcher.")

    @field_validator("window")
    @classmethod
    def _bounded(cls, window: Duration) -> Duration:
        if window.seconds > 3600:
            raise Mistake(f"{window!r} is too long", "use 1h or less")
        return window

    @model_validator(mode="after")
    def _block_suits_source(self) -> Self:
        blocks = (
            ("Prometheus", "prometheus", self.prometheus),
            ("LoadWatcher", "loadWatcher", self.load_watcher),
        )
        for source, key, block in blocks:
            if self.source == source and not block:
                raise Mistake(f"source {source} needs an address", f"set {key}.url", "source")
            if self.source != source and block:
                fix = f"give it an entry of its own, with source: {source}"
                raise Mistake(f"{key} does not belong to source {self.source}", fix, key)
        return self


class MetricsCollector(Model):
    enabled: bool = Field(False, description="The same as a KubernetesMetrics provider.")
