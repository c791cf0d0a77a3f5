"""The `--html` page in headless Chromium, which must be on PATH."""

import json
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from descheduler.sandbox.objects import node, policy, taint, workload
from tests.planning.helpers import TAINTS, flatten, retiring
from tools.example_snapshot import as_snapshot, cluster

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
def report(browser, tmp_path):
    """Opens a report, and fails on any error in it or any request beyond the page itself."""
    page, trouble, address = browser.new_page(), [], (tmp_path / "report.html").as_uri()
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))

    def report(objects, plugins, command="plan", *options):
        (tmp_path / "policy.json").write_text(json.dumps(policy(plugins)))
        (tmp_path / "cluster.json").write_text(as_snapshot(flatten(objects)))
        arguments = [command, "policy.json", "--snapshot=cluster.json", "--html=report.html"]
        printed = subprocess.check_output(
            [sys.executable, "-m", "descheduler", *arguments, "-ojson", *options], cwd=tmp_path
        )
        page.goto(address)
        return page, json.loads(printed)

    yield report
    page.close()
    assert trouble == []


def pods(page, table):
    return page.locator(f"#{table} tbody code")


def names(rows):
    return [f"{row['namespace']}/{row['pod']}" for row in rows]


def test_it_shows_the_plan(report):
    page, plan = report(cluster(), BOTH)
    expect(pods(page, "evictions")).to_have_text(names(plan["evictions"]))
    expect(pods(page, "refusals")).to_have_text(["shop/payments-1"])
    expect(page.locator(".zone")).to_contain_text(["zone-a", "zone-b", "zone-c"])
    expect(page.locator(".before .cell", has_text="a1")).to_contain_text("70%")
    expect(page.locator(".after .cell", has_text="a1")).to_contain_text("45%")
    page.get_by_role("button", name="memory").click()
    page.locator(".before .cell", has_text="a1").hover()
    expect(page.locator(".before .cell", has_text="a1")).to_contain_text("57%")
    expect(page.get_by_role("tooltip")).to_contain_text("cpu 70% → 45%")


def test_filters(report):
    page, plan = report(cluster(), BOTH)
    page.get_by_label("Filter by text").fill("SHOP mailer")
    expect(pods(page, "evictions")).to_have_text(["shop/mailer-0"])
    expect(page.locator(".before .cell:not(.dimmed)")).to_have_count(2)
    expect(page.locator("#refusals")).to_contain_text("None match")
    page.get_by_label("Filter by text").fill("")
    page.get_by_label("Strategy").select_option(TAINTS)
    expect(pods(page, "evictions")).to_have_text(["shop/mailer-0"])
    page.get_by_label("Strategy").select_option("")
    page.locator(".before .cell", has_text="a1").click()
    expect(pods(page, "evictions")).to_have_text(["shop/web-0", "shop/web-1"])
    page.get_by_role("button", name="Node a1").click()
    expect(pods(page, "evictions")).to_have_count(len(plan["evictions"]))


def test_a_simulation_adds_its_changes_runs_and_pending_pods(report):
    page, _ = report(
        cluster(), BOTH, "simulate", "--remove-node=topology.kubernetes.io/zone=zone-a"
    )
    expect(page.locator("#notices")).to_contain_text("Removed 3 nodes")
    expect(page.locator("#pending")).to_contain_text("data/postgres-0")
    expect(page.locator("h1")).to_contain_text("Comes to rest")


def test_it_follows_the_colour_scheme(report):
    page, _ = report(cluster(), BOTH)
    for scheme, background in (("light", "rgb(245, 246, 248)"), ("dark", "rgb(15, 18, 24)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)


def test_text_from_the_cluster_stays_text(report):
    odd = "</script><!--<b id=made>{{ 1 }}&amp;'\""
    objects = [
        node(odd, zone=odd, taints=[taint("key", odd)]),
        node("n2"),
        workload(f"web{odd}", [odd]),
        workload(f"big{odd}", [odd], "99"),
    ]
    page, _ = report(objects, {TAINTS: {}})
    page.locator(".before .cell", has_text=odd).click()
    for place in (".rest", "#map", "#evictions", "#refusals", "#node"):
        expect(page.locator(place)).to_contain_text(odd)
    expect(page.locator("#made")).to_have_count(0)


def test_it_stays_usable_at_5000_nodes_and_10000_refusals(report):
    old = [f"old-{i}" for i in range(1000)]
    objects = [
        map(retiring, old),
        (node(f"new-{i}", "1", zone="bc"[i % 2]) for i in range(4000)),
        workload("big", old * 9, "1500m"),
        workload("agent", old, kind="DaemonSet", nodeSelector={}),
    ]
    page, plan = report(objects, {TAINTS: {}})
    assert len(plan["refusals"]) == 10_000
    expect(page.locator(".after .cell")).to_have_count(5000)
    expect(pods(page, "refusals")).to_have_count(50)
    page.get_by_role("button", name="Protected 1,000").click()
    page.get_by_role("button", name="Show 500 more").click()
    expect(pods(page, "refusals")).to_have_count(550)
    page.get_by_label("Filter by text").fill("big-8999")
    expect(pods(page, "refusals")).to_have_text(["default/big-8999"])
