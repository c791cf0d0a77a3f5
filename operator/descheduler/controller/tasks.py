"""Small helpers for tasks that run until something stops them."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


async def stop(*tasks: asyncio.Task[Any] | None) -> None:
    """Cancels the tasks and waits until they have cleaned up."""
    if running := [task for task in tasks if task and task.cancel()]:
        await asyncio.wait(running)


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Returns when the event is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def race(*work: Coroutine[Any, Any, Any]) -> None:
    """Runs the coroutines until one ends or raises, and then stops the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(*tasks)
        for task in tasks:
            if task.done() and not task.cancelled():
                task.result()  # an error while stopping must not vanish either


class Complaint:
    """Logs a fault that is being retried: once, and again only when it changes."""

    def __init__(self, log: logging.Logger, subject: str) -> None:
        self._log, self._subject = log, subject
        self.text = ""

    def set(self, text: str, traceback: bool = False) -> bool:
        """Returns whether it is news. An empty text says that the fault is over."""
        news = bool(text) and text != self.text
        self.text = text
        if news:
            level = logging.ERROR if traceback else logging.WARNING
            self._log.log(level, "%s: %s", self._subject, text, exc_info=traceback)
        return news
