"""Which credentials a policy may have sent where. Only the installer decides that."""

from dataclasses import dataclass
from pathlib import Path

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class Access:
    secret_namespaces: frozenset[str] = frozenset()  # the operator's own, and those listed
    token_urls: tuple[str, ...] = ()  # where the operator's own token may go
    service_account: Path = SERVICE_ACCOUNT

    def trusts(self, url: str) -> bool:
        """Whole URLs are compared: one that merely starts alike can lead anywhere."""
        return url.rstrip("/") in (listed.rstrip("/") for listed in self.token_urls)
