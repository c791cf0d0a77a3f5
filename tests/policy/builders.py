"""Specs for tests of the policy format."""

from pathlib import Path

from descheduler.plugins import registry
from descheduler.policy.document import API_VERSION, KIND, PolicySpec
from descheduler.policy.profiles import home_of
from descheduler.policy.schema import schema_of

ROOT = Path(__file__).parents[2]
EXAMPLES = [ROOT / "examples/presets.yaml", *sorted(ROOT.glob("examples/strategies/*.yaml"))]
STRAY = "strayKey"


def resource(spec, name="test"):
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}


def running(name, args=None, **spec):
    """A spec that enables one plugin."""
    profile = {
        "name": "main",
        "pluginConfig": [{"name": name, "args": args}],
        "plugins": {home_of(name): {"enabled": [name]}},
    }
    return {"profiles": [profile], **spec}


def _with_stray(schema):
    if "items" in schema:
        yield from ([value] for value in _with_stray(schema["items"]))
    elif "properties" in schema:
        yield {STRAY: 1}
        for key, field in schema["properties"].items():
            yield from ({key: value} for value in _with_stray(field))


def stray_key_everywhere():
    """For each map that a policy can hold, an object with an unknown key in that map."""
    yield resource({}) | {STRAY: 1}
    yield from map(resource, _with_stray(schema_of(PolicySpec)))
    for name in registry.built_in():
        for args in _with_stray(schema_of(registry.load(name).Args)):
            yield resource(running(name, args))
