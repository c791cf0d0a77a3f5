"""Finds the cluster and the user through kubernetes-asyncio, and makes it agree with kubectl.

The library chooses the context and reads the pod's service account. It is handed the files
already merged, because by itself it lets the last file choose the context where kubectl lets the
first. Keys stay in memory, where the library would leave them in a temporary folder.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import ConfigException, load_incluster_config
from kubernetes_asyncio.config.kube_config import ConfigNode, KubeConfigLoader
from msgspec import Struct, field

from descheduler.errors import UserError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_BYTES = 16 * 2**20

Section = TypeVar("Section", bound=Struct)
_ABSENT = re.compile(r"object with name (.*) in (?:kube-config/)?(\w+)s list")
_PATHS = ("certificate_authority", "token_file", "client_certificate", "client_key")


class ClusterEntry(Struct, rename="kebab"):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []

    def authorities(self) -> bytes:
        """The CA bundle as it is now. Empty means the system's, or that none is checked."""
        if self.insecure_skip_tls_verify:
            return b""
        found = self.certificate_authority_data or content(self.certificate_authority)
        if self.certificate_authority and not found:
            raise UserError(f"the cluster's CA in {self.certificate_authority} is empty")
        return found


class Variable(Struct):
    name: str
    value: str = ""


class Exec(Struct, rename="camel"):
    command: str
    api_version: str = "client.authentication.k8s.io/v1"
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class AuthProvider(Struct):
    name: str
    config: dict[str, str] = {}


class User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class Target(NamedTuple):
    cluster: ClusterEntry
    user: User
    namespace: str
    user_entry: tuple[Path, str] | None = None  # the file that defines the user, and its name


def load(kubeconfig: Path | None, context: str | None) -> Target:
    chosen = os.environ.get("KUBECONFIG")
    listed = chosen or "~/.kube/config"
    candidates = [Path(os.path.expanduser(name)) for name in listed.split(os.pathsep) if name]
    paths = [kubeconfig] if kubeconfig else [path for path in candidates if os.path.exists(path)]
    if paths:
        return _from_files(paths, context)
    # A mistyped KUBECONFIG in a CI job must not turn it on the cluster that hosts the job.
    if not (chosen or context) and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    raise UserError(f"no cluster to talk to: {listed} does not exist; give one with --kubeconfig")


def content(path: str) -> bytes:
    """The file that a kubeconfig's field names, if it names one."""
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error


def read_document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError(f"kubeconfig {path} is larger than {MAX_BYTES >> 20} MiB")
        with suppress(ValueError):  # JSON may be indented with tabs, which YAML forbids
            return msgspec.json.decode(data, type=dict[str, Any])
        return msgspec.convert(next(yaml.safe_load_all(data), None) or {}, dict[str, Any])
    except OSError as error:
        raise UserError(f"cannot read kubeconfig {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may be a secret
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"kubeconfig {path} is not valid YAML at line {line}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a kubeconfig: {str(error).splitlines()[0]}") from error


def _in_cluster() -> Target:
    token, authority = str(SERVICE_ACCOUNT / "token"), str(SERVICE_ACCOUNT / "ca.crt")
    found = Configuration()
    try:
        load_incluster_config(found, token_filename=token, cert_filename=authority)
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    except (ConfigException, OSError) as error:
        missing = f"no kubeconfig, and no service account in {SERVICE_ACCOUNT}"
        raise UserError(f"{missing}: {error}") from error
    # So near the server, gzip takes longer than it saves.
    cluster = ClusterEntry(
        str(found.host), certificate_authority=authority, disable_compression=True
    )
    return Target(cluster, User(token_file=token), namespace)


def _from_files(paths: list[Path], name: str | None) -> Target:
    where, config = ", ".join(map(str, paths)), _merged(paths)
    if not (name or config["current-context"]):
        raise UserError(f"kubeconfig {where} has no current context; choose one with --context")
    try:
        context: Any = KubeConfigLoader(config, name).current_context
        chosen = context["context"]
        cluster, _ = _section(config, "cluster", chosen["cluster"], ClusterEntry)
        namespace = str(chosen.get("namespace") or "default")
        if not chosen.get("user"):
            return Target(cluster, User(), namespace)
        user, path = _section(config, "user", chosen["user"], User)
    except (ConfigException, TypeError) as error:
        if absent := _ABSENT.search(str(error)):
            raise UserError(f"kubeconfig {where} has no {absent[2]} named {absent[1]}") from None
        raise UserError(f"kubeconfig {where}: {error}") from error
    if user.exec and os.sep in user.exec.command:
        user.exec.command = str(path.parent / user.exec.command)
    return Target(cluster, user, namespace, (path, chosen["user"]))


def _merged(paths: list[Path]) -> dict[str, Any]:
    """The first file to choose a context, or to define a name, wins."""
    files = {path: read_document(path) for path in paths}
    chosen = (file.get("current-context") for file in files.values())
    config: dict[str, Any] = {"current-context": next(filter(None, chosen), None)}
    for section in ("cluster", "user", "context"):
        entries: dict[str, ConfigNode] = {}
        for path, file in files.items():
            try:
                for entry in msgspec.convert(file.get(f"{section}s") or [], list[dict[str, Any]]):
                    name = entry.get("name", "")
                    body = msgspec.convert(entry.get(section) or {}, dict[str, Any])
                    named = {"name": name, section: _filled(body)}
                    node = ConfigNode(f"{section} {name}", named, str(path.absolute()))
                    entries.setdefault(str(name), node)
            except msgspec.ValidationError as error:
                raise UserError(f"kubeconfig {path}, {section}s: {error}") from error
        config[f"{section}s"] = list(entries.values())
    return config


def _section(
    config: dict[str, Any], section: str, name: str, schema: type[Section]
) -> tuple[Section, Path]:
    """An entry and its file, whose folder anchors the relative paths."""
    entry: Any = ConfigNode(f"{section}s", config[f"{section}s"]).get_with_name(name)
    path = Path(entry.path)
    try:
        found = msgspec.convert(entry.value[section], schema)
    except msgspec.ValidationError as error:
        raise UserError(f"kubeconfig {path}, {section} {name}: {error}") from error
    for key in _PATHS:
        if relative := getattr(found, key, ""):
            setattr(found, key, str(path.parent / relative))
    return found, path


def _filled(body: dict[str, Any]) -> dict[str, Any]:
    """kubectl itself writes `args: null`, and Go reads base64 that is broken over lines."""
    filled = {key: value for key, value in body.items() if value is not None}
    for key, value in filled.items():
        if key in ("exec", "auth-provider") and isinstance(value, dict):
            filled[key] = {inner: item for inner, item in value.items() if item is not None}
        elif str(key).endswith("-data") and isinstance(value, str):
            filled[key] = "".join(value.split())
    return filled
