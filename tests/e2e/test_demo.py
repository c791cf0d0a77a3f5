"""`descheduler demo` and `descheduler sandbox`, each on a control plane of its own."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from descheduler.sandbox.install import program
from tests.e2e.harness import DESCHEDULER, is_running, wait_for

BROKEN = "{ so that reading it fails"


@pytest.fixture
def start(tmp_path):
    """Starts a command outside the checkout, and checks afterwards that it left no file."""
    users_own, scratch = tmp_path / "kubeconfig", tmp_path / ("long name " * 12)
    users_own.write_text(BROKEN)
    scratch.mkdir()
    env = os.environ | {"KUBECONFIG": str(users_own), "TMPDIR": str(scratch), "COLUMNS": "100"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    started = []

    def launch(name):
        command = [*DESCHEDULER, name]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=env, process_group=0, **options))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()
    wait_for(lambda: not any(scratch.iterdir()))
    assert users_own.read_text() == BROKEN


def read_until(process, pattern):
    for line in process.stdout:
        if found := re.search(pattern, line):
            return found
    pytest.fail(process.stderr.read())


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_the_demo_rebalances_its_cluster(start):
    demo = start("demo")
    output, errors = demo.communicate()

    assert (demo.returncode, errors) == (0, "")
    outcomes = re.findall(r"node-\d → node-\d +(\w+)", output)
    assert set(outcomes) == {"Improved"}
    assert f"{len(outcomes)} evictions, 0 outages. No workload had more than 1 pod down" in output
    cpu = re.findall(r"node-\d +zone-\w +\S+ +(\d+)% → *(\d+)%", output)
    assert max(int(after) for _, after in cpu) <= 50 < max(int(before) for before, _ in cpu)
    assert "stays: PodDisruptionBudget queue" in output
    assert re.search(r"^ +rebalance +True ", output, re.MULTILINE)


def test_ctrl_c_in_the_demo_leaves_no_process(start):
    demo = start("demo")
    read_until(demo, "rebalance created")
    children = children_of(demo)
    assert len(children) >= 6  # four servers, the operator and the guard

    os.killpg(demo.pid, signal.SIGINT)

    assert (demo.communicate()[1].strip(), demo.returncode) == ("", 130)
    assert not any(map(is_running, children))


def test_the_sandbox_serves_kubectl_until_it_is_terminated(start):
    sandbox = start("sandbox")
    kubeconfig = read_until(sandbox, r"export KUBECONFIG='(.+)'")[1]
    flags = [f"--kubeconfig={kubeconfig}", f"--cache-dir={Path(kubeconfig).parent}"]
    listed = subprocess.check_output([program("kubectl"), *flags, "get", "nodes,dsp", "-oname"])
    assert len(listed.split()) == 6
    children = children_of(sandbox)

    sandbox.terminate()

    wait_for(lambda: not any(map(is_running, children)))
