import asyncio
from contextlib import asynccontextmanager, suppress


class Link:
    """A TCP relay whose connections can go silent for good, as when a NAT forgets them."""

    def __init__(self, port):
        self.port, self.open, self._writers, self._dead = port, True, [], set()

    def cut(self):
        self.open, self._dead = False, set(self._writers)

    async def _pump(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                if writer not in self._dead:
                    writer.write(data)
        if writer not in self._dead:
            writer.close()

    async def _relay(self, reader, writer):
        self._writers.append(writer)
        if not self.open:
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        self._writers.append(far_writer)
        await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

    @asynccontextmanager
    async def serving(self):
        async with await asyncio.start_server(self._relay, "127.0.0.1", 0) as server:
            try:
                yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            finally:
                for writer in self._writers:
                    writer.close()
