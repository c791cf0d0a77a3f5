"""Measured load, from a real Prometheus and from metrics.k8s.io through the real API server."""

import asyncio
import contextlib
import json
import time

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.usage import METRIC
from descheduler.controller.certificate import self_signed
from descheduler.kube.client import connect
from descheduler.sandbox import objects
from descheduler.sandbox.install import program
from descheduler.sandbox.objects import node, workload
from descheduler.sandbox.processes import free_port
from descheduler.usage.access import Access
from descheduler.usage.meter import measure_once
from tests.e2e.running import execute, executing, hosts, outcomes, run_of
from tests.e2e.stand_ins import metrics_server, millicores_by_node, serving


def balance(resource, provider, **metrics):
    bounds = {"thresholds": {resource: 20}, "targetThresholds": {resource: 50}}
    args = bounds | {"metricsUtilization": {"source": provider["source"], **metrics}}
    return run_of({"LowNodeUtilization": args}, metricsProviders=[provider])


async def measured(cluster, run, access=Access()):  # noqa: B008
    snapshot = snapshot_of(cluster.items("Node"), time.time())
    async with connect(cluster.kubeconfig) as api:
        (usage,) = (await measure_once(api, snapshot, run.policy, access)).values()
    return usage


@contextlib.contextmanager
def prometheus(cluster, loads, web=(), tls=()):
    """Serves HTTPS under a private CA, and scrapes `loads()`. Yields a provider's settings."""

    def page(*_):
        return "".join(f'load{{instance="{key}"}} {value}\n' for key, value in loads().items())

    with serving(page) as exporter:
        job = {"job_name": "nodes", "honor_labels": True}
        job |= {"static_configs": [{"targets": [f"127.0.0.1:{exporter}"]}]}
        own = {"cert_file": cluster.certificate, "key_file": cluster.key}
        files = {
            "config": {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]},
            "web.config": {"tls_server_config": own | dict(tls), **dict(web)},
        }
        for name, content in files.items():
            (cluster.directory / f"{name}.json").write_text(json.dumps(content, default=str))
        address = f"127.0.0.1:{free_port()}"
        cluster.spawn(
            "prometheus",
            program("prometheus"),
            *(f"--{name}.file={cluster.directory / name}.json" for name in files),
            f"--web.listen-address={address}",
            f"--storage.tsdb.path={cluster.directory / address}",
        )
        yield {"url": f"https://{address}", "caBundle": cluster.certificate.read_text()}


async def test_prometheus(cluster):
    uses, odd = {"busy": 1000}, {"nan": "NaN", "percent": 45}
    nodes = [node("hot"), node("cold"), *(node(n, cordoned=True) for n in ("absent", *odd))]
    nodes[1]["status"]["addresses"] = [{"type": "InternalIP", "address": "192.0.2.2"}]
    cluster.load([*nodes, *workload("busy", ["hot"] * 6, "1")])

    def loads():
        used = millicores_by_node(cluster, uses)
        return {"hot:9100": used["hot"] / 8000, "192.0.2.2:9100": used["cold"] / 8000} | odd

    with prometheus(cluster, loads) as server:

        def policy(query="load", window="4s", **changes):
            provider = {"source": "Prometheus", "window": window, "prometheus": server | changes}
            return balance(METRIC, provider, prometheus={"query": query})

        deadline = time.monotonic() + 90
        while len((usage := await measured(cluster, policy())).nodes) < 2:
            assert time.monotonic() < deadline, (usage, cluster.children["prometheus"].log())
            await asyncio.sleep(0.3)
        assert (usage.nodes["hot"][METRIC].low, usage.nodes["cold"][METRIC].mean) == (0.75, 0)
        assert usage.left_out == {
            "absent": "no data",
            "nan": "its value is nan",
            "percent": "its value 45 is not between 0 and 1",
        }
        assert "of the 5m window" in (await measured(cluster, policy(window="5m"))).left_out["hot"]
        for faulty, problem in (
            (policy("load{"), "parse error"),
            (policy(nodeLabel="node"), "set prometheus.nodeLabel"),
            (policy(caBundle=""), "certificate verify failed"),
        ):
            assert problem in (await measured(cluster, faulty)).problem

        report = await execute(cluster, policy())
        metrics = {"source": "Prometheus", "prometheus": {"query": "load"}}
        trimaran = {
            "scoring": "TargetLoadPacking",
            "targetLoadPacking": {"metricsUtilization": metrics},
        }
        providers = [{"source": "Prometheus", "window": "4s", "prometheus": server}]
        scored = await execute(cluster, run_of(scheduler=trimaran, metricsProviders=providers))

    assert outcomes(report) == {"Improved": 1}, report.summary
    assert hosts(cluster) == {"hot": 5, "cold": 1}
    assert "Prometheus: left out 1 node (nan): its value is nan" in scored.notices


async def test_metrics_server_load_counts_once_it_has_lasted_and_only_once(cluster):
    nodes = [node("hot"), node("cold"), *(node(n, cordoned=True) for n in ("absent", "stale"))]
    cluster.load([*nodes, *workload("busy", ["hot"] * 6, "1")])
    provider = {"source": "KubernetesMetrics", "window": "4s"}
    assert "install metrics-server" in (await measured(cluster, balance("cpu", provider))).problem
    first = {}

    def lagging(item):
        """Like real metrics, these do not show a move at once."""
        name = item["metadata"]["name"]
        item["usage"] = first.setdefault(name, item["usage"])
        if name == "stale":
            item["timestamp"] = objects.timestamp(time.time() - 600)
        return name != "absent" and item

    with metrics_server(cluster, {"busy": 1000}, lagging):
        glance = await measured(cluster, balance("cpu", provider))
        assert glance.pods["default", "busy-0"] == {"cpu": 1000, "memory": 2**20}
        assert glance.left_out == {"absent": "no data", "stale": "its metrics are stale"}
        assert "the load of this moment" in glance.notice

        async with executing(cluster) as executor:
            executor.meter.track("default", balance("cpu", provider).policy)
            early = await executor.run(balance("cpu", provider))
            assert early.evictions == []
            assert "of the 4s window" in early.summary

            await asyncio.sleep(4)
            assert outcomes(await executor.run(balance("cpu", provider))) == {"Improved": 2}
            assert (await executor.run(balance("cpu", provider))).evictions == []


async def test_a_token_comes_from_a_listed_namespace_and_is_read_anew(cluster):
    secret = objects.manifest("Secret", "token", "default")
    cluster.load([node("a"), secret | {"stringData": {"other": "x"}}])
    reference = {"secretReference": {"namespace": "default", "name": "token"}}
    with serving(lambda *_: {"timestamp": time.time(), "data": {"NodeMetricsMap": {}}}) as port:
        watcher = {"url": f"http://127.0.0.1:{port}", "authToken": reference}
        run = balance("cpu", {"source": "LoadWatcher", "loadWatcher": watcher})
        listed = Access(frozenset({"default"}))

        assert "--secret-namespace default" in (await measured(cluster, run)).problem
        assert "no key prometheusAuthToken" in (await measured(cluster, run, listed)).problem
        cluster.patch("Secret", "token", {"stringData": {"prometheusAuthToken": "s3cret\n"}})
        assert (await measured(cluster, run, listed)).left_out == {"a": "no data"}


async def test_basic_auth_and_a_client_certificate_come_only_from_labelled_secrets(cluster):
    certificate, key = self_signed("descheduler")
    (cluster.directory / "client.crt").write_bytes(certificate)
    data = {"username": "ops", "password": "wrong"}
    data |= {"tls.crt": certificate.decode(), "tls.key": key.decode()}
    cluster.load([node("a"), objects.manifest("Secret", "login", "default", stringData=data)])
    secret = {"secretReference": {"namespace": "default", "name": "login"}}
    listed = Access(frozenset({"default"}))
    mutual = {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "client.crt"}
    hashed = "$2b$04$abcdefghijklmnopqrstuuLZYjhNQAOdpbzt4WxWlUHjv1wsyH5DG"  # s3cret
    users = {"basic_auth_users": {"ops": hashed}}

    with prometheus(cluster, dict, users, mutual) as server:

        async def ask(access=listed, **settings):
            provider = {"source": "Prometheus", "window": "0s", "prometheus": server | settings}
            query = 'label_replace(vector(0.5), "instance", "a", "", "")'
            run = balance(METRIC, provider, prometheus={"query": query})
            return await measured(cluster, run, access)

        both = {"basicAuth": secret, "clientCertificate": secret}
        for name in both:
            assert "--secret-namespace" in (await ask(Access(), **{name: secret})).problem
            assert "until it has the label" in (await ask(**{name: secret})).problem
        labels = {"descheduler.io/usage-credentials": "true"}
        cluster.patch("Secret", "login", {"metadata": {"labels": labels}})
        deadline = time.monotonic() + 90
        while "rejects the credentials" not in (problem := (await ask(**both)).problem):
            assert time.monotonic() < deadline, (problem, cluster.children["prometheus"].log())
            await asyncio.sleep(0.3)
        cluster.patch("Secret", "login", {"stringData": {"password": "s3cret\n"}})
        while (usage := await ask(**both, url=server["url"] + "/?timeout=9s")).problem:
            assert time.monotonic() < deadline, usage.problem  # it is still opening its storage
            await asyncio.sleep(0.3)
        assert usage.nodes["a"][METRIC].latest == 0.5
        assert not (await ask(basicAuth=secret)).nodes
