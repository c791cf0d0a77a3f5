"""Real etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback."""

import json
import secrets
import ssl
import time
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

from descheduler.controller.certificate import self_signed
from descheduler.sandbox.install import KUBERNETES, program, release
from descheduler.sandbox.objects import Manifest
from descheduler.sandbox.processes import Child, Processes, free_port

API_SERVER, SCHEDULER, CONTROLLERS = "kube-apiserver", "kube-scheduler", "kube-controller-manager"
_SOCKET = "etcd:0"  # etcd wants a socket's name to look like a host and port

# The node lifecycle controller is left out, so nodes stay Ready without heartbeats.
_CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "disruption",
    "job",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "replicationcontroller",
    "statefulset",
)
_START_TIMEOUT = 120
# The API version of MutatingAdmissionPolicy, which directing needs and these releases leave off.
MUTATING_POLICY = {"1.32.3": "v1alpha1", "1.33.4": "v1alpha1", "1.34.3": "v1beta1"}


class ControlPlane(Processes):
    """Each `start_` method also restarts its server."""

    def __init__(self, version: str = KUBERNETES) -> None:
        self.version = release(version)
        super().__init__()
        self.certificate, self.key = self.directory / "tls.crt", self.directory / "tls.key"
        certificate, key = self_signed("descheduler-sandbox")  # serves TLS and signs tokens
        self.certificate.write_bytes(certificate)
        self.key.write_bytes(key)
        self._extra_controllers: tuple[str, ...] = ()
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.admin_token = secrets.token_urlsafe()
        (self.directory / "tokens").write_text(f"{self.admin_token},admin,admin,system:masters")
        self.write_kubeconfig(self.kubeconfig, {"token": self.admin_token})

    def write_kubeconfig(self, path: Path, user: Manifest, url: str = "") -> Path:
        """`user` holds credentials, such as `token` or `tokenFile`. `url` may be a proxy's."""
        cluster = {"server": url or self.url, "certificate-authority": str(self.certificate)}
        entries = {
            "cluster": cluster,
            "user": user,
            "context": {"cluster": "sandbox", "user": "sandbox"},
        }
        config = {f"{key}s": [{"name": "sandbox", key: value}] for key, value in entries.items()}
        header = {"apiVersion": "v1", "kind": "Config", "current-context": "sandbox"}
        path.touch(0o600)
        path.write_text(json.dumps(header | config))
        return path

    def start_etcd(self) -> Path:
        """Returns a path to its socket that is short enough, however long TMPDIR is."""
        # Sockets in our private folder, since etcd would let any local user in through a port.
        etcd = self.spawn(
            "etcd",
            program("etcd"),
            "--data-dir=data",
            f"--listen-client-urls=unix://{_SOCKET}",
            f"--advertise-client-urls=unix://{_SOCKET}",
            "--listen-peer-urls=unix://peer:0",
            "--initial-advertise-peer-urls=unix://peer:0",
            "--initial-cluster=default=unix://peer:0",
            "--heartbeat-interval=10",  # a lone member still waits out one election
            "--election-timeout=100",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 << 30}",
            # The API server's caches of idle kinds learn of newer revisions only through this.
            "--experimental-watch-progress-notify-interval=1s",
        )
        deadline = time.monotonic() + _START_TIMEOUT
        while not (self.directory / _SOCKET).exists():
            self._keep_waiting("etcd", deadline)
        return Path(f"/proc/{etcd.process.pid}/cwd", _SOCKET)

    def start_api_server(self, *flags: str, mutating_policy: bool = True, port: int = 0) -> Child:
        """Given a `port`, it starts one more server on the same etcd."""
        if mutating_policy and (served := MUTATING_POLICY.get(self.version)):
            flags += (
                "--feature-gates=MutatingAdmissionPolicy=true",
                f"--runtime-config=admissionregistration.k8s.io/{served}=true",
            )
        return self._serve(
            f"{API_SERVER}-{port}" if port else API_SERVER,
            API_SERVER,
            port or self.port,
            f"--etcd-servers=unix://{_SOCKET}",
            "--authorization-mode=RBAC",
            "--token-auth-file=tokens",
            "--service-account-issuer=https://sandbox.invalid",
            f"--service-account-key-file={self.certificate}",
            f"--service-account-signing-key-file={self.key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            # Each waits for a controller that does not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *flags,
        )

    def start_scheduler(self, config: Manifest | None = None, *flags: str) -> Child:
        """`config` holds fields of a KubeSchedulerConfiguration, such as `profiles`."""
        whole = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
        }
        (self.directory / "scheduler.json").write_text(json.dumps(whole | (config or {})))
        return self._serve(SCHEDULER, SCHEDULER, free_port(), "--config=scheduler.json", *flags)

    def start_controller_manager(self, *extra: str) -> Child:
        """`extra` names more controllers, such as "garbagecollector". It does not wait."""
        self._extra_controllers = extra
        return self.spawn(
            CONTROLLERS,
            program(CONTROLLERS, self.version),
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join((*_CONTROLLERS, *extra))}",
            f"--flex-volume-plugin-dir={self.directory / 'plugins'}",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def _serve(self, name: str, server: str, port: int, *flags: str) -> Child:
        child = self.spawn(
            name,
            program(server, self.version),
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            *flags,
        )
        deadline = time.monotonic() + _START_TIMEOUT
        # Before 1.31 the scheduler has no /readyz.
        path = "/healthz" if server == SCHEDULER and self.version < "1.31" else "/readyz"
        while not self._answers(port, path):
            self._keep_waiting(name, deadline)
        return child

    def _answers(self, port: int, path: str) -> bool:
        trust = ssl.create_default_context(cafile=self.certificate)
        connection = HTTPSConnection("127.0.0.1", port, timeout=5, context=trust)
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def _keep_waiting(self, name: str, deadline: float) -> None:
        if not self.running(name) or time.monotonic() > deadline:
            raise self.children[name].failure("did not start")
        time.sleep(0.05)
