"""Fetches the sandbox's programs from conda-forge into the user's cache, once."""

import importlib.util
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

from descheduler.errors import UserError
from descheduler.sandbox.processes import Processes

VERSIONS = ("1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3")  # what conda-forge has
KUBERNETES = VERSIONS[-1]
_PACKAGES = {
    "etcd": ("etcd", "3.4.16"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "kube-apiserver": ("kubernetes-server", KUBERNETES),
    "kube-controller-manager": ("kubernetes-server", KUBERNETES),
    "kube-scheduler": ("kubernetes-server", KUBERNETES),
    "kubectl": ("kubernetes-client", KUBERNETES),
    "prometheus": ("prometheus", "2.34.0"),
}
_WITHOUT = "`descheduler plan POLICY --snapshot FILE` needs no sandbox and runs anywhere"


def check_support() -> None:
    if sys.platform != "linux":
        raise UserError(f"the sandbox runs only on Linux, and this is {sys.platform}; {_WITHOUT}")
    if not importlib.util.find_spec("rattler"):
        raise UserError(
            "the sandbox extra is not installed: run `pip install '.[sandbox]'` in the project's "
            f"folder; {_WITHOUT}"
        )


def cache() -> Path:
    return Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "descheduler"
    ).absolute()


def release(version: str) -> str:
    """The release of Kubernetes that the sandbox runs for a version such as "1.32"."""
    for known in VERSIONS:
        if version in (known, known.rpartition(".")[0]):
            return known
    raise UserError(f"the sandbox has no Kubernetes {version}, only {', '.join(VERSIONS)}")


def _package(name: str, version: str | None) -> tuple[str, str]:
    package, usual = _PACKAGES[name]
    return package, version or usual


def _prefix(name: str, version: str | None) -> Path:
    return cache() / "-".join(_package(name, version))


def is_installed(name: str, version: str | None = None) -> bool:
    return (_prefix(name, version) / "complete").exists()


def program(name: str, version: str | None = None) -> Path:
    """The path of a program, which is installed first if need be."""
    prefix = _prefix(name, version)
    if not is_installed(name, version):
        check_support()
        try:
            _install(name, version, prefix)
        except OSError as error:
            raise UserError(f"cannot install {name} in {prefix}: {error}") from error
    return prefix / "bin" / name


def _install(name: str, version: str | None, prefix: Path) -> None:
    import fcntl

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(name, version):  # by whoever held the lock
            return
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted attempt left
        _fetch(*_package(name, version), prefix)
        (prefix / "complete").touch()


def _fetch(package: str, version: str, prefix: Path) -> None:
    with closing(Processes()) as processes:
        module = "descheduler.sandbox.fetch"
        done = processes.run(sys.executable, "-P", "-m", module, package, version, prefix)
    if done.returncode:
        raise UserError(
            f"cannot fetch {package} from conda-forge: {done.stderr.strip()}\n{_WITHOUT}"
        )
