"""What a plan holds reaches every form of output."""

import json
from dataclasses import replace

import pytest
import yaml

from descheduler.cli.view.nodes import short_names, view_nodes
from descheduler.planning.plan import Command, NodeLoad, Reservation
from descheduler.planning.planner import Planner
from descheduler.sandbox.objects import anti_affinity, node, pod, taint, workload
from tests.cli.test_preview import EXAMPLE, text_of
from tests.planning.helpers import APART, TAINTS, planned, retiring, snapshot

DRAINING = [retiring(), node("n2"), node("n3"), workload("web", ["n1", "n2"])]


def with_moves(plan, **fields):
    moves = tuple(replace(move, **fields) for move in plan.moves)
    return replace(plan, commands=(Command(None, moves),))


@pytest.mark.parametrize("command", [("plan",), ("simulate",), ("explain", "web-0", "-p")])
@pytest.mark.parametrize(
    ("fields", "mark", "highlight"),
    [
        ({"downtime": True}, "downtime", "Downtime for 1 workload"),
        ({"directed": True}, "directed", "Directing chooses the node for 1 replacement"),
        ({"certainty": 0.996}, "99% sure", "expect less than one to miss"),
        ({"replace_first": True}, "replaced first", ""),
        ({"presumed": "MostAllocated"}, "presumes MostAllocated", "--allow-directing"),
    ],
)
def test_every_preview_marks_a_move(run, files, monkeypatch, command, fields, mark, highlight):
    plan = Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda self: with_moves(plan(self), **fields))
    arguments = (*command, *files(DRAINING, {TAINTS: {}}))
    out = run(*arguments).out
    assert f"({mark})" in out
    assert highlight in out
    assert f'"marks":["{mark}"]' in json.dumps(
        json.loads(run(*arguments, "-ojson").out), separators=(",", ":")
    )


def test_a_list_that_is_cut_short_keeps_the_evictions_with_downtime():
    plan = planned(
        [retiring(), node("n2"), workload("web", ["n1"] * 70, "10m", "1Mi")], {TAINTS: {}}
    )
    *others, last = plan.moves
    plan = replace(plan, commands=(Command(None, (*others, replace(last, downtime=True))),))
    (line,) = [line for line in text_of(plan).splitlines() if "(downtime)" in line]
    assert str(last.pod) in line


def test_a_missed_goal_comes_first():
    plan = planned(DRAINING, {TAINTS: {}})
    assert text_of(plan).splitlines()[1] == f"  {TAINTS} reaches its goal with 1 eviction"
    missed = replace(plan.steps[0], shortfall="54 of 60 nodes are still over the target", unmet=54)
    first = text_of(replace(plan, steps=(missed,))).splitlines()[1]
    assert first == f"  {TAINTS} misses its goal: 54 of 60 nodes are still over the target"


def test_nodes_emptied_money_saved_and_room_made():
    plan = planned(DRAINING, {TAINTS: {}})
    (waiting,) = snapshot([pod("trainer", None)]).pods.values()
    command = Command(None, plan.moves, (Reservation(waiting, "n1"),), "n1", hourly_saving=0.38)
    text = text_of(replace(plan, commands=(command,)))
    assert "1 node emptied, saving 0.38 an hour (277 a month) once removed: n1" in text
    assert "Room for 1 Pending pod: default/trainer on n1" in text
    assert "Nodes · 1 emptied · 1 heavier" in text


def test_gpus_are_shown_for_the_nodes_that_have_them():
    plain = {"cpu": 33, "memory": 10, "pods": 5}
    loads = [
        NodeLoad("gpu", "", plain | {"nvidia.com/gpu": 100}, plain | {"nvidia.com/gpu": 50}),
        NodeLoad("web", "", plain, plain),
    ]
    lines = text_of(replace(planned(DRAINING, {TAINTS: {}}), loads=loads)).splitlines()
    head = next(index for index, line in enumerate(lines) if "NVIDIA.COM/GPU REQUESTED" in line)
    assert lines[head + 1].endswith("100% → 50%")
    assert lines[head + 2].endswith("10%")


def test_explain_says_what_would_make_a_pending_pod_fit(run, files):
    objects = [node("n1"), node("n2"), workload("web", ["n1", "n2"] * 2, "2")]
    objects.append(workload("big", [None], "6"))
    arguments = ("explain", "deploy/big", "-p", *files(objects, {TAINTS: {}}))
    assert run(*arguments).out.splitlines()[-1].startswith("default/big-0 is Pending. It fits 0/2")
    (answer,) = json.loads(run(*arguments, "-ojson").out)["policies"]
    assert answer["toFit"][1].startswith("It would fit on n")


def test_a_preview_can_be_asked_what_directing_would_add(run, files):
    objects = [node(f"n{i}") for i in range(5)]
    objects += [workload(f"app{i}", [f"n{i}", f"n{(i + 1) % 5}"], "1") for i in range(5)]
    arguments = ("plan", *files(objects, {"Consolidate": {}}), "-ojson")
    plain, directed = (json.loads(run(*arguments, *x).out) for x in ([], ["--allow-directing"]))
    assert plain["totals"]["directed"] == 0 < directed["totals"]["directed"]
    assert directed["totals"]["emptied"] == 3


@pytest.mark.parametrize("command", ["plan", "simulate"])
def test_waves_are_those_of_a_real_run(run, files, command):
    objects = [retiring(), node("n2"), *(workload(f"app{i}", ["n1", "n2"]) for i in range(4))]
    document = json.loads(run(command, *files(objects, {TAINTS: {}}), "-ojson").out)
    waves = [each["wave"] for each in document["evictions"]]
    assert waves[:3] == [0, 1, 1]


def test_a_preview_says_that_an_incident_holds_moves(run, files):
    objects = [*DRAINING, node("b1", zone="b", ready=False), node("b2", zone="b", ready=False)]
    assert (
        "notice: zone b has 2 of 2 nodes NotReady" in run("plan", *files(objects, {TAINTS: {}})).err
    )


def test_a_percentage_is_rounded_once():
    (view,) = view_nodes([NodeLoad("n", "", {"cpu": 44.46}, {"cpu": 44.5})])
    assert (view.before, view.rounded.before, view.rounded.after) == (
        {"cpu": 44.5},
        {"cpu": 44},
        {"cpu": 45},
    )


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["node-1", "node-2"], ["node-1", "node-2"]),
        (["ip-10-1-2-3.ec2.internal", "ip-10-1-2-4.ec2.internal"], ["ip-10-1-2-3", "ip-10-1-2-4"]),
        (
            ["gke-production-eu-web-1a2b-x9z8", "gke-production-eu-db-77ac-k2m4"],
            ["…web-1a2b-x9z8", "…db-77ac-k2m4"],
        ),
        (["worker.rack1.example.com", "worker.rack2.example.com"], None),
        (["aks-nodepool1-12345678-vmss000000"], None),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, short):
    assert short_names(names) == (short or names)


@pytest.mark.parametrize("form", ["table", "json"])
def test_one_namespace_is_told_nothing_of_another(run, files, tmp_path, form):
    apart = anti_affinity("ledger")
    apart["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaces"] = [
        "bank"
    ]
    objects = [
        *(retiring("old"), node("n1"), node("n2"), node("n3")),
        workload("web", ["n1", "n2"], namespace="shop", affinity=apart),
        workload("ledger", ["n1", "old", "old"], namespace="bank", priority=5),
        workload("vault", ["old"], "99", namespace="bank"),
    ]
    arguments = ("plan", *files(objects, {APART: {}, TAINTS: {}}), "-o", form)
    assert "bank/" in run(*arguments).out
    done = run(*arguments, "-n", "shop", "--html", "page.html")
    assert "1 pod to evict in namespace shop" in done.out
    for text in (done.out, (tmp_path / "page.html").read_text()):
        assert [word for word in ("bank", "ledger", "vault") if word in text] == []


def test_a_namespace_with_no_pods_may_be_a_typing_mistake(run, files):
    done = run("plan", *files(DRAINING, {TAINTS: {}}), "-n", "defualt")
    assert done.out.startswith("Nothing to evict in namespace defualt")
    assert "there are no pods in namespace defualt" in done.err


def test_a_simulation_with_nothing_to_evict_says_first_that_it_rests(run, files):
    objects = [node("n1"), node("n2", "1"), workload("db", ["n1"], "4")]
    lines = run("simulate", *files(objects, {TAINTS: {}}), "--remove-node=n1").out.splitlines()
    assert lines[0] == "At rest, with nothing to evict"
    assert lines[1].startswith("  Removed 1 node (n1)")
    assert lines[2] == "  1 pod left Pending: default/db-0"


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_characters_that_drive_a_terminal_are_escaped(run, files, form):
    odd = "\x9b2J\u202e\x7f\u2028\U000e0041é"
    objects = [node("n1", zone=odd, taints=[taint("k")]), node("n2"), workload("web", ["n1"])]
    out = run("plan", *files(objects, {TAINTS: {}}), "-o", form).out
    assert out.replace("\n", "").isprintable()
    document = json.loads(out) if form == "json" else yaml.safe_load(out)
    assert document["nodes"][0]["zone"] == odd


def test_a_terminal_gets_node_names_without_their_domain_and_a_pipe_gets_them_whole(
    run, monkeypatch
):
    assert run("plan", *EXAMPLE).out.count(".eu-west-1.compute.internal") > 20
    monkeypatch.setenv("COLUMNS", "200")
    out = run("plan", *EXAMPLE).out
    assert out.count(".eu-west-1.compute.internal") == 1
    assert "ip-10-120-11-108 → ip-10-120-" in out


def test_a_narrow_terminal_gets_each_reason_on_a_line_of_its_own(run, files, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    lines = run("plan", *files(DRAINING, {TAINTS: {}})).out.splitlines()
    move = next(index for index, line in enumerate(lines) if "default/web-0" in line)
    assert lines[move].endswith("→ n3")
    assert "retiring" in lines[move + 1]
