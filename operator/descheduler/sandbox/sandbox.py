"""A control plane with kubelet stand-ins, behind a blocking interface."""

import asyncio
import contextlib
import json
import secrets
import subprocess
import threading
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import Future
from importlib.resources import files
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from descheduler.errors import UserError
from descheduler.sandbox import objects
from descheduler.sandbox.admin import Admin
from descheduler.sandbox.control_plane import (
    API_SERVER,
    CONTROLLERS,
    MUTATING_POLICY,
    SCHEDULER,
    ControlPlane,
)
from descheduler.sandbox.install import KUBERNETES, check_support, program
from descheduler.sandbox.kubelets import Kubelets
from descheduler.sandbox.loading import Loader, refers_to_another
from descheduler.sandbox.objects import Manifest
from descheduler.sandbox.processes import Argument, Child
from descheduler.sandbox.store import Store

T = TypeVar("T")


class Sandbox(ControlPlane):
    """A context manager. It has a thread and event loop of its own, so any code can call it.

    With `controllers=False` only etcd and the API server start, and nothing acts on what is loaded.
    `version` is that of Kubernetes, such as "1.30".
    """

    def __init__(self, *, controllers: bool = True, version: str = KUBERNETES) -> None:
        check_support()
        super().__init__(version)
        self._controlled = controllers
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._admin = self._wait(self._connect())
        self.kubelets = Kubelets(self._admin)
        self._kubelet_task: Future[None] | None = None
        self._standard: dict[str, Child] = {}  # the processes that a reset can keep

    async def _connect(self) -> Admin:
        return Admin(self.url, self.admin_token, self.certificate)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._store = Store(self.start_etcd())
            self.start_api_server()
            self._wait(self._store.remember())
            if self._controlled:
                self.start_controllers()
            self._standard = dict(self.children)
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._wait(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        super().close()

    async def _disconnect(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._admin.session.close()

    def start_controllers(self) -> None:
        """Starts whichever of the controller manager, the kubelets and the scheduler is down."""
        if not self.running(CONTROLLERS):
            self.start_controller_manager()
        if self._kubelet_task is None:
            self._kubelet_task = asyncio.run_coroutine_threadsafe(self.kubelets.run(), self._loop)
        if not self.running(SCHEDULER):
            self.start_scheduler()

    def stop_controllers(self) -> None:
        """Leaves only the scheduler to act on objects, until `start_controllers` or `reset`."""
        self.kill(CONTROLLERS)
        task, self._kubelet_task = self._kubelet_task, None
        if task and not task.cancel():
            task.result()  # a callback has raised

    def reset(self) -> None:
        """Returns to the state just after entry, with no other process and new `kubelets`."""
        self.stop_controllers()
        for name, child in list(self.children.items()):
            if child is self._standard.get(name):
                child.thaw()
            else:
                self.kill(name)
        if not self.running(API_SERVER):
            self.start_api_server()
            self.kill(SCHEDULER)  # it would take its time to reconnect
        self._wait(self._store.restore())
        self.kubelets = Kubelets(self._admin)
        if self._controlled:
            self.start_controllers()
        self._standard = dict(self.children)

    def load(self, manifests: Iterable[Manifest]) -> None:
        """Creates objects with their status and owners, and any namespace that they need.

        The server assigns new UIDs and creation times. The manifests are left as they are.
        """
        manifests = list(manifests)
        with contextlib.ExitStack() as afterwards:
            # A controller that saw a workload before its pods would make pods of its own.
            if any(map(refers_to_another, manifests)) and self.running(CONTROLLERS):
                self.kill(CONTROLLERS)
                afterwards.callback(self.start_controller_manager, *self._extra_controllers)
            afterwards.callback(setattr, self.kubelets, "paused", self.kubelets.paused)
            self.kubelets.paused = True
            self._wait(Loader(self._admin).load(manifests))

    def request(self, method: str, path: str, body: object = None) -> Manifest:
        """As the administrator. A PATCH is a merge patch. Raises `admin.Refused`."""
        return self._wait(self._admin.request(method, path, body))

    def _path(self, kind: str, name: str, namespace: str | None) -> str:
        return self._wait(self._admin.path(kind, name, namespace))

    def get(self, kind: str, name: str, namespace: str = "default") -> Manifest:
        return self.request("GET", self._path(kind, name, namespace))

    def items(self, kind: str, namespace: str | None = None, selector: str = "") -> list[Manifest]:
        query = urlencode({"labelSelector": selector})
        listing = self.request("GET", f"{self._path(kind, '', namespace)}?{query}")
        return [{"apiVersion": listing["apiVersion"], "kind": kind} | i for i in listing["items"]]

    def patch(self, kind: str, name: str, patch: Manifest, namespace: str = "default") -> Manifest:
        """A merge patch. For a subresource, give a name such as `web-0/status`."""
        return self.request("PATCH", self._path(kind, name, namespace), patch)

    def delete(self, kind: str, name: str, namespace: str = "default") -> None:
        self.request("DELETE", self._path(kind, name, namespace))

    def kubectl(
        self, *args: Argument, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        return self._client(program("kubectl"), args, stdin, check)

    def helm(
        self, *args: Argument, stdin: str = "", check: bool = True, version: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        return self._client(program("helm", version), args, stdin, check)

    def _client(
        self, client: Path, args: Sequence[Argument], stdin: str, check: bool
    ) -> subprocess.CompletedProcess[str]:
        done = self.run(client, *args, stdin=stdin)
        if check and done.returncode:
            command = " ".join(map(str, (client.name, *args)))
            raise UserError(f"{command} failed: {done.stderr.strip()}")
        return done

    def apply(self, *manifests: Manifest) -> str:
        """Runs `kubectl apply` on them, and returns what it printed."""
        listing = {"apiVersion": "v1", "kind": "List", "items": manifests}
        return self.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(listing)).stdout

    def install_gate(self) -> None:
        """Installs what the chart does for directing, if this Kubernetes can have it."""
        if served := MUTATING_POLICY.get(self.version):
            gate = (files(__package__) / "directing.yaml").read_text(encoding="utf-8")
            self.kubectl("apply", "--server-side", "-f-", stdin=gate.replace("v1beta1", served))

    def token(self, account: str, namespace: str = "default") -> str:
        """A new token for a ServiceAccount that exists."""
        path = self._path("ServiceAccount", f"{account}/token", namespace)
        return str(self.request("POST", path, {"spec": {}})["status"]["token"])

    def kubeconfig_for(self, account: str, namespace: str = "default") -> Path:
        path = self.directory / f"{account}-{secrets.token_hex(4)}.kubeconfig"
        return self.write_kubeconfig(path, {"token": self.token(account, namespace)})

    def aggregate(self, group: str, version: str, port: int) -> None:
        """Has the API server pass a group on to an HTTPS server on a loopback port.

        That server can use our `certificate` and `key`. It must answer GET /apis/GROUP/VERSION.
        """
        name = group.replace(".", "-")
        target = {"type": "ExternalName", "externalName": "localhost"}
        route = {
            "group": group,
            "version": version,
            "service": {"name": name, "namespace": "kube-system", "port": port},
            "insecureSkipTLSVerify": True,  # it would expect the Service's name
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        self.load([objects.manifest("Service", name, "kube-system", spec=target)])
        registration = {"metadata": {"name": f"{version}.{group}"}, "spec": route}
        self.request("POST", self._path("APIService", "", None), registration)
