"""What the real API server makes of the CRD and the admission policy."""

import json
import subprocess

import pytest
import yaml

from descheduler.policy import admission
from descheduler.policy.compile import InvalidPolicy, compile_resource
from descheduler.policy.document import API_VERSION, KIND, PLURAL
from descheduler.sandbox.admin import Refused
from descheduler.sandbox.objects import node
from tests.e2e.harness import DESCHEDULER, ROOT, wait_for
from tests.policy.builders import EXAMPLES, STRAY, resource, running, stray_key_everywhere

POLICIES = f"/apis/{API_VERSION}/{PLURAL}"
TYPO = resource(running("RemoveDuplicates", {"namespaces": {"exlude": ["payments"]}}))


def refusal(cluster, policy):
    try:
        cluster.request("POST", f"{POLICIES}?dryRun=All", policy)
    except Refused as error:
        return str(error)
    return ""


def holding(cluster, name, kind):
    conditions = cluster.get(KIND, name)["status"].get("conditions", [])
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, "True")), None)


@pytest.fixture
def guarded(cluster, crds):
    wait_for(lambda: "exlude" in refusal(cluster, TYPO))
    return cluster


def test_unknown_keys_are_rejected_by_name_through_any_client(guarded):
    for flags in ([], ["--validate=false"], ["--validate=false", "--server-side"]):
        done = guarded.kubectl("apply", "-f-", *flags, stdin=json.dumps(TYPO), check=False)
        assert done.returncode == 1
        assert "pluginConfig[RemoveDuplicates].args.namespaces.exlude" in done.stderr
    for policy in stray_key_everywhere():
        assert STRAY in refusal(guarded, policy), policy

    nulls = [None, {"pluginConfig": None}, {"pluginConfig": [None, {"name": None, "args": None}]}]
    for spec in (None, {"profiles": None}, {"profiles": nulls}):
        assert STRAY in refusal(guarded, resource(spec) | {STRAY: None})

    guarded.apply(resource({}))
    with pytest.raises(Refused, match=r"spec\.dryrun"):
        guarded.request("PATCH", f"{POLICIES}/test", {"spec": {"dryrun": True}})

    # The largest policy is within the API server's limits on the cost of CEL.
    args = {"states": ["Running"], "conditions": [{"type": "Ready"}] * 20}
    profiles = running("PodLifeTime", args)["profiles"] * 99 + TYPO["spec"]["profiles"]
    assert "exlude" in refusal(guarded, resource({"profiles": profiles}, "large"))


def test_a_label_that_kubectl_would_drop_is_rejected(guarded):
    args = {"maxPodLifeTimeSeconds": 1, "labelSelector": {"matchLabels": {"restart": None}}}
    written = json.dumps(resource(running("PodLifeTime", args)))
    done = guarded.kubectl("apply", "-f-", stdin=written, check=False)
    assert done.returncode == 1
    assert '"matchLabels":{"restart":null' in done.stderr


def test_another_manager_can_apply_the_same_manifests(guarded):
    for manager in ("one", "another"):
        done = guarded.kubectl(
            "apply", "--server-side", f"--field-manager={manager}", "-f", ROOT / "crds", check=False
        )
        assert done.returncode == 0, done.stderr


def test_without_the_admission_policy_unknown_keys_reach_the_handler(guarded, operator):
    guarded.kubectl("delete", "validatingadmissionpolicybinding", admission.NAME)
    wait_for(lambda: not refusal(guarded, TYPO))
    for policy in stray_key_everywhere():
        stored = guarded.request("POST", f"{POLICIES}?dryRun=All", policy)
        with pytest.raises(InvalidPolicy, match=f"{STRAY}: unknown key"):
            compile_resource(stored)

    operator()
    for policy in (TYPO, resource({}, "beside") | {"dryRun": True}):
        guarded.kubectl("apply", "--validate=false", "-f-", stdin=json.dumps(policy))
    for name, said in (("test", "did you mean exclude?"), ("beside", "dryRun belongs under spec")):
        assert said in wait_for(lambda name=name: holding(guarded, name, "Stalled"))["message"]


def test_the_operator_runs_every_example(cluster, operator):
    cluster.load([node("n1"), node("n2")])
    operator()
    cluster.kubectl("apply", *(f"--filename={example}" for example in EXAMPLES))
    for example in EXAMPLES:
        wait_for(lambda name=example.stem: cluster.get(KIND, name)["status"].get("nextRunTime"))
        assert not holding(cluster, example.stem, "Stalled")


def test_what_is_admitted_arrives_as_it_was_written(guarded):
    for example in EXAMPLES:
        written = yaml.safe_load(example.read_text())
        stored = guarded.request("POST", POLICIES, written)
        assert stored["spec"] == {"dryRun": False} | written["spec"]
        assert stored["status"] == {"observedGeneration": -1}

    foreign = {"name": "SomeoneElses", "args": {"states": 3, "namespaces": "a", "more": [{}]}}
    out_of_range = {"thresholds": {"cpu": 200}, "targetThresholds": {"cpu": None}}
    for spec in (
        {"profiles": [{"pluginConfig": [foreign]}]},
        running("LowNodeUtilization", out_of_range),
        running("DefaultEvictor", {"kind": "DefaultEvictorArgs", "nodeFit": ["Volumes"]}),
        running("DefaultEvictor", {"nodeFit": True}, disruption={"maxUnavailable": 2}),
        {"presetEvictor": {"labelSelector": {"matchLabels": {"app": None}}}},
    ):
        stored = guarded.request("POST", f"{POLICIES}?dryRun=All", resource(spec))
        assert stored["spec"] == {"dryRun": False} | spec

    empty = running("RemoveDuplicates", None, interval=None, windows=None)
    empty["profiles"][0]["plugins"]["deschedule"] = {"enabled": None}
    for name, flags in (("client", []), ("server", ["--server-side"])):
        guarded.kubectl("apply", "-f-", *flags, stdin=json.dumps(resource(empty, name)))
        (profile,) = compile_resource(guarded.get(KIND, name)).settings.profiles
        assert [strategy.name for strategy in profile.strategies] == ["RemoveDuplicates"]


def test_converted_output_applies_and_fields_are_explained(guarded):
    values = """
        schedule: "*/10 * * * *"
        deschedulerPolicy:
          strategies:
            PodLifeTime:
              enabled: true
              params:
                labelSelector: {matchLabels: {short: "y", build: "1e3"}}
                podLifeTime: {maxPodLifeTimeSeconds: 2.592e+06}
    """
    converted = subprocess.run(
        [*DESCHEDULER, "convert", "-"], input=values, capture_output=True, text=True, check=True
    )
    guarded.kubectl("apply", "-f-", stdin=converted.stdout)
    (profile,) = compile_resource(guarded.get(KIND, "default")).settings.profiles
    assert profile.strategies[0].args.label_selector.match_labels == {"short": "y", "build": "1e3"}
    assert profile.strategies[0].args.max_pod_life_time_seconds == 2592000

    header = guarded.kubectl("get", "dsp").stdout.splitlines()[0]
    assert " ".join(header.split()) == "NAME READY SCHEDULE DRY RUN LAST RUN EVICTED TOTAL AGE"
    field = "dsp.spec.profiles.pluginConfig.args.podProtections.defaultDisabled"
    wait_for(lambda: "RunningJobs" in guarded.kubectl("explain", field, check=False).stdout)
