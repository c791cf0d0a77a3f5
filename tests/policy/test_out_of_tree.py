import json
import os
import subprocess
import sys

import pytest

from descheduler.plugins import registry
from descheduler.policy.compile import InvalidPolicy, compile_policy
from descheduler.sandbox.objects import node, workload
from tests.policy.builders import ROOT

EXAMPLE = ROOT / "examples/plugin"
FAULTY = """
from pydantic import model_validator
from descheduler.plugins.args import Model
from descheduler.plugins.contract import Evictor, Strategy

class Misnamed(Strategy): ...
class Untyped(Strategy):
    Args = dict
class Sorter(Evictor):
    def sort(self, context, pod): return pod.name
class Fussy(Strategy):
    class Args(Model):
        @model_validator(mode="after")
        def check(self): raise KeyError("oops")
class Stillborn(Strategy):
    def __init__(self, args): raise OSError("no licence")
"""
ENTRY_POINTS = """
[descheduler.plugins]
Missing = no_such_module:Missing
Plain = json:loads
Alias = faulty:Misnamed
RemoveDuplicates = faulty:Misnamed
""" + "".join(f"{name} = faulty:{name}\n" for name in ("Untyped", "Sorter", "Fussy", "Stillborn"))


def test_the_example_package_installs_and_plans(tmp_path):
    site, snapshot = tmp_path / "site", tmp_path / "cluster.json"
    install = ["install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *install, EXAMPLE], check=True)
    objects = [node("old", labels={"pool": "old"}), node("new"), *workload("web", ["old"])]
    objects += workload("db", ["old"], container={"image": "postgres:17"})
    snapshot.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def run(*args, stdin=None):
        command, env = [sys.executable, "-m", "descheduler", *args], {"PYTHONPATH": str(site)}
        return subprocess.run(
            command, env=os.environ | env, input=stdin, capture_output=True, text=True
        )

    planned = run("plan", EXAMPLE / "policy.yaml", "--snapshot", snapshot, "-o", "json").stdout
    evictions = json.loads(planned)["evictions"]
    assert [(each["pod"], each["strategy"]) for each in evictions] == [
        ("web-0", "EmptyRetiredNodes")
    ]
    assert "it runs postgres:17" in planned

    misspelt = (EXAMPLE / "policy.yaml").read_text().replace("prefixes", "prefixs")
    refused = run("validate", "-", stdin=misspelt)
    assert refused.returncode == 1
    assert "args.prefixs: unknown key; did you mean prefixes?" in refused.stderr


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    (tmp_path / "faulty.py").write_text(FAULTY)
    (info := tmp_path / "faulty-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    caches = (registry._installed, registry.load)
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


def enabling(name, point):
    return {
        "profiles": [{"pluginConfig": [{"name": name}], "plugins": {point: {"enabled": [name]}}}]
    }


@pytest.mark.parametrize(
    ("name", "point", "said"),
    [
        ("Missing", "deschedule", "no_such_module:Missing fails to load: ModuleNotFoundError"),
        ("Plain", "deschedule", "neither a Strategy nor an Evictor"),
        ("Alias", "deschedule", "which is not its class's name"),
        ("Untyped", "deschedule", "do not derive from descheduler.plugins.args.Model"),
        ("RemoveDuplicates", "balance", "two plugins are called RemoveDuplicates"),
        ("Fussy", "deschedule", "failed to check them: KeyError"),
        ("Stillborn", "deschedule", "failed to start: OSError"),
        ("Sorter", "filter", "does not run at this extension point; list it under plugins.sort"),
    ],
)
def test_a_faulty_plugin_is_a_clear_error(faulty, name, point, said):
    with pytest.raises(InvalidPolicy, match=said):
        compile_policy(enabling(name, point))


def test_a_faulty_plugin_troubles_only_policies_that_name_it(faulty):
    (profile,) = compile_policy(enabling("Sorter", "sort")).settings.profiles
    assert [evictor.name for evictor in profile.sort] == ["Sorter", "DefaultEvictor"]
