"""Finds the cluster and the user as kubectl does, or else from the pod's service account.

The client libraries that read kubeconfigs cost more to import than a whole run on a small cluster.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import yaml
from msgspec import Struct, field

from descheduler.errors import UserError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_BYTES = 16 * 2**20

Section = TypeVar("Section")


class Cluster(Struct, rename="kebab"):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []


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


class _Context(Struct):
    cluster: str
    user: str = ""
    namespace: str = ""


class _Named(Struct):
    name: str
    cluster: dict[str, Any] | None = None
    user: dict[str, Any] | None = None
    context: dict[str, Any] | None = None


class _File(Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Named] | None = None
    users: list[_Named] | None = None
    contexts: list[_Named] | None = None


class Target(NamedTuple):
    cluster: Cluster
    user: User
    namespace: str


def load(kubeconfig: Path | None, context: str | None) -> Target:
    chosen = os.environ.get("KUBECONFIG")
    listed = chosen or "~/.kube/config"
    candidates = [Path(os.path.expanduser(name)) for name in listed.split(os.pathsep) if name]
    paths = [kubeconfig] if kubeconfig else [path for path in candidates if os.path.exists(path)]
    if paths:
        return _from_files({path: _read(path) for path in paths}, context)
    # A mistyped KUBECONFIG in a CI job must not turn it on the cluster that hosts the job.
    if not (chosen or context) and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    raise UserError(f"no cluster to talk to: {listed} does not exist; give one with --kubeconfig")


def _in_cluster() -> Target:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        namespace = (SERVICE_ACCOUNT / "namespace").read_text().strip()
    except OSError as error:
        raise UserError(f"no kubeconfig, and no service account in {SERVICE_ACCOUNT}") from error
    cluster = Cluster(
        f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        certificate_authority=str(SERVICE_ACCOUNT / "ca.crt"),
        disable_compression=True,  # so near the server, gzip takes longer than it saves
    )
    return Target(cluster, User(token_file=str(SERVICE_ACCOUNT / "token")), namespace)


def _read(path: Path) -> _File:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError(f"kubeconfig {path} is larger than {MAX_BYTES >> 20} MiB")
        return msgspec.convert(yaml.safe_load(data) or {}, _File)
    except OSError as error:
        raise UserError(f"cannot read kubeconfig {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may be a secret
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"kubeconfig {path} is not valid YAML at line {line}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a kubeconfig: {str(error).splitlines()[0]}") from error


def _from_files(files: dict[Path, _File], name: str | None) -> Target:
    name = name or next((f.current_context for f in files.values() if f.current_context), None)
    if not name:
        where = ", ".join(map(str, files))
        raise UserError(f"kubeconfig {where} has no current context; choose one with --context")
    context, _ = _find(files, "context", name, _Context)
    cluster, folder = _find(files, "cluster", context.cluster, Cluster)
    _anchor(cluster, folder, "certificate_authority")
    user = User()
    if context.user:
        user, folder = _find(files, "user", context.user, User)
        _anchor(user, folder, "token_file", "client_certificate", "client_key")
        if user.exec and os.sep in user.exec.command:
            _anchor(user.exec, folder, "command")
    return Target(cluster, user, context.namespace or "default")


def _find(
    files: dict[Path, _File], section: str, name: str, schema: type[Section]
) -> tuple[Section, Path]:
    """The first file to define a name wins. Its folder anchors the relative paths."""
    for path, file in files.items():
        for entry in getattr(file, f"{section}s") or ():
            if entry.name == name:
                try:
                    found = msgspec.convert(_filled(getattr(entry, section) or {}), schema)
                except msgspec.ValidationError as error:
                    raise UserError(f"kubeconfig {path}, {section} {name}: {error}") from error
                return found, path.absolute().parent
    raise UserError(f"kubeconfig {', '.join(map(str, files))} has no {section} named {name}")


def _filled(body: dict[str, Any]) -> dict[str, Any]:
    """kubectl itself writes `args: null`, and Go reads base64 that is broken over lines."""
    filled = {key: value for key, value in body.items() if value is not None}
    for key, value in filled.items():
        if key in ("exec", "auth-provider") and isinstance(value, dict):
            filled[key] = {inner: item for inner, item in value.items() if item is not None}
        elif str(key).endswith("-data") and isinstance(value, str):
            filled[key] = "".join(value.split())
    return filled


def _anchor(section: Struct, folder: Path, *names: str) -> None:
    for name in names:
        if path := getattr(section, name):
            setattr(section, name, str(folder / path))
