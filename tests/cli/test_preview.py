import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from descheduler.cli.bars import node_bars
from descheduler.cli.lines import plan_lines
from descheduler.cli.view.nodes import view_nodes, view_ranges
from descheduler.cli.view.plans import view_plan
from descheduler.planning.plan import NodeLoad
from descheduler.sandbox.objects import budget, node, policy, taint, workload
from tests.planning.helpers import LOW, TAINTS, flatten, nodes, planned, retiring
from tools.example_snapshot import A1, C1, C2

ROOT = Path(__file__).parents[2]
POLICY, SNAPSHOT = ROOT / "examples/rebalance.yaml", ROOT / "examples/snapshot.json"
EXAMPLE = (POLICY, "--snapshot", SNAPSHOT)


def test_the_example_gives_a_first_result(run):
    done = run("plan", *EXAMPLE)
    assert (done.code, done.err) == (0, "")
    document = json.loads(run("plan", *EXAMPLE, "-o", "json").out)
    assert {each["strategy"] for each in document["evictions"]} == {
        "RemoveDuplicates",
        "LowNodeUtilization",
    }
    for each in document["evictions"]:
        (line,) = [line for line in done.out.splitlines() if f"/{each['pod']} " in line]
        assert f"{each['node']} → {each['landing']}" in line
        assert each["why"] in line
    assert "PodDisruptionBudget payments" in done.out
    assert max(each["after"]["cpu"] for each in document["nodes"]) <= 50


def keys(value):
    if isinstance(value, list):
        return {key for item in value for key in keys(item)}
    return set(value) | keys(list(value.values())) if isinstance(value, dict) else set()


@pytest.mark.parametrize(
    "command",
    [
        ("plan", *EXAMPLE),
        ("simulate", *EXAMPLE, "--remove-node", "topology.kubernetes.io/zone=eu-west-1a"),
        ("explain", "deploy/web", "-n", "shop", "--policy", *EXAMPLE),
    ],
)
def test_json_and_yaml_are_alike_and_every_key_is_documented(run, command):
    document = json.loads(run(*command, "-o", "json").out)
    assert yaml.load(run(*command, "-o", "yaml").out, yaml.CSafeLoader) == document
    manual = (ROOT / "docs/commands.md").read_text().replace("[]", "")
    assert {key for key in keys(document) if f"`{key}`" not in manual} == set()


def test_the_output_does_not_depend_on_the_process(run):
    arguments = ["plan", *map(str, EXAMPLE), "-o", "json"]
    other = subprocess.run([sys.executable, "-m", "descheduler", *arguments], capture_output=True)
    assert other.stdout.decode() == run(*arguments).out


def test_exit_codes(run, files):
    assert run("plan", *EXAMPLE, "--exit-code").code == 3
    assert run("plan", *EXAMPLE, "--exit-code", "-n", "kube-system").code == 0
    assert run("simulate", *EXAMPLE, "--exit-code").code == 3
    cluster = [nodes(2), workload("web", ["n1", "n2"], "3")]
    idle = run("plan", *files(cluster, {"LowNodeUtilization": LOW}), "--exit-code")
    assert (idle.code, "cpu 20%" in idle.out.splitlines()[0]) == (0, True)
    endless = files(cluster, {"PodStatusPhase": {"podStatuses": ["Running"]}})
    looping = run("simulate", *endless, "--exit-code")
    assert (looping.code, "Never comes to rest" in looping.out) == (4, True)


def test_a_strategy_that_fails_does_not_pass_for_an_empty_plan(run, monkeypatch):
    monkeypatch.setattr("descheduler.plugins.strategies.duplicates.RemoveDuplicates.plan", None)
    done = run("plan", *EXAMPLE, "--exit-code")
    assert (done.code, done.err.startswith("error: RemoveDuplicates failed")) == (1, True)


def test_simulate_changes_nodes_first(run):
    changes = ("--add-node", f"{C1}:2", "--cordon", C2, "--remove-node", A1)
    document = json.loads(run("simulate", *EXAMPLE, *changes, "-o", "json").out)
    pods = {each["name"]: each["after"]["pods"] for each in document["nodes"]}
    assert A1 not in pods
    assert pods[C2] < min(pods[f"{C1}-new-1"], pods[f"{C1}-new-2"])
    assert len(document["changes"]) == 3


@pytest.mark.parametrize(
    "pod",
    [
        ("data/postgres-0",),
        ("postgres-0", "-n", "data"),
        ("pod/postgres-0", "-ndata"),
        ("sts/postgres", "-ndata"),
        ("statefulsets.apps/postgres", "-ndata"),
        ("data/StatefulSet/postgres",),
    ],
)
def test_explain_takes_kubectls_ways_to_name_a_pod(run, pod):
    assert "data/postgres-0 stays" in run("explain", *pod, "-p", *EXAMPLE).out


def test_explain_lists_a_workloads_pods_and_explains_one_that_would_go(run, files):
    objects = [retiring(), node("n2"), workload("web", ["n2", "n1", "n2"])]
    answer = json.loads(
        run("explain", "deploy/web", "-p", *files(objects, {TAINTS: {}}), "-ojson").out
    )
    assert answer["pod"] == "web-1"
    fates = [(each["pod"], each["evicted"]) for each in answer["replicas"]]
    assert fates == [("web-1", True), ("web-0", False), ("web-2", False)]


def test_a_namespace_may_be_named_like_a_kind(run, files):
    objects = [retiring(), node("n2"), workload("web", ["n1"], namespace="jobs")]
    assert (
        "would be evicted" in run("explain", "jobs/web-0", "-p", *files(objects, {TAINTS: {}})).out
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("plan", "gone.yaml"), "gone.yaml: No such file"),
        (("plan", POLICY), "no-kubeconfig"),
        (("plan", POLICY, "--snapshot", "gone.json"), "cannot read gone.json"),
        (("plan", POLICY, "--snapshot", POLICY), "holds no nodes"),
        (("plan", *EXAMPLE, "--name", "other"), "no policy named other; it has rebalance"),
        (("plan", *EXAMPLE, "--html", "gone/page.html"), "cannot write gone/page.html"),
        (("plan", "-", "--snapshot", "-"), "cannot both come from standard input"),
        (("plan", *EXAMPLE, "--html", "/dev/full"), "No space left"),
        (("explain", "web-0", "--snapshot", SNAPSHOT), "name a file with --policy"),
        (("explain", "postgres", "-p", *EXAMPLE), "did you mean data/postgres-0?"),
        (("explain", "deploy/web", "-p", *EXAMPLE), "deployment web; did you mean -n shop?"),
        (("explain", "shop/web-0", "-n", "data", "-p", *EXAMPLE), "not in namespace data"),
        (("simulate", *EXAMPLE, "--cordon", A1[:-1]), f"did you mean {A1}?"),
        (("simulate", *EXAMPLE, "--remove-node", ""), "no node matches"),
        (("simulate", *EXAMPLE, "--remove-node", "a in"), "neither a node nor a label selector"),
        (("simulate", *EXAMPLE, "--add-node", f"{A1}:many"), "from 1 to 10000"),
        (("snapshot",), "no-kubeconfig"),
    ],
)
def test_a_mistake_gives_one_line(run, args, cause):
    done = run(*args)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert cause in done.err


def test_a_failed_snapshot_keeps_the_older_file(run, tmp_path):
    (tmp_path / "old.json").write_text("precious")
    assert run("snapshot", "old.json").code == 1
    assert (tmp_path / "old.json").read_text() == "precious"


def test_a_file_of_several_policies_needs_a_name(run, tmp_path):
    both = [policy({TAINTS: {}}, "drain"), policy({"RemoveDuplicates": {}}, "spread")]
    (tmp_path / "both.yaml").write_text(yaml.safe_dump_all(both))
    arguments = ("both.yaml", "--snapshot", SNAPSHOT)
    assert "holds drain, spread; choose one with --name" in run("plan", *arguments).err
    assert "shop/mailer-" in run("plan", *arguments, "--name", "drain").out
    assert run("explain", "data/postgres-0", "-p", *arguments).out.count("Policy ") == 2


def test_kubectl_output_on_stdin_says_what_it_lacks(run, monkeypatch):
    items = flatten([nodes(2), workload("web", ["n1"] * 2)])
    listing = {"kind": "List", "items": [i for i in items if i["kind"] in ("Node", "Pod")]}
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(listing).encode())))
    done = run("plan", POLICY, "--snapshot", "-", "-o", "json")
    assert len(json.loads(done.out)["evictions"]) == 1
    assert "notice: the snapshot has no poddisruptionbudgets, so" in done.err
    assert "does not say when it was taken" in done.err


def test_a_snapshot_can_be_a_folder_and_several_files(run, tmp_path):
    (tmp_path / "dump/default").mkdir(parents=True)
    parts = {
        "dump/nodes.json": [retiring(), node("n2")],
        "dump/default/pods.json": workload("web", ["n1"]),
        "pdb.json": [budget("web", 1, min_available=1)],
    }
    for name, items in parts.items():
        (tmp_path / name).write_text(json.dumps({"kind": "List", "items": items}))
    (tmp_path / "p.json").write_text(json.dumps(policy({TAINTS: {}})))
    assert run("plan", "p.json", "--snapshot", "dump").out.startswith("1 pod to evict")
    both = run("plan", "p.json", "--snapshot", "dump", "--snapshot", "pdb.json")
    assert "PodDisruptionBudget web" in both.out


def test_it_says_that_a_file_has_no_usage_and_that_a_policy_is_suspended(run, files):
    args = LOW | {"metricsUtilization": {"source": "KubernetesMetrics"}}
    cluster = [nodes(2), workload("web", ["n1"] * 7, "1")]
    done = run("plan", *files(cluster, {"LowNodeUtilization": args}, suspend=True), "--exit-code")
    assert done.code == 0
    assert "a snapshot file holds no measured load" in done.err
    assert "it is suspended" in done.err


@pytest.mark.parametrize("command", [("plan",), ("simulate",), ("explain", "web-0", "-p")])
def test_text_from_the_cluster_stays_text(run, files, command):
    odd = "[red]\x1b[2J:smile:\nforged"
    cluster = [node("n1", zone=odd, taints=[taint("k", odd)]), node("n2"), workload("web", ["n1"])]
    out = run(*command, *files(cluster, {TAINTS: {}})).out
    assert r"[red]\x1b[2J:smile:\nforged" in out
    assert "\x1b" not in out


def test_colour_is_for_terminals_without_no_color(run, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[32m" in run("plan", *EXAMPLE).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[32m" not in run("plan", *EXAMPLE).out


def text_of(plan, everything=False):
    waves = {move.pod.uid: 0 for move in plan.moves}
    return "\n".join(map(str, plan_lines(view_plan("p", [], plan, waves), everything)))


def test_a_long_plan_is_cut_short_unless_all_is_asked_for():
    held = [workload(f"held-{i}", ["n0"], "99", nodeSelector={"id": str(i)}) for i in range(30)]
    cluster = [retiring("n0"), nodes(40), workload("web", ["n0"] * 70, "10m"), held]
    result = planned(cluster, {TAINTS: {}})
    short, whole = text_of(result), text_of(result, everything=True)
    assert short.count("\n") < 72
    assert "and 45 more evictions" in short
    assert {str(each.pod) for each in (*result.moves, *result.refusals)} <= set(whole.split())


def test_bars_show_the_nodes_that_lose_and_gain_most(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    loads = [
        NodeLoad(f"n{i}", "", {"cpu": 50, "memory": 0}, {"cpu": 10 * i, "memory": 0})
        for i in range(11)
    ]
    lines = [str(line) for line in node_bars(view_nodes(loads), view_ranges(loads), limit=2)]
    assert lines[1].split()[:2] == ["n0", "░░░░░·····"]
    assert lines[2].split()[:2] == ["n10", "█████▓▓▓▓▓"]
    assert "  and 9 more nodes" in lines


def test_kubectl_options_may_come_before_the_command(run):
    done = run("-n", "shop", "--context=any", "explain", "deploy/web", "--policy", *EXAMPLE)
    assert "would be evicted" in done.out
    assert "cannot read kubeconfig absent" in run("--kubeconfig", "absent", "plan", POLICY).err


def test_a_hand_written_pod_is_critical_by_its_class_alone(run, files):
    critical = workload("dns", ["n1"], priorityClassName="system-cluster-critical")
    done = run("plan", *files([retiring(), node("n2"), critical], {TAINTS: {}}), "-o", "json")
    assert [each["reason"] for each in json.loads(done.out)["refusals"]] == ["Protected"]


def test_validate_prints_any_text_in_any_locale(tmp_path, monkeypatch):
    profile = {"name": "café", "pluginConfig": [{"name": TAINTS}]}
    (tmp_path / "p.json").write_text(json.dumps(policy({}, profiles=[profile])))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "descheduler", "validate", tmp_path / "p.json"]
    assert b"profile caf?" in subprocess.run(command, capture_output=True, check=True).stdout


def test_hand_written_pods_count_as_running_and_keep_their_budget(run, files):
    objects = [retiring(), node("n2"), *workload("db", ["n1"], kind="ReplicaSet")]
    objects.append(budget("db", 1, min_available=1))
    for each in objects[2:]:
        del each["status"], each["metadata"]["creationTimestamp"]
    done = run("plan", *files(objects, {TAINTS: {}}))
    assert done.out.startswith("Nothing to evict")
    assert "PodDisruptionBudget db allows no more" in done.out
    assert "no status for 1 pod" in done.err
    assert "no creationTimestamp for 1 pod" in done.err


@pytest.mark.parametrize("name", ["validate", "convert"])
def test_a_full_disk_is_reported(name):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "descheduler", name, POLICY]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.stderr.startswith("error: cannot write the output: No space left on device")
    assert done.returncode != 0
