import json
import os
import sys
from types import SimpleNamespace

import pytest

from descheduler.cli.main import main
from descheduler.sandbox.objects import policy
from tests.planning.helpers import flatten
from tools.example_snapshot import as_snapshot


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "0")
    monkeypatch.setattr("os.get_terminal_size", lambda *_: os.terminal_size((0, 0)))  # a pipe
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["descheduler", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


@pytest.fixture
def files(tmp_path):
    def files(objects, plugins, **fields):
        (tmp_path / "policy.json").write_text(json.dumps(policy(plugins, **fields)))
        (tmp_path / "cluster.json").write_text(as_snapshot(flatten(objects)))
        return "policy.json", "--snapshot", "cluster.json"

    return files
