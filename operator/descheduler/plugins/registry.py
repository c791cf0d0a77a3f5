"""Finds plugins by their entry points, and imports only those that a policy names."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from descheduler.errors import UserError
from descheduler.plugins.args import Model
from descheduler.plugins.contract import Evictor, Plugin, Strategy

GROUP = "descheduler.plugins"


class BrokenPlugin(UserError):
    """A plugin is installed but cannot be used."""


@cache
def _installed() -> Mapping[str, Mapping[str, EntryPoint]]:
    found: defaultdict[str, dict[str, EntryPoint]] = defaultdict(dict)
    for entry in entry_points(group=GROUP):
        found[entry.name][entry.value] = entry
    return dict(found)


def names() -> list[str]:
    return sorted(_installed())


def built_in() -> list[str]:
    """The names of the plugins that ship in this package."""
    ours = (name for name in names() for at in _installed()[name] if at.startswith(f"{GROUP}."))
    return list(ours)


@cache
def load(name: str) -> type[Plugin[Any]]:
    """The class of a plugin that `names` lists."""
    entries = _installed()[name]
    if len(entries) > 1:
        raise BrokenPlugin(f"two plugins are called {name}: {' and '.join(sorted(entries))}")
    (entry,) = entries.values()
    try:
        plugin = entry.load()
    except Exception as error:
        raise BrokenPlugin(f"{entry.value} fails to load: {error!r}") from error
    if not (isinstance(plugin, type) and issubclass(plugin, Strategy | Evictor)):
        raise BrokenPlugin(f"{entry.value} is neither a Strategy nor an Evictor")
    if plugin.__name__ != name:
        raise BrokenPlugin(f"{entry.value} is registered as {name}, which is not its class's name")
    if not (isinstance(plugin.Args, type) and issubclass(plugin.Args, Model)):
        raise BrokenPlugin(f"the Args of {entry.value} do not derive from {GROUP}.args.Model")
    return plugin
