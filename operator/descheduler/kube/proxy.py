"""Chooses the proxy for a server by Go's rules, which are kubectl's. urllib's differ."""

import ipaddress
import os
from contextlib import suppress

from yarl import URL

from descheduler.errors import UserError

SOCKS = ("socks5", "socks5h")


def proxy_for(server: URL, configured: str = "") -> URL | None:
    """`configured` is the kubeconfig's proxy-url, which wins over the environment."""
    if configured:
        return _parsed(configured, "the kubeconfig's proxy-url")
    variable = f"{server.scheme.upper()}_PROXY"
    address, exemptions = _environment(variable), _environment("NO_PROXY").lower().split(",")
    if not address or is_loopback(server) or any(_exempts(e.strip(), server) for e in exemptions):
        return None
    return _parsed(address, variable)


def is_loopback(server: URL) -> bool:
    return server.host in ("localhost", "::1") or _within(server, "127.0.0.0/8")


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parsed(address: str, source: str) -> URL:
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        if url.host and url.scheme in ("http", "https", *SOCKS):
            return url
    # The address is left out, since it may hold a password.
    raise UserError(f"{source} is not an http, https or socks5 address")


def _exempts(entry: str, server: URL) -> bool:
    """Whether one entry of NO_PROXY covers the server."""
    if entry == "*" or _within(server, entry):
        return True
    name, colon, port = entry.rpartition(":")
    if not colon:
        name = entry
    elif port != str(server.port):
        return False
    name, host = name.strip("[]").removeprefix("*"), server.host or ""
    if name.startswith("."):
        return host.endswith(name)
    return bool(name) and (host == name or host.endswith(f".{name}"))


def _within(server: URL, network: str) -> bool:
    try:
        return ipaddress.ip_address(server.host or "") in ipaddress.ip_network(network, False)
    except ValueError:
        return False
