import yaml
from typer.testing import CliRunner

from descheduler.cli.policies import app
from descheduler.errors import UserError
from descheduler.plugins import registry
from descheduler.policy.profiles import home_of
from tests.policy.builders import EXAMPLES, ROOT

UPSTREAM = """\
apiVersion: descheduler/v1alpha1
kind: DeschedulerPolicy
strategies: {RemoveFailedPods: {enabled: true}}
"""


def test_every_strategy_has_a_valid_example():
    result = CliRunner().invoke(app, ["validate", *map(str, EXAMPLES)])
    assert result.exit_code == 0
    for name in registry.built_in():
        assert home_of(name) == "filter" or f"1 profile: {name})" in result.stdout


def test_validate_goes_on_after_a_bad_file(tmp_path):
    missing, good = tmp_path / "missing.yaml", ROOT / "examples/rebalance.yaml"
    result = CliRunner().invoke(app, ["validate", str(missing), "-", str(good)], UPSTREAM + "a: 1")
    assert "rebalance is valid" in result.stdout
    assert isinstance(result.exception, UserError)
    first, second = str(result.exception).splitlines()
    assert first == f"{missing}: No such file or directory"
    assert second.startswith("<stdin>:4: a: unknown key")


def test_convert_keeps_its_remarks_out_of_the_manifest():
    result = CliRunner().invoke(app, ["convert", "-"], UPSTREAM)
    assert yaml.safe_load(result.stdout)["apiVersion"] == "descheduler.io/v1beta1"
    assert "runs as PodStatusPhase" in result.stderr
    assert "service mesh emptyDirs protect no pod" in result.stderr
    assert "differs: RemoveFailedPods can evict more than upstream" in result.stderr
