"""Finds a plan that waits for approval, and approves exactly that one."""

from datetime import UTC, datetime
from pathlib import Path

from descheduler.errors import UserError
from descheduler.kube.client import ApiError, connect
from descheduler.kube.history import each
from descheduler.policy.history import NOT_INSTALLED, RUNS, RunObject
from descheduler.policy.status import RunResult


async def find(text: str, kubeconfig: Path | None, context: str | None) -> RunObject:
    """`text` is the run's name, which may have kubectl's prefix for its kind."""
    name = text.rpartition("/")[2]
    async with connect(kubeconfig, context) as api:
        try:
            runs = {run.metadata.name: run async for run in each(api, RUNS, RunObject)}
        except ApiError as error:
            raise UserError(NOT_INSTALLED) if error.status == 404 else error from None
    waiting = [name for name, run in runs.items() if not _why_not_waiting(run)]
    hint = f"awaiting approval: {', '.join(waiting) or 'none'}"
    if name not in runs:
        raise UserError(f"there is no DeschedulerRun {name}; {hint}")
    if problem := _why_not_waiting(runs[name]):
        raise UserError(f"{name} cannot be approved, since {problem}; {hint}")
    return runs[name]


def _why_not_waiting(run: RunObject) -> str:
    if run.status is None:
        return "it has no plan"
    if run.status.result != RunResult.AWAITING_APPROVAL:
        return f"it is {run.status.result}"
    if run.status.expiry_time and run.status.expiry_time <= datetime.now(UTC):
        return f"it is {RunResult.EXPIRED}"
    return ""


async def give(run: RunObject, kubeconfig: Path | None, context: str | None) -> None:
    name = run.metadata.name
    # The version makes the server refuse if anything has happened to the run since it was shown.
    patch = {
        "metadata": {"resourceVersion": run.metadata.resource_version},
        "spec": {"approved": True},
    }
    async with connect(kubeconfig, context) as api:
        try:
            await api.request("PATCH", f"{RUNS}/{name}", patch)
        except ApiError as error:
            if error.status in (404, 409):
                raise UserError(
                    f"{name} has changed since it was shown; nothing was approved"
                ) from None
            raise
