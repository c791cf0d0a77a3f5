"""Runs a kubeconfig's credential plugin.

kubernetes-asyncio's own runner has no time limit, gives no cluster information, and keeps back
what the plugin prints for the user, such as the address at which to log in.
"""

import asyncio
import os
import sys
from datetime import datetime
from typing import Any

import msgspec

from descheduler.errors import UserError
from descheduler.kube.kubeconfig import ClusterEntry, Exec

_TIMEOUT = 300  # time enough to log in through a browser


class Issued(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: Issued


async def run_plugin(plugin: Exec, cluster: ClusterEntry) -> Issued:
    name = f"credential plugin {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    env = {**os.environ, **{variable.name: variable.value for variable in plugin.env}}
    env["KUBERNETES_EXEC_INFO"] = _exec_info(plugin, cluster, interactive)
    try:
        process = await asyncio.create_subprocess_exec(
            plugin.command,
            *plugin.args,
            env=env,
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        hint = " ".join(plugin.install_hint.split())
        raise UserError(f"cannot run {name}: {error.strerror}. {hint}".strip()) from error
    try:
        output, _ = await asyncio.wait_for(process.communicate(), _TIMEOUT)
    except TimeoutError:
        raise UserError(f"{name} gave no answer in {_TIMEOUT} s") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise UserError(f"{name} failed with exit code {process.returncode}")
    try:
        return msgspec.json.decode(output, type=_ExecCredential).status
    except ValueError as error:
        raise UserError(f"{name} did not print an ExecCredential: {error}") from error


def _exec_info(plugin: Exec, cluster: ClusterEntry, interactive: bool) -> str:
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        configs = {each.get("name"): each.get("extension") for each in cluster.extensions}
        spec["cluster"] = {
            "server": cluster.server,
            "certificate-authority-data": cluster.authorities(),
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "tls-server-name": cluster.tls_server_name,
            "proxy-url": cluster.proxy_url,
            "config": configs.get("client.authentication.k8s.io/exec"),
        }
    info = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    return msgspec.json.encode(info).decode()
