"""Go's ways of writing flags, and those of upstream's flags that have no meaning here."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from descheduler.errors import UserError

_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_FALSE = ("0", "f", "F", "false", "False", "FALSE")

_HTTP = "probes and metrics are served over HTTP/1.1"
_LOGS = "logs go to stderr, unbuffered"
_PORT = "one process listens on the port"
IGNORED_SWITCHES = {
    "--disable-http2-serving": _HTTP,
    "--enable-http2": _HTTP,
    "--log-json-split-stream": _LOGS,
    "--log-text-split-stream": _LOGS,
    "--permit-address-sharing": _PORT,
    "--permit-port-sharing": _PORT,
}
_PACE = "evictions are paced by their replacements becoming Ready, 10 at a time at most"
IGNORED_VALUES = {
    "--cert-dir": "the self-signed certificate stays in memory; see --tls-cert-file",
    "--client-connection-burst": _PACE,
    "--client-connection-qps": _PACE,
    "--feature-gates": "evictions in the background are always on, and nothing else is gated",
    "--http2-max-streams-per-connection": _HTTP,
    "--log-flush-frequency": _LOGS,
    "--log-json-info-buffer-size": _LOGS,
    "--log-text-info-buffer-size": _LOGS,
    "--vmodule": "-v sets one level for everything",
}
# Ignoring one of these would serve with other TLS settings than were asked for.
REFUSED = {
    "--tls-cipher-suites": "Python's default ciphers are used; --tls-min-version can narrow them",
    "--tls-curve-preferences": "OpenSSL's default curves are used",
    "--tls-sni-cert-key": "one certificate is served, given by --tls-cert-file",
}


def translate(
    args: list[str], switches: Mapping[str, str], valued: Collection[str], notices: list[str]
) -> list[str]:
    """Rewrites `args`, up to a subcommand, as Click reads them.

    `switches` maps each boolean flag to its negative form, or to ""; `valued` take a value.
    """
    result: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--" or not arg.startswith("-"):
            return [*result, arg, *rest]
        flag, given, value = arg.partition("=")
        flag = flag.replace("_", "-")
        if flag in REFUSED:
            raise UserError(f"{flag} is not supported: {REFUSED[flag]}")
        if why := IGNORED_SWITCHES.get(flag) or IGNORED_VALUES.get(flag):
            if flag in IGNORED_VALUES:
                _check_harmless(flag, value if given else _value(flag, rest))
            notices.append(f"{flag} is ignored: {why}")
        elif flag in switches:
            said = flag if not given or _truth(flag, value) else switches[flag]
            result = [word for word in result if word != flag] + ([said] if said else [])
        elif flag in valued:
            result += [flag, value if given else _value(flag, rest)]
        else:
            result.append(arg)
    return result


def _value(flag: str, rest: Iterator[str]) -> str:
    """The next argument. Were it a flag, such as --dry-run, that flag would silently be lost."""
    value = next(rest, "--")
    if value.startswith("--"):
        raise UserError(f"{flag} needs a value")
    return value


def _check_harmless(flag: str, value: str) -> None:
    """Upstream has no other way to slow evictions than a request rate under its default of 5."""
    if flag == "--client-connection-qps":
        with suppress(ValueError):
            if 0 < float(value) < 5:
                raise UserError(
                    f"{flag}={value} would not slow evictions here; remove it, and set "
                    "maxNoOfPodsToEvictTotal or disruption.maxUnavailable in the policy"
                )


def _truth(flag: str, value: str) -> bool:
    if value not in _TRUE + _FALSE:
        raise UserError(f"{flag} takes true or false, not {value!r}")
    return value in _TRUE
