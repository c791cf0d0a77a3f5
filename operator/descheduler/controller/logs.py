"""Logs on stderr, as text or JSON, one line a record."""

import logging
import time

from descheduler.text import printable

_DEBUG_VERBOSITY = 4  # upstream's chart passes 3, and nobody asked it for a line per refused pod


class _Text(logging.Formatter):
    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def configure(as_json: bool, verbosity: int) -> None:
    handler = logging.StreamHandler()
    if as_json:
        from pythonjsonlogger.json import JsonFormatter

        names = {"levelname": "level", "message": "msg"}
        handler.setFormatter(JsonFormatter(list(names), rename_fields=names, timestamp="ts"))
    else:
        handler.setFormatter(_Text("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    level = logging.DEBUG if verbosity >= _DEBUG_VERBOSITY else logging.INFO
    logging.getLogger("descheduler").setLevel(level)
    # kopf logs each of its retries as an error; the policy watch reports an outage once instead.
    logging.getLogger("kopf").setLevel(
        logging.ERROR if level == logging.DEBUG else logging.CRITICAL
    )
    for handlers in ("kopf.objects", "kopf.activities"):  # these tell of errors in our handlers
        logging.getLogger(handlers).setLevel(logging.ERROR)
