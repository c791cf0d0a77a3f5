"""Upstream's command line and the operator's, up to the point where they would connect."""

import json
import subprocess
import sys

import pytest
import yaml

from descheduler.cli import go_flags, run
from descheduler.cli.main import app
from descheduler.controller import logs, start
from descheduler.errors import UserError
from descheduler.kube.lease import Election
from descheduler.sandbox import objects

BODY = objects.policy_spec({"RemoveDuplicates": {}})


@pytest.fixture
def command(tmp_path, monkeypatch, caplog):
    """Runs the command line, and returns the way of starting that it chose, with its arguments."""

    class Started(Exception):
        pass

    def stop_at(mode):
        def started(*args):
            raise Started(mode, *args)

        return started

    for mode in ("operator", "once", "repeatedly"):
        monkeypatch.setattr(start, mode, stop_at(mode))
    monkeypatch.setattr(run.gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(logs, "configure", lambda *_: None)
    monkeypatch.setenv("POD_NAMESPACE", "ours")
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    def call(line, **values):
        file = tmp_path / "values.yaml"
        file.write_text(yaml.safe_dump({"deschedulerPolicy": BODY, **values}))
        prefix = [] if "operator" in line else ["--policy-config-file", str(file)]
        with pytest.raises(Started) as started:
            app([*prefix, *line.split()], standalone_mode=False)
        return started.value.args

    return call


@pytest.mark.parametrize(
    ("line", "dry"),
    [
        ("", False),
        ("--dry-run", True),
        ("--dry-run=true --v=3", True),
        ("-v=3 --dry_run=1", True),
        ("-v 3 --dry-run=false", False),
        ("--dry-run --dry-run=false", False),
        ("--feature-gates EvictionsInBackground=true --dry-run", True),
        ("--descheduling-interval=0s --secure-port=0 --leader-elect=false", False),
    ],
)
def test_flags_are_read_as_go_reads_them(command, line, dry):
    mode, _, [(_, policy)] = command(line)
    assert (mode, policy.spec.dry_run) == ("once", dry)


def test_no_flag_lifts_a_dry_run_that_the_file_asks_for(command):
    *_, [(_, policy)] = command("--dry-run=false", cmdOptions={"dry-run": None})
    assert policy.spec.dry_run


def test_only_a_flag_keeps_the_process_running(command, caplog):
    values = {"kind": "Deployment", "deschedulingInterval": "15m"}
    assert command("", **values)[0] == "once"
    assert "--keep-running would follow the file's 15m" in caplog.text
    for line, cadence in (("--keep-running", "15m"), ("--descheduling-interval 2m", "2m")):
        mode, _, listener, [(_, policy)] = command(line, **values)
        assert (mode, policy.spec.cadence) == ("repeatedly", cadence)
        assert (listener.address, listener.port, bool(listener.tls)) == ("127.0.0.1", 10258, True)


def test_the_interval_flag_replaces_the_files_schedule(command):
    *_, [(_, policy)] = command("--descheduling-interval=1m", schedule="0 3 * * *")
    assert (policy.spec.schedule, policy.spec.interval.seconds) == (None, 60)


def test_in_a_pod_upstreams_probes_can_reach_us_but_the_operator_must_be_told(command, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert command("--keep-running")[2].address == "0.0.0.0"
    assert command("operator")[2].address == run.LOOPBACK


@pytest.mark.parametrize(
    ("line", "election"),
    [
        ("operator", Election("ours", "descheduler-operator", 15, 10, 2)),
        ("operator --leader-elect=false", None),
        ("--keep-running", None),
        ("--keep-running --leader-elect --dry-run", None),
        (
            "--keep-running --leader-elect=true --leader-elect-retry-period=1m",
            Election("kube-system", "descheduler", 137, 107, 60),
        ),
    ],
)
def test_elections(command, line, election):
    assert command(line)[1].election == election


@pytest.mark.parametrize("flag", [*go_flags.IGNORED_SWITCHES, *go_flags.IGNORED_VALUES])
def test_a_harmless_flag_is_accepted_with_a_notice(command, caplog, flag):
    assert command(f"{flag}=50")[0] == "once"
    assert f"{flag} is ignored" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--dry-run=yes", "takes true or false"),
        ("--kubeconfig --dry-run", "--kubeconfig needs a value"),
        ("--vmodule --dry-run", "--vmodule needs a value"),
        ("--dry-run operator", "--dry-run cannot come before"),
        ("--descheduling-interval=5", "--descheduling-interval: '5' is not a duration"),
        ("--leader-elect", "needs --descheduling-interval"),
        ("--client-connection-qps=0.5", "would not slow evictions"),
        ("--tls-cipher-suites=X", "not supported"),
        ("--keep-running --tls-cert-file=a", "go together"),
        ("operator --leader-elect-lease-duration=5s", "must exceed the renew deadline"),
        ("operator --leader-elect-resource-lock=endpoints", "can only be leases"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused(command, line, cause):
    with pytest.raises(UserError, match=cause):
        command(line)


@pytest.mark.parametrize("as_json", [False, True])
def test_a_log_record_is_one_line_whatever_it_holds(as_json):
    code = (
        "import logging; from descheduler.controller import logs;"
        f"logs.configure({as_json}, 3); log = logging.getLogger('descheduler.x');"
        "log.debug('hidden'); log.info('pod %s', 'a\\nb\\x1b', extra={'node': 'n1'})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    (line,) = done.stderr.splitlines()
    if as_json:
        fields = json.loads(line)
        assert (fields["level"], fields["msg"], fields["node"]) == ("INFO", "pod a\nb\x1b", "n1")
    else:
        assert line.endswith("Z INFO pod a\\nb\\x1b")
