"""Follows the Dockerfile's steps without a container engine, and runs what they build."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from descheduler.sandbox import objects
from descheduler.sandbox.objects import node, taint, workload
from tests.e2e.harness import ACCOUNT, NAMESPACE, ROOT, wait_for
from tests.e2e.operating import condition

PREFIX = "/opt/descheduler"
NAMELESS = dict.fromkeys(("LOGNAME", "USER", "LNAME", "USERNAME"), "")  # as the image's user is

# Stands in for a read-only root: the first attempt to write anywhere ends the process.
READ_ONLY = """
import os, sys

def refuse_writes(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "os.mkdir" or writes and not isinstance(args[0], int) and args[0] != os.devnull:
        os.write(2, f"wrote to {args[0]}".encode())
        os._exit(70)

sys.addaudithook(refuse_writes)
"""


def instructions():
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(r"^([A-Z]+) (.*)$", text, re.MULTILINE)


def build(context: Path, prefix: Path):
    """Carries out the first stage."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for verb, text in instructions():
        if verb == "COPY" and text.startswith("--from"):
            return
        if verb == "COPY":
            *sources, target = text.split()
            (context / target).mkdir(parents=True, exist_ok=True)
            for source in (ROOT / name for name in sources):
                if source.is_dir():
                    shutil.copytree(source, context / target, symlinks=True, dirs_exist_ok=True)
                else:
                    shutil.copy(source, context / target)
        if verb == "RUN":
            command, env = text.replace(PREFIX, str(prefix)), os.environ | {"PATH": path}
            subprocess.run(command, shell=True, check=True, cwd=context, env=env)


def as_user(user):
    """Root's own Python may be in a private folder, so the user keeps the right to read."""
    if os.geteuid():
        return []
    uid, gid = user.split(":")
    keep = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
    return ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups", *keep]


@pytest.mark.timeout(600)
def test_the_operator_runs_from_the_images_files_unprivileged_and_writes_nothing(
    cluster, operator, record, tmp_path
):
    prefix, last = tmp_path / "venv", dict(instructions())
    build(tmp_path / "source", prefix)
    shutil.rmtree(tmp_path / "source")
    (packages,) = prefix.glob("lib/*/site-packages")
    (packages / "read_only.py").write_text(READ_ONLY)
    entrypoint = json.loads(last["ENTRYPOINT"].replace(PREFIX, str(prefix)))

    demo = cluster.run(*entrypoint, "demo")
    assert "the sandbox extra is not installed" in demo.stderr
    packed = packages / "descheduler/sandbox/rebalance.yaml"
    assert packed.read_text() == (ROOT / "examples/rebalance.yaml").read_text()

    subprocess.run(
        [prefix / "bin/python", "-m", "py_compile", packages / "read_only.py"], check=True
    )
    (packages / "read_only.pth").write_text("import read_only\n")
    cluster.load([node("a", taints=[taint("old")]), node("b"), *workload("web", ["a", "b"])])
    cluster.apply(objects.policy({"RemovePodsViolatingNodeTaints": {}}))
    replica = cluster.spawn(
        "image",
        *as_user(last["USER"]),
        *entrypoint,
        *json.loads(last["CMD"]),
        "--port=0",
        f"--kubeconfig={cluster.kubeconfig_for(ACCOUNT, NAMESPACE)}",
        env={"HOME": "/nonexistent", "POD_NAMESPACE": NAMESPACE} | NAMELESS,
    )

    wait_for(lambda: record.names or not replica.alive)
    assert record.names == ["web-0"], replica.log()
    # kopf alone tells of this one, since the first list is over.
    cluster.apply(objects.policy({"RemovePodsViolatingNodeTaints": {}}, "second", suspend=True))
    condition(cluster, "Ready", "Suspended", "second")
    assert "Uid:\t0\t" not in Path(f"/proc/{replica.process.pid}/status").read_text()
    assert replica.terminate() == 0, replica.log()
    assert all(" INFO " in line for line in replica.log().splitlines()), replica.log()
