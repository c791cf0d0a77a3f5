import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from descheduler.errors import UserError
from descheduler.sandbox import install


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_another_platform_is_pointed_to_plan(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(UserError, match=r"only on Linux.*darwin.*descheduler plan"):
        install.program("etcd")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(UserError, match=r"pip install '\.\[sandbox\]'.*descheduler plan"):
        install.program("etcd")


def test_a_failed_attempt_is_cleared_and_rivals_install_once(monkeypatch):
    attempts = []

    def fetch(package, version, prefix):
        attempts.append(package)
        (prefix / "bin").mkdir(parents=True)
        time.sleep(0.02)
        if len(attempts) == 1:
            raise OSError("No space left on device")

    monkeypatch.setattr(install, "_fetch", fetch)
    with pytest.raises(UserError, match=r"cannot install etcd .* No space left"):
        install.program("etcd")
    with ThreadPoolExecutor(4) as threads:
        paths = set(threads.map(install.program, ["etcd"] * 4))

    assert (len(attempts), len(paths)) == (2, 1)


def test_a_version_names_a_release_that_conda_forge_has():
    assert install.release("1.30") == install.release("1.30.3") == "1.30.3"
    with pytest.raises(UserError, match=r"no Kubernetes 1\.3, only 1\.30\.3"):
        install.release("1.3")
