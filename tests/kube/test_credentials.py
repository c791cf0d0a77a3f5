"""TLS, proxies and OIDC as kubectl has them, against servers on loopback."""

import asyncio
import base64
import json
import ssl
import tempfile
import time
from contextlib import asynccontextmanager, closing, suppress

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from descheduler.controller.certificate import self_signed
from descheduler.errors import UserError
from descheduler.kube.client import Unreachable, connect
from descheduler.kube.proxy import proxy_for
from tests.kube.test_kubeconfig import write

# kubernetes-asyncio's OIDC client uses parts of aiohttp that are deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:kubernetes_asyncio")

CERTIFICATE, KEY = self_signed("server")


def encoded(data):
    return base64.b64encode(data).decode()


@asynccontextmanager
async def https(tmp_path, handler, client_authority=b"", pem=CERTIFICATE + KEY):
    (tmp_path / "server.pem").write_bytes(pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    if client_authority:
        context.load_verify_locations(cadata=client_authority.decode())
        context.verify_mode = ssl.CERT_REQUIRED
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handler)
    server = TestServer(app, host="127.0.0.1")
    await server.start_server(ssl=context)
    try:
        yield server
    finally:
        await server.close()


def config(tmp_path, server, user=None, **cluster):
    path = write(tmp_path / "config", user=user)
    document = yaml.safe_load(path.read_text())
    given = {"server": str(server), "certificate_authority_data": encoded(CERTIFICATE), **cluster}
    document["clusters"][0]["cluster"] = {k.replace("_", "-"): v for k, v in given.items()}
    path.write_text(yaml.dump(document))
    return path


async def echo(request):
    subject = (request.transport.get_extra_info("peercert") or {}).get("subject")
    return web.json_response({"holder": subject and subject[0][0][1], **request.headers})


async def test_an_inline_certificate_needs_no_writable_folder(tmp_path, monkeypatch):
    certificate, key = self_signed("holder")
    user = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "read-only"))
    async with (
        https(tmp_path, echo, certificate) as server,
        connect(config(tmp_path, server.make_url(""), user | {"as": "jo"})) as api,
    ):
        answer = await api.request("GET", "/")
    assert (answer["holder"], answer["Impersonate-User"]) == ("holder", "jo")


async def test_a_comment_in_a_ca_bundle_need_not_be_ascii(tmp_path):
    bundle = encoded("# Főtanúsítvány\n".encode() + CERTIFICATE)
    async with (
        https(tmp_path, echo) as server,
        connect(config(tmp_path, server.make_url(""), certificate_authority_data=bundle)) as api,
    ):
        assert await api.request("GET", "/")


@asynccontextmanager
async def socks_proxy(port, asked):
    """Notes the name that it is asked for, and connects to `port` on loopback whatever it is."""

    pumps = []

    async def pump(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\5\0")
        length = (await reader.readexactly(5))[4]
        asked.append((await reader.readexactly(length + 2))[:-2].decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"\5\0\0\1" + bytes(6))
        pumps.append(asyncio.create_task(pump(reader, far_writer)))
        pumps.append(asyncio.create_task(pump(far_reader, writer)))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_a_socks_proxy_resolves_the_name_and_tls_is_still_checked(tmp_path):
    asked, private = [], "https://api.corp.test:6443"
    async with https(tmp_path, echo) as server, socks_proxy(server.port, asked) as proxy:
        path = config(
            tmp_path, private, {"token": "t"}, proxy_url=proxy, tls_server_name="localhost"
        )
        async with connect(path) as api:
            assert (await api.request("GET", "/"))["Authorization"] == "Bearer t"
        async with connect(config(tmp_path, private, proxy_url=proxy)) as api:
            with pytest.raises(Unreachable, match=r"not trusted \(Hostname mismatch"):
                await api.request("GET", "/")
    assert asked == ["api.corp.test"] * 2
    async with connect(config(tmp_path, private, proxy_url=proxy)) as api:
        with pytest.raises(Unreachable, match=r"cannot reach .* proxy") as failure:
            await api.request("GET", "/")
    assert not failure.value.sent


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("api.corp.test", "", False),
        ("api.corp.test", "*.corp.test", True),
        ("corp.test", ".corp.test", False),
        ("api.corp.test", "other, CORP.test", True),
        ("api.megacorp.test", "corp.test", False),
        ("api.corp.test:6443", "api.corp.test:6443", True),
        ("api.corp.test", "api.corp.test:443", True),
        ("api.corp.test", "api.corp.test:6443", False),
        ("api.corp.test", "foo,*", True),
        ("api.corp.test", "foo,,", False),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7:6443", "192.0.2.7:6443", True),
        ("[2001:db8::1]", "2001:db8::1", True),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", True),
        ("localhost", "", True),
    ],
)
def test_the_proxy_from_the_environment(monkeypatch, server, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.setenv("no_proxy", no_proxy)
    expected = None if direct else URL("http://proxy.test:3128")
    assert proxy_for(URL(f"https://{server}")) == expected


def test_a_bad_proxy_address_is_not_quoted():
    with pytest.raises(UserError, match=r"^the kubeconfig's proxy-url is not an .* address$"):
        proxy_for(URL("https://api.test"), "ftp://me:hunter2@proxy.test")


def id_token(seconds_left):
    claims = json.dumps({"exp": time.time() + seconds_left, "name": "???>>>~~~"})
    return f"head.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.signature"


class Issuer:
    """Takes each refresh token once."""

    def __init__(self, lifetime):
        self.lifetime, self.spent, self.issued = lifetime, [], ""

    async def answer(self, request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": str(request.url.with_path("/token"))})
        given = (await request.post())["refresh_token"]
        if given in self.spent:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.spent.append(given)
        self.issued = id_token(self.lifetime)
        return web.json_response({"id_token": self.issued, "refresh_token": f"{given}+"})


def oidc_config(tmp_path, server, authority=CERTIFICATE):
    settings = {
        "idp-issuer-url": str(server.make_url("")),
        "idp-certificate-authority-data": encoded(authority),
        "client-id": "kubernetes",
        "id-token": id_token(-5),
        "refresh-token": "r",
    }
    return write(tmp_path / "config", user={"auth-provider": {"name": "oidc", "config": settings}})


async def test_an_expired_oidc_token_is_refreshed_and_saved_for_kubectl(tmp_path):
    issuer = Issuer(lifetime=3600)
    async with https(tmp_path, issuer.answer) as server:
        path = oidc_config(tmp_path, server)
        path.chmod(0o600)
        for _ in range(2):
            async with connect(path) as api:
                assert (await api.headers())["Authorization"] == f"Bearer {issuer.issued}"
        assert (issuer.spent, path.stat().st_mode & 0o777) == (["r"], 0o600)
        assert "refresh-token: r+" in path.read_text()
        with pytest.raises(UserError, match=r"cannot refresh the OIDC token at .*400"):
            async with connect(oidc_config(tmp_path, server)):
                pass


async def test_two_programs_share_one_chain_of_refresh_tokens(tmp_path):
    issuer = Issuer(lifetime=-1)
    async with https(tmp_path, issuer.answer) as server:
        path = oidc_config(tmp_path, server)
        async with connect(path) as first, connect(path):
            await first.headers()
    assert issuer.spent == ["r", "r+", "r++"]


async def test_a_refresh_token_goes_to_no_untrusted_issuer(tmp_path):
    issuer = Issuer(lifetime=3600)
    async with https(tmp_path, issuer.answer) as server:
        with pytest.raises(UserError, match="certificate verify failed"):
            async with connect(oidc_config(tmp_path, server, authority=b"")):
                pass
    assert issuer.spent == []
