"""The `--html` page: a plan's or simulation's view, with the script and styles that draw it."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import msgspec
from jinja2 import Environment

from descheduler.cli.view.model import PlanView


def render_page(view: PlanView) -> str:
    template, style, script = (
        (files("descheduler.cli") / "page" / f"report.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    # The page may run and load nothing but these two, whatever a cluster's text holds.
    allowed = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    page = Environment(autoescape=True).from_string(template)
    return page.render(
        document=msgspec.to_builtins(view), style=style, script=script, allowed=allowed
    )


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
