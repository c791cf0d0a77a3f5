"""Fetches the sandbox's programs from conda-forge into the user's cache, once."""

import importlib.util
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

from descheduler.errors import UserError
from descheduler.sandbox.processes import Processes

KUBERNETES = "1.34.3"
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


def _prefix(name: str) -> Path:
    return cache() / "-".join(_PACKAGES[name])


def is_installed(name: str) -> bool:
    return (_prefix(name) / "complete").exists()


def program(name: str) -> Path:
    """The path of a program, which is installed first if need be."""
    prefix = _prefix(name)
    if not is_installed(name):
        check_support()
        try:
            _install(name, prefix)
        except OSError as error:
            raise UserError(f"cannot install {name} in {prefix}: {error}") from error
    return prefix / "bin" / name


def _install(name: str, prefix: Path) -> None:
    import fcntl

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(name):  # by whoever held the lock
            return
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted attempt left
        _fetch(*_PACKAGES[name], prefix)
        (prefix / "complete").touch()


def _fetch(package: str, version: str, prefix: Path) -> None:
    with closing(Processes()) as processes:
        module = "descheduler.sandbox.fetch"
        done = processes.run(sys.executable, "-P", "-m", module, package, version, prefix)
    if done.returncode:
        raise UserError(
            f"cannot fetch {package} from conda-forge: {done.stderr.strip()}\n{_WITHOUT}"
        )
