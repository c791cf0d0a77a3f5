"""Small helpers for tasks that run until something stops them."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any


async def stop(*tasks: asyncio.Task[Any] | None) -> None:
    """Cancels the tasks and waits until they have cleaned up."""
    if running := [task for task in tasks if task and task.cancel()]:
        await asyncio.wait(running)


async def race(*work: Coroutine[Any, Any, Any]) -> None:
    """Runs the coroutines until one ends or raises, and then stops the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(*tasks)
    for task in done:
        task.result()


class Complaint:
    """Logs a fault that is being retried: once, and again only when it changes."""

    def __init__(self, log: logging.Logger, subject: str) -> None:
        self._log, self._subject = log, subject
        self.text = ""

    def set(self, text: str) -> bool:
        news = bool(text) and text != self.text
        self.text = text
        if news:
            self._log.warning("%s: %s", self._subject, text)
        return news
