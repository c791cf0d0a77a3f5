import signal
import subprocess
import sys
from pathlib import Path

import pytest

from descheduler.sandbox.processes import Processes
from tests.e2e.harness import is_running, wait_for

PARENT = """
import time
from descheduler.sandbox.processes import Processes
processes = Processes()
busy, frozen = (processes.spawn(name, "sleep", "600") for name in ("busy", "frozen"))
frozen.freeze()
print(processes.directory, busy.process.pid, frozen.process.pid, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_parent(ending):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        directory, *children = parent.stdout.readline().decode().split()
        assert [is_running(pid) for pid in children] == [True, True]
        parent.send_signal(ending)

    wait_for(lambda: not any(map(is_running, children)) and not Path(directory).exists())


def test_children_cannot_see_the_users_cluster(monkeypatch):
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HELM_KUBEAPISERVER", "POD_NAMESPACE"):
        monkeypatch.setenv(name, "the-users-own")
    processes = Processes()
    seen = processes.run("env").stdout
    processes.close()

    assert "the-users-own" not in seen
    assert f"KUBECONFIG={processes.kubeconfig}\n" in seen
    assert not processes.directory.exists()
