"""Child processes, and a scratch folder, that cannot outlive this process."""

import os
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from descheduler.errors import UserError

# The guard leads the children's process group and reads a pipe that only we hold. However we end,
# SIGKILL included, the pipe closes. The kernel hangs up on an orphaned group with a frozen member.
_GUARD = "trap '' HUP; read -r line; rm -rf -- \"$0\"; kill -KILL 0"
# These could point a child at the user's own cluster.
_FOREIGN_VARIABLES = ("KUBE", "HELM_", "ETCD_", "POD_NAME")

Argument = str | os.PathLike[str]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    log_file: Path

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def failure(self, what: str) -> UserError:
        """The log goes with the folder, so the error carries the end of it."""
        headline = f"{self.log_file.stem} {what}. Its log ends:"
        return UserError("\n".join([headline, *self.log().splitlines()[-5:]]))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def terminate(self, timeout: float = 30) -> int:
        """Asks it to stop, and returns its exit code."""
        self.process.terminate()
        return self.process.wait(timeout)

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)


class Processes:
    """Children run in a process group of their own, so a Ctrl-C reaches only us."""

    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="descheduler-"))
        self.kubeconfig = self.directory / "kubeconfig"
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, self.directory], stdin=subprocess.PIPE, process_group=0
        )
        self.children: dict[str, Child] = {}

    def environment(self) -> dict[str, str]:
        """Ours, except that Kubernetes clients see the sandbox and nothing else."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_VARIABLES)}
        folders = ("KUBECACHEDIR", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME")
        return (
            kept
            | dict.fromkeys(folders, str(self.directory / "clients"))
            | dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")
            | {"KUBECONFIG": str(self.kubeconfig), "KUBERC": "off"}
        )

    def spawn(self, name: str, *command: Argument, env: dict[str, str] | None = None) -> Child:
        """Starts a child in the scratch folder, in place of any other of that name."""
        self.kill(name)
        log_file = self.directory / f"{name}.log"
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=self.environment() | (env or {}),
                process_group=self._guard.pid,
            )
        self.children[name] = Child(process, log_file)
        return self.children[name]

    def run(self, *command: Argument, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self.environment(),
            process_group=self._guard.pid,
        )

    def running(self, name: str) -> bool:
        return name in self.children and self.children[name].alive

    def check_alive(self) -> None:
        for child in self.children.values():
            if not child.alive:
                raise child.failure("has stopped")

    def kill(self, name: str) -> None:
        if child := self.children.pop(name, None):
            child.kill()

    def close(self) -> None:
        for name in list(self.children):
            self.kill(name)
        self._guard.communicate()
