import json
import os
import subprocess
import sys

import pytest
import yaml

from descheduler.errors import UserError
from descheduler.kube import kubeconfig
from descheduler.kube.client import connect


@pytest.fixture(autouse=True)
def _no_real_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)


def write(path, name="a", user=None, server="https://127.0.0.1:1", encoding="utf-8", **context):
    cluster = {"server": server, "insecure-skip-tls-verify": True}
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }
    path.write_text(yaml.dump(config), encoding=encoding)
    return path


def test_the_first_file_to_define_a_thing_wins(tmp_path, monkeypatch):
    paths = [
        tmp_path / "absent",
        write(tmp_path / "1", "a", {"tokenFile": "token"}, namespace="team", encoding="utf-16"),
        write(tmp_path / "2", "a", {"token": "shadowed"}),
        write(tmp_path / "3", "b", server="https://127.0.0.1:3"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))
    first = kubeconfig.load(None, None)
    assert (first.user.token_file, first.namespace) == (str(tmp_path / "token"), "team")
    assert kubeconfig.load(None, "b").cluster.server == "https://127.0.0.1:3"
    with pytest.raises(UserError, match="no context named c"):
        kubeconfig.load(None, "c")


def test_in_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    with pytest.raises(UserError, match=r"no cluster to talk to: .*absent does not exist"):
        kubeconfig.load(None, None)
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    with pytest.raises(UserError, match=r"no service account in .* token file does not exist"):
        kubeconfig.load(None, None)
    for name in ("namespace", "token", "ca.crt"):
        (tmp_path / name).write_text("ops")
    target = kubeconfig.load(None, None)
    assert (target.cluster.server, target.namespace) == ("https://[::1]:6443", "ops")
    with pytest.raises(UserError, match="cannot read kubeconfig"):
        kubeconfig.load(tmp_path / "mistyped", None)


@pytest.mark.parametrize(
    "saved",
    [
        lambda config: json.dumps(config, indent="\t"),
        lambda config: yaml.dump(config) + "---\n",
        lambda config: "\ufeff# mine\r\n" + yaml.dump(config).replace("\n", "\r\n"),
    ],
    ids=["json with tabs", "a trailing separator", "bom and crlf"],
)
def test_files_as_people_save_them(tmp_path, saved):
    path = write(tmp_path / "config", user={"token": "t"})
    path.write_text(saved(yaml.safe_load(path.read_text())))
    assert kubeconfig.load(path, None).user.token == "t"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no current context"),
        ("a: [b", "not valid YAML"),
        ("just words", "is not a kubeconfig"),
        ("users: 3", "users: Expected `array`"),
        ("current-context: a", "has no context named a"),
        ("{current-context: a, contexts: [{name: a}]}", "key cluster in context a"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: c, user: u}}],"
            " clusters: [{name: c, cluster: {server: s}}]}",
            "has no user named u",
        ),
    ],
)
def test_an_incomplete_file(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(UserError, match=message):
        kubeconfig.load(tmp_path / "config", None)


def test_reading_a_snapshot_does_not_import_the_client_library():
    modules = "descheduler.cli.main, descheduler.cli.inputs, descheduler.kube.files"
    check = f"import sys, {modules}; print('kubernetes_asyncio' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check]) == b"False\n"


async def test_a_token_serves_while_its_file_is_missing(tmp_path):
    config = write(tmp_path / "config", user={"token": "inline", "tokenFile": "token"})
    async with connect(config) as api:
        assert (await api.headers())["Authorization"] == "Bearer inline"
    (tmp_path / "token").write_text("filed\n")
    async with connect(config) as api:
        assert (await api.headers())["Authorization"] == "Bearer filed"


def test_a_syntax_error_does_not_quote_the_secret(tmp_path):
    (tmp_path / "config").write_text("users:\n- token: hunter2: x")
    with pytest.raises(UserError, match=r"not valid YAML at line 2$"):
        kubeconfig.load(tmp_path / "config", None)


PLUGIN = """
import json, os, pathlib
runs = pathlib.Path(os.environ["RUNS"])
runs.write_text(os.environ["KUBERNETES_EXEC_INFO"] + "\\n" + runs.read_text())
status = {"token": str(runs.read_text().count("\\n")), "expirationTimestamp": os.environ["UNTIL"]}
print(json.dumps({"status": status}))
"""


@pytest.mark.parametrize(("year", "token"), [(2999, "Bearer 1"), (2000, "Bearer 2")])
async def test_an_exec_plugin_runs_again_when_its_token_expires(tmp_path, year, token):
    runs = tmp_path / "runs"
    runs.touch()
    env = {"RUNS": str(runs), "UNTIL": f"{year}-01-01T00:00:00Z"}
    plugin = {
        "command": sys.executable,
        "args": ["-Sc", PLUGIN],
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "provideClusterInfo": True,
        "installHint": None,
    }
    async with connect(write(tmp_path / "config", user={"exec": plugin})) as api:
        assert (await api.headers())["Authorization"] == token
    assert json.loads(runs.read_text().split("\n")[0])["spec"]["cluster"]["server"] == api.server


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"exec": {"command": "./absent", "installHint": "Get\nit."}}, "cannot run .* Get it.$"),
        ({"exec": {"command": "false"}}, "failed with exit code 1"),
        ({"exec": {"command": "true"}}, "did not print an ExecCredential"),
        ({"tokenFile": "absent"}, "cannot read .*absent"),
        ({"token": "a\nX-Other: b"}, "line break"),
        ({"client-certificate-data": "AAAA"}, "unusable client certificate"),
        ({"auth-provider": {"name": "gcp"}}, "use its exec plugin"),
    ],
)
async def test_unusable_credentials(tmp_path, user, message):
    with pytest.raises(UserError, match=message):
        async with connect(write(tmp_path / "config", user=user)):
            pass
