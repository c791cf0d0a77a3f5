"""An event loop whose time jumps to the next timer, so that hours of waiting take no time."""

import asyncio
import functools
import selectors

from descheduler.execution.ports import Clock

EPOCH = 1_800_000_000


class _Selector(selectors.DefaultSelector):
    time = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and no timer is set"
        self.time += timeout
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__(_Selector())

    def time(self):
        return self._selector.time


class VirtualClock(Clock):
    def __init__(self, epoch=EPOCH):
        self._offset = epoch

    def now(self):
        return self._offset + self.monotonic()

    def monotonic(self):
        return asyncio.get_running_loop().time()

    def jump(self, seconds):
        """Moves the wall clock alone."""
        self._offset += seconds

    async def compute(self, work):
        result = work()
        await asyncio.sleep(0.001)  # the cluster moves on while a thread computes
        return result


def run_virtually(coroutine):
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(coroutine)


def virtual(test):
    """Runs an async test in virtual time."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        return run_virtually(test(*args, **kwargs))

    return run
