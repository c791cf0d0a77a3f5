"""The `--html` page: a plan's or simulation's view, with the script and styles that draw it."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import msgspec
from jinja2 import Environment

from descheduler.cli.view.model import PlanView

_SCRIPTS = ("shared.js", "nodes.js", "tables.js", "filters.js")


def render_page(view: PlanView) -> str:
    style, script = _source("report.css"), "\n".join(map(_source, _SCRIPTS))
    # The page may run and load nothing but these two, whatever a cluster's text holds.
    allowed = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    page = Environment(autoescape=True).from_string(_source("report.html"))
    # Sorted keys would put the resources of a node out of order.
    page.environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    data = msgspec.to_builtins(view)
    return page.render(view=view, data=data, style=style, script=script, allowed=allowed)


def _source(name: str) -> str:
    return (files("descheduler.cli") / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
