"""Serves /healthz, /readyz and /metrics."""

import logging
import os
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from descheduler.controller.certificate import self_signed
from descheduler.controller.options import Listener, Tls
from descheduler.errors import UserError

log = logging.getLogger(__name__)

Probe = Callable[[], str]  # what is wrong, or ""


@asynccontextmanager
async def serving(
    listener: Listener, registry: CollectorRegistry, dead: Probe, unready: Probe
) -> AsyncIterator[None]:
    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=generate_latest(registry), headers=headers)

    app = web.Application()
    app.router.add_get("/healthz", _probe(dead))
    app.router.add_get("/readyz", _probe(unready))
    if listener.metrics:
        app.router.add_get("/metrics", metrics)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if listener.port:
            await _listen(runner, listener)
        yield
    finally:
        await runner.cleanup()


def _probe(problem: Probe) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        text = problem()
        return web.Response(text=text or "ok", status=503 if text else 200)

    return answer


async def _listen(runner: web.AppRunner, listener: Listener) -> None:
    context = _context(listener.tls) if listener.tls else None
    # As in Go, an unspecified address stands for every interface of both families.
    host = None if listener.address in ("", "0.0.0.0", "::") else listener.address
    site = web.TCPSite(runner, host, listener.port, ssl_context=context)
    try:
        await site.start()
    except OSError as error:
        problem = f"cannot listen on port {listener.port}: {error.strerror}"
        if listener.required:
            raise UserError(problem) from error
        log.warning("Serving no probes or metrics: %s", problem)
    else:
        log.info("Serving probes and metrics on %s", site.name)


def _context(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    if tls.only_1_3:
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    if tls.files:
        try:
            context.load_cert_chain(*tls.files, password="")
        except OSError as error:
            names = " and ".join(map(str, tls.files))
            raise UserError(f"cannot serve HTTPS with {names}: {error.strerror}") from error
        return context
    # ssl reads certificates from paths only, and a container may have nowhere to write.
    pipes = [_pipe(pem) for pem in self_signed("descheduler")]
    context.load_cert_chain(f"/dev/fd/{pipes[0]}", f"/dev/fd/{pipes[1]}")
    for pipe in pipes:
        os.close(pipe)
    return context


def _pipe(data: bytes) -> int:
    reader, writer = os.pipe()
    os.write(writer, data)
    os.close(writer)
    return reader
