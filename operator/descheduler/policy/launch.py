"""When upstream was run and whether dry, which it keeps outside the policy: in its chart's values
or in the CronJob or Deployment that starts it."""

from collections.abc import Iterable
from typing import Any

from descheduler.policy.draft import Draft, as_list, dig
from descheduler.policy.schema import Path

Flags = dict[str, tuple[object, Path]]  # by name without its punctuation: value, and where it is

# What Go's flags take for a boolean. A bare flag, which is null in the chart's values, is true.
_FLAG = dict.fromkeys(("none", "1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


def _bare(flag: str) -> str:
    return flag.replace("-", "").replace("_", "").lower()


def _flags_in(command: list[object], at: Path) -> Flags:
    words = " ".join(map(str, command)).split()
    flags: Flags = {}
    for word, following in zip(words, [*words[1:], None], strict=False):
        name, joined, value = word.partition("=")
        if name.startswith("--"):
            apart = None if _bare(name) == "dryrun" else following
            flags[_bare(name)] = (value if joined else apart, at)
    return flags


def _take_flags(draft: Draft, flags: Flags) -> None:
    if "dryrun" in flags:
        value, at = flags["dryrun"]
        draft.take("dryRun", _FLAG.get(str(value).lower(), value), at)
    interval, at = flags.get("deschedulinginterval", (None, ()))
    if interval not in (0, "0", "0s"):
        draft.take("interval", interval, at)


def _take_schedule(draft: Draft, holder: object, at: Path) -> None:
    if "interval" not in draft.spec:  # with an interval, the first Job never ends
        for key in ("schedule", "timeZone"):
            draft.take(key, dig(holder, key) or None, (*at, key))


def from_values(draft: Draft, values: dict[str, Any], at: Path) -> None:
    kind = values.get("kind") or "CronJob"
    used, unused = "schedule", "deschedulingInterval"
    if kind == "Deployment":
        used, unused = unused, used
        draft.take("interval", values.get(used), (*at, used))
    elif kind != "CronJob":
        draft.refuse((*at, "kind"), f"the chart has no kind {kind!r}", "use CronJob or Deployment")
    if values.get(unused) and not values.get(used):
        draft.notices.append(f"the chart ignores {unused} for a {kind}, and so it is left out")
    flags = _flags_in(as_list(values.get("command")), (*at, "command"))
    for name, value in draft.map_at(values.get("cmdOptions"), (*at, "cmdOptions")).items():
        flags[_bare(name)] = (value, (*at, "cmdOptions", name))
    _take_flags(draft, flags)
    if kind == "CronJob":
        _take_schedule(draft, values, at)
    draft.take("suspend", values.get("suspend"), (*at, "suspend"))


def from_workloads(draft: Draft, config_map: str, objects: Iterable[dict[str, Any]]) -> bool:
    """Whether one of the objects runs upstream on this ConfigMap, as in a rendered chart."""
    for workload in objects:
        spec = workload.get("spec")
        pod = dig(dig(spec, "jobTemplate", "spec") or spec, "template", "spec")
        if not any(dig(v, "configMap", "name") == config_map for v in as_list(dig(pod, "volumes"))):
            continue
        for container in as_list(dig(pod, "containers")):
            command = as_list(dig(container, "command")) + as_list(dig(container, "args"))
            if "policyconfigfile" in (flags := _flags_in(command, draft.root)):
                _take_flags(draft, flags)
                _take_schedule(draft, spec, draft.root)
                stopped = dig(spec, "suspend") or dig(spec, "replicas") == 0
                draft.take("suspend", stopped or None, draft.root)
                return True
    return False
