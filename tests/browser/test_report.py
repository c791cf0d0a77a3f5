"""The `--html` page in headless Chromium, which must be on PATH."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from descheduler.cluster.pods import DO_NOT_DISRUPT
from descheduler.sandbox.objects import node, policy, taint, workload
from descheduler.sandbox.sandbox import Sandbox
from tests.e2e.harness import DESCHEDULER, wait_for
from tests.e2e.stand_ins import metrics_server
from tests.planning.helpers import LOW, TAINTS, flatten, nodes, retiring
from tools.example_snapshot import NODES, as_snapshot, cluster

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
BOTH = {TAINTS: {}, "RemoveDuplicates": {}}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails on any error in the page, and on any request for something that is not a page."""
    page, trouble = browser.new_page(viewport={"width": 1920, "height": 1080}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))
    yield page
    page.close()
    assert trouble == []


@pytest.fixture
def report(page, tmp_path):
    """Opens the page of a preview, and returns the JSON that the same command printed."""

    def report(objects, plugins, command="plan", *options, **fields):
        (tmp_path / "policy.json").write_text(json.dumps(policy(plugins, **fields)))
        (tmp_path / "cluster.json").write_text(as_snapshot(flatten(objects)))
        arguments = [command, "policy.json", "--snapshot=cluster.json", "--html=report.html"]
        printed = subprocess.check_output(
            [sys.executable, "-m", "descheduler", *arguments, "-ojson", *options], cwd=tmp_path
        )
        page.goto((tmp_path / "report.html").as_uri())
        return json.loads(printed)

    return report


def pods(page, table):
    return page.locator(f"#{table} tbody code")


def names(rows):
    return [f"{row['namespace']}/{row['pod']}" for row in rows]


def cell(page, when, name):
    return page.locator(f'.{when} .cell[data-node="{name}"]')


def figure(page, label):
    return page.locator("#figures div", has_text=label).locator("dd")


def test_it_shows_what_the_json_holds(report, page):
    plan = report(cluster(), BOTH)
    expect(page.locator("h1")).to_have_text(plan["headline"])
    expect(page.locator("#highlights li")).to_have_count(len(plan["highlights"]))
    expect(pods(page, "evictions")).to_have_text(names(plan["evictions"]))
    expect(pods(page, "refusals")).to_have_text(names(plan["refusals"]))
    expect(page.locator(".zone")).to_contain_text(["eu-west-1a", "eu-west-1b", "eu-west-1c"])
    for resource in ("memory", "cpu"):
        page.get_by_role("button", name=resource).click()
        for each in plan["nodes"]:
            for when, percents in each["rounded"].items():
                expect(cell(page, when, each["name"])).to_contain_text(f"{percents[resource]}%")
    cell(page, "before", NODES[0]).hover()
    expect(page.get_by_role("tooltip")).to_contain_text(f"{NODES[0]}cpu 70% → 45%")


def test_it_marks_downtime_and_replacing_first(report, page):
    objects = [retiring(), node("n2"), workload("db", ["n1"], kind="StatefulSet")]
    report(objects, {TAINTS: {}})
    expect(page.locator("#evictions mark.bad")).to_have_text("downtime")
    expect(figure(page, "With downtime")).to_have_text("1")
    objects[-1] = workload("web", ["n1"])
    report(objects, {TAINTS: {}}, disruption={"replaceFirst": True})
    expect(page.locator("#evictions mark")).to_have_text(["replaced first"])


def test_a_pod_that_two_strategies_select_counts_once(report, page):
    objects = [retiring(), node("n2", "1"), workload("big", ["n1"], "6")]
    plan = report(objects, {TAINTS: {}, "LowNodeUtilization": LOW})
    assert len(plan["refusals"]) == 2
    expect(figure(page, "Selected, but staying")).to_have_text("1")
    expect(page.locator("#refusals h2 small")).to_have_text("1")


@pytest.mark.parametrize("width", [1920, 1100, 390])
@pytest.mark.parametrize(
    "pattern",
    ["ip-10-120-31-{}.eu-west-1.compute.internal", "gke-production-europe-west4-pool-9f3c1a7e-{}"],
)
def test_long_names_can_be_told_apart_and_leave_the_reasons_in_view(report, page, width, pattern):
    old, *others = (pattern.format(number) for number in (108, 109, 110))
    app = "recommendation-engine-feature-store-materializer"
    objects = [
        *(retiring(old), *map(node, others)),
        workload(app, [old] * 2, namespace="machine-learning-platform-production"),
        workload(f"{app}-backfill", [old], "99"),
    ]
    page.set_viewport_size({"width": width, "height": 900})
    report(objects, {TAINTS: {}})
    labels = page.locator(".before .cell span")
    assert len(set(labels.all_inner_texts())) == 3
    assert labels.evaluate_all("all => all.every(label => label.scrollWidth <= label.clientWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for table in ("evictions", "refusals"):
        box = page.locator(f"#{table} td[data-title=Why] div").first.bounding_box()
        assert box["width"] >= 200 and box["x"] + box["width"] <= width


def test_filters(report, page):
    objects = [
        *(retiring("node-1", zone="north"), retiring("node-199", zone="south"), node("spare")),
        workload("web", ["node-1"], namespace="team-2"),
        workload("api", ["node-199"], namespace="team-20"),
        workload("big", ["node-199"], "99"),
    ]
    report(objects, {TAINTS: {}, "RemoveDuplicates": {}})
    search = page.get_by_label("Filter by text")
    for text in ("team-2", "node-1", "north", "TEAM we"):
        search.fill(text)
        expect(pods(page, "evictions")).to_have_text(["team-2/web-0"])
    expect(page.locator(".before .cell:not(.dimmed)")).to_have_count(2)
    expect(page.locator("#refusals")).to_contain_text("None match")
    search.fill("autoscaler")  # a word of the remedy
    expect(pods(page, "refusals")).to_have_text(["default/big-0"])
    search.fill("")
    page.get_by_label("Strategy").select_option("RemoveDuplicates")
    expect(pods(page, "evictions")).to_have_count(0)
    page.get_by_label("Strategy").select_option("")
    cell(page, "before", "node-199").click()
    expect(pods(page, "evictions")).to_have_text(["team-20/api-0"])
    page.get_by_role("button", name="Node node-199").click()
    expect(pods(page, "evictions")).to_have_count(2)


def test_the_box_and_the_tables_agree_after_back(report, page):
    plan = report(cluster(), BOTH)
    page.get_by_label("Filter by text").fill("mailer")
    page.goto("about:blank")
    page.go_back()
    typed = page.get_by_label("Filter by text").input_value()
    expect(pods(page, "evictions")).to_have_text(
        [n for n in names(plan["evictions"]) if typed in n]
    )


def test_the_keyboard_alone_is_enough(report, page):
    plan = report(cluster(), BOTH)
    link = page.locator("#evictions .link").first
    chosen = link.get_attribute("data-node")
    link.focus()
    page.keyboard.press("Enter")
    expect(link).to_be_focused()
    expect(cell(page, "before", chosen)).to_have_attribute("aria-pressed", "true")
    expect(cell(page, "before", chosen)).not_to_have_css("box-shadow", "none")
    dimmed = page.locator(".cell.dimmed").first
    dimmed.focus()
    expect(dimmed).to_have_css("opacity", "1")
    expect(page.get_by_role("tooltip")).to_contain_text(dimmed.get_attribute("data-node"))
    page.get_by_label("Filter by text").fill("no such pod")
    page.keyboard.press("Escape")
    expect(pods(page, "evictions")).to_have_text(names(plan["evictions"]))
    for name in ("memory", "DisruptionBudget 1"):
        page.get_by_role("button", name=name).press("Enter")
        expect(page.get_by_role("button", name=name)).to_be_focused()


def test_a_simulation_says_at_the_top_what_changed_and_what_is_left_pending(report, page):
    zone = "--remove-node=topology.kubernetes.io/zone=eu-west-1a"
    report(cluster(), {"RemoveFailedPods": {}}, "simulate", zone)
    expect(page.locator("h1")).to_have_text("At rest, with nothing to evict")
    expect(page.locator("#highlights li")).to_contain_text(["Removed 3 nodes", "data/postgres-0"])
    expect(page.locator("#pending")).to_be_in_viewport(ratio=1)


def test_a_loop_does_not_look_like_success(report, page):
    objects = [nodes(2), workload("web", ["n1", "n2"])]
    report(objects, {"PodStatusPhase": {"podStatuses": ["Running"]}}, "simulate")
    expect(page.locator("h1.bad")).to_contain_text("Never comes to rest")
    expect(page.locator(".good")).to_have_count(0)


def test_one_namespace_has_one_scope(report, page):
    report(cluster(), BOTH, "plan", "-n", "data")
    expect(page.locator("h1")).to_have_text("Nothing to evict in namespace data")
    expect(figure(page, "Evictions")).to_have_text("0")
    expect(page.locator("#nodes")).to_be_hidden()


def test_the_nodes_that_change_are_counted_and_listed(report, page):
    old = [f"old-{i}" for i in range(25)]
    report([map(retiring, old), nodes(575), workload("web", old)], {TAINTS: {}})
    expect(figure(page, "Nodes emptied")).to_have_text("25")
    expect(page.locator("#changes summary")).to_have_text(["25 nodes emptied", "25 nodes heavier"])
    expect(page.locator(".after .cell", has_text="○")).to_have_count(25)
    page.locator("#changes .emptied").get_by_role("button", name="old-7").click()
    expect(pods(page, "evictions")).to_have_text(["default/web-7"])


def test_a_page_from_a_live_cluster_shows_measured_load(page, tmp_path):
    args = LOW | {"metricsUtilization": {"source": "KubernetesMetrics"}}
    (tmp_path / "policy.json").write_text(json.dumps(policy({"LowNodeUtilization": args})))
    hot, cold = NODES[:2]
    with Sandbox() as live:
        live.load([node(hot), node(cold), *workload("web", [hot] * 3, "500m")])
        wait_for(lambda: live.items("Deployment")[0]["status"].get("availableReplicas") == 3)
        with metrics_server(live, {"web": 1800}):
            options = (tmp_path / "policy.json", "--html", tmp_path / "report.html")
            done = live.run(*DESCHEDULER, "plan", *options)
    assert "MEASURED CPU" in done.stdout, done.stderr
    page.goto((tmp_path / "report.html").as_uri())
    expect(pods(page, "evictions")).to_have_count(1)
    expect(page.locator("#notices")).not_to_be_empty()
    expect(figure(page, "Busiest node, measured cpu")).to_have_text("68% → 45%")
    page.get_by_role("button", name="cpu", exact=True).click()
    expect(cell(page, "before", hot)).to_contain_text("19%")


def test_it_follows_the_colour_scheme(report, page):
    report(cluster(), BOTH)
    for scheme, background in (("light", "rgb(245, 246, 248)"), ("dark", "rgb(15, 18, 24)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)


def test_text_from_the_cluster_stays_text(report, page):
    odd = "</script><!--<b id=made>{{ 1 }}&amp;'\""
    objects = [
        node(odd, zone=odd, taints=[taint("key", odd)]),
        node("n2"),
        workload(f"web{odd}", [odd]),
        workload(f"big{odd}", [odd], "99"),
    ]
    report(objects, {TAINTS: {}})
    page.locator(".before .cell", has_text=odd).click()
    for place in ("#changes", "#map", "#evictions", "#refusals", "#node"):
        expect(page.locator(place)).to_contain_text(odd)
    expect(page.locator("#made")).to_have_count(0)


def test_it_stays_usable_at_5000_nodes_and_10000_refusals(report, page):
    old = [f"old-{i}" for i in range(1000)]
    objects = [
        map(retiring, old),
        (node(f"new-{i}", "1", zone="bc"[i % 2]) for i in range(4000)),
        workload("big", old * 9, "1500m"),
        workload("agent", old, annotations={DO_NOT_DISRUPT: "true"}),
    ]
    plan = report(objects, {TAINTS: {}})
    assert len(plan["refusals"]) == 10_000
    expect(page.locator(".after .cell")).to_have_count(5000)
    expect(pods(page, "refusals")).to_have_count(50)
    page.get_by_role("button", name="Protected 1,000").click()
    page.get_by_role("button", name="Show 500 more").click()
    expect(pods(page, "refusals")).to_have_count(550)
    page.get_by_label("Filter by text").fill("big-8999")
    expect(pods(page, "refusals")).to_have_text(["default/big-8999"])
