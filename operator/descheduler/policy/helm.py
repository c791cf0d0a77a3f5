"""What the values of upstream's chart say about when and how its policy runs."""

from typing import Any

from descheduler.policy.draft import Draft
from descheduler.policy.schema import Path

BODY = "deschedulerPolicy"
BODY_VERSION = "deschedulerPolicyAPIVersion"
RENDERED = "kubectl get configmap NAME -n NAMESPACE -o yaml"

# What Go's flags take for a boolean. The chart writes a null value as the bare flag.
_FLAG = dict.fromkeys(("none", "1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


def carry_over(draft: Draft, values: dict[str, Any], at: Path) -> None:
    options_at = (*at, "cmdOptions")
    options = draft.map_at(values.get("cmdOptions"), options_at)
    if "dry-run" in options:
        flag = options["dry-run"]
        draft.take("dryRun", _FLAG.get(str(flag).lower(), flag), (*options_at, "dry-run"))
    draft.take("suspend", values.get("suspend"), (*at, "suspend"))
    if interval := options.get("descheduling-interval"):
        draft.take("interval", interval, (*options_at, "descheduling-interval"))
    else:
        _cadence(draft, values, at)
    if not draft.spec.get("profiles") or "strategies" in draft.spec:
        draft.notices.append(
            "Helm may have merged chart defaults that are not in this file; for the policy as it "
            f"runs, convert the output of: {RENDERED}"
        )


def _cadence(draft: Draft, values: dict[str, Any], at: Path) -> None:
    kind = values.get("kind") or "CronJob"
    if kind == "Deployment":
        used, unused = "deschedulingInterval", "schedule"
        draft.take("interval", values.get(used), (*at, used))
    elif kind == "CronJob":
        used, unused = "schedule", "deschedulingInterval"
        for key in (used, "timeZone"):
            draft.take(key, values.get(key) or None, (*at, key))
    else:
        draft.refuse((*at, "kind"), f"the chart has no kind {kind!r}", "use CronJob or Deployment")
        return
    if values.get(unused) and not values.get(used):
        draft.notices.append(f"the chart ignores {unused} for a {kind}, so the interval is 5m")
