"""Profiles as users write them: plugins' arguments, and the extension points that enable them."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator
from pydantic.alias_generators import to_camel

from descheduler.plugins import registry
from descheduler.plugins.args import Mistake, Model, one_of
from descheduler.plugins.contract import Evictor, Plugin, Strategy

DEFAULT_EVICTOR = "DefaultEvictor"
EVERY = "*"
TOLERATED_IN_ARGS = ("apiVersion", "kind")
SPELLINGS = {"preevictionfilter": "preEvictionFilter", "presort": "preEvictionSort"}
_METHODS = {
    "filter": ("filter",),
    "preEvictionFilter": ("pre_eviction_filter",),
    "sort": ("sort",),
    "preEvictionSort": ("pre_eviction_sort", "sort"),
}


def _plugin_class(name: str) -> type[Plugin[Any]]:
    if name not in registry.names():
        raise Mistake(f"no plugin is called {name!r}", one_of(name, registry.names()))
    try:
        return registry.load(name)
    except registry.BrokenPlugin as error:
        raise Mistake(str(error), "mend or remove the package that provides it") from None


def _known(name: str) -> str:
    _plugin_class(name)
    return name


def _known_or_every(name: str) -> str:
    return name if name == EVERY else _known(name)


PluginName = Annotated[str, AfterValidator(_known)]


class PluginConfig(Model):
    name: PluginName = Field(description="The plugin's name.")
    args: Any = Field(
        {},
        validate_default=True,
        description="The plugin's arguments.",
        json_schema_extra={"plugin": True},
    )

    @field_validator("args")
    @classmethod
    def _by_the_plugin(cls, args: object, info: ValidationInfo) -> object:
        if "name" not in info.data:
            return args
        if isinstance(args, dict):
            args = {key: value for key, value in args.items() if key not in TOLERATED_IN_ARGS}
        try:
            return registry.load(info.data["name"]).Args.model_validate(args)
        except ValueError:
            raise
        except Exception as error:  # a fault in an out-of-tree plugin's own validator
            raise Mistake(f"the plugin failed to check them: {error!r}") from None


class PluginSet(Model):
    enabled: list[PluginName] = Field([], description="The plugins to run here, in order.")
    disabled: list[Annotated[str, AfterValidator(_known_or_every)]] = Field(
        [],
        description='Plugins that do not run here, even if enabled. "*" is every strategy, or '
        "every evictor that enabled does not name.",
    )


def _runs_at(name: str, point: str) -> bool:
    plugin = _plugin_class(name)
    if issubclass(plugin, Strategy):
        return plugin.phase == point
    # Listed where it has no method of its own, an evictor would silently protect nothing.
    methods = _METHODS.get(point, ())
    return any(getattr(plugin, method) is not getattr(Evictor, method) for method in methods)


def home_of(name: str) -> str:
    """The first extension point at which a plugin can run."""
    return next((p for p in ("deschedule", "balance", *_METHODS) if _runs_at(name, p)), "")


def _point(description: str) -> Any:
    return Field(default_factory=PluginSet, description=description)


class Plugins(Model):
    deschedule: PluginSet = _point(
        "Strategies that judge pods one by one. Those of every profile run first."
    )
    balance: PluginSet = _point("Strategies that judge groups of pods or nodes.")
    filter: PluginSet = _point("Evictors that protect pods. DefaultEvictor is on by default.")
    pre_eviction_filter: PluginSet = _point(
        "Evictors asked after those at filter. DefaultEvictor is on by default, for nodeFit and "
        "namespaceLabelSelector."
    )
    sort: PluginSet = _point(
        "Evictors that choose among the pods a strategy offers. DefaultEvictor is on by default."
    )
    pre_eviction_sort: PluginSet = _point(
        "Like sort, but these also override a strategy's own order, such as oldest first."
    )
    preevictionfilter: PluginSet = _point("Another spelling of preEvictionFilter.")
    presort: PluginSet = _point("Another spelling of preEvictionSort.")

    def misplaced(self) -> Iterator[Mistake]:
        for field, plugins in self:
            point = to_camel(field)
            for key, names in plugins:
                for index, name in enumerate(names):
                    if name != EVERY and not _runs_at(name, SPELLINGS.get(point, point)):
                        message = f"{name} does not run at this extension point"
                        fix = home_of(name) and f"list it under plugins.{home_of(name)}"
                        yield Mistake(message, fix, "plugins", point, key, index)

    def strategies(self) -> list[str]:
        points = (point for point in (self.deschedule, self.balance) if EVERY not in point.disabled)
        return [name for point in points for name in _running([point])]

    def evictors(self) -> dict[str, list[str]]:
        """The evictors that run, by their field of `planning.settings.Profile`."""
        last_word = [self.pre_eviction_filter, self.preevictionfilter]
        return {
            "filter": _running([self.filter], DEFAULT_EVICTOR),
            "pre_eviction_filter": _running(last_word, DEFAULT_EVICTOR),
            "sort": _running([self.sort], DEFAULT_EVICTOR),
            "pre_eviction_sort": _running([self.pre_eviction_sort, self.presort]),
        }

    def running(self) -> list[str]:
        evictors = (name for names in self.evictors().values() for name in names)
        return list(dict.fromkeys([*evictors, *self.strategies()]))


def _running(spellings: list[PluginSet], *defaults: str) -> list[str]:
    enabled = [name for point in spellings for name in point.enabled]
    disabled = {name for point in spellings for name in point.disabled}
    wanted = enabled if EVERY in disabled else [*enabled, *defaults]
    return [name for name in dict.fromkeys(wanted) if name not in disabled]


class ProfileSpec(Model):
    name: str = Field("", max_length=253, description="Labels its evictions in status and metrics.")
    plugin_config: list[PluginConfig] = Field(
        [], max_length=50, description="An entry for each enabled plugin, with its arguments."
    )
    plugins: Plugins = Field(default_factory=Plugins, description="Which plugins run, and where.")


def wiring_mistakes(profile: object) -> Iterator[Mistake]:
    """Judges a profile as it was written, so that a bad argument does not hide these."""
    if not isinstance(profile, dict):
        return
    try:
        plugins = Plugins.model_validate(profile.get("plugins") or {})
    except ValueError:
        return  # the profile's own validation reports it
    yield from plugins.misplaced()
    entries = profile.get("pluginConfig") or []
    if not isinstance(entries, list):
        return
    names = [entry.get("name") if isinstance(entry, dict) else None for entry in entries]
    missing = [name for name in plugins.running() if name not in (DEFAULT_EVICTOR, *names)]
    # An entry with a wrong name may be the one that is missing.
    if missing and all(isinstance(name, str) and name in registry.names() for name in names):
        wanted = ", ".join(f"{{name: {name}}}" for name in missing)
        yield Mistake(
            f"an enabled plugin has no entry: {', '.join(missing)}",
            f"add {wanted} to pluginConfig, with any args",
            "pluginConfig",
        )
