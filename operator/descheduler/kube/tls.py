"""Builds every TLS context, for the API server and for usage sources alike."""

import os
import ssl
import tempfile
from typing import Any


class _Context(ssl.SSLContext):
    server_name = ""

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        # The name is set here, and not on each request, because the SOCKS connector drops that.
        if self.server_name:
            kwargs["server_hostname"] = self.server_name
        return super().wrap_bio(*args, **kwargs)


def client_context(
    authorities: bytes, server_name: str = "", verify: bool = True
) -> ssl.SSLContext:
    """Trusts the PEM `authorities`, or the system's if there are none. Raises ValueError."""
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = server_name
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # like Go, trust an intermediate CA
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authorities:
        trust(context, authorities)
    else:
        context.load_default_certs()
    return context


def trust(context: ssl.SSLContext, authorities: bytes) -> None:
    """Raises ValueError."""
    try:
        # Certificates are ASCII, but the comments between them need not be.
        context.load_verify_locations(cadata=authorities.decode("ascii", errors="ignore"))
    except ssl.SSLError:
        raise ValueError("it is not PEM certificates") from None


def present(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    """Makes the context show a client certificate. Raises ValueError."""
    # ssl takes keys only from a path. A file in memory needs no writable filesystem.
    in_memory = hasattr(os, "memfd_create")
    with open(os.memfd_create("key"), "wb") if in_memory else tempfile.NamedTemporaryFile() as file:
        file.write(certificate + b"\n" + key)
        file.flush()
        path = f"/proc/self/fd/{file.fileno()}" if in_memory else file.name
        try:
            context.load_cert_chain(path, password="")
        except ssl.SSLError as error:
            mismatch = error.reason == "KEY_VALUES_MISMATCH"
            cause = "they are not a pair" if mismatch else "they are not unencrypted PEM"
            raise ValueError(f"unusable client certificate or key: {cause}") from None
