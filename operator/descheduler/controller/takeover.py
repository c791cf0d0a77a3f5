"""How a new leader takes up a policy where the last one left it."""

from collections.abc import Callable, Iterable

from descheduler.controller import entries, run_status, stored
from descheduler.controller.run_record import RunInherited, RunRecord, new_name
from descheduler.controller.status import PolicyState
from descheduler.execution.events import RunEvent
from descheduler.execution.executor import Executor
from descheduler.policy.history import RunObject


async def inherit_runs(
    state: PolicyState,
    unfinished: Iterable[RunObject],
    executor: Executor,
    publish: Callable[[RunEvent], None],
) -> None:
    """Joins what the status, the DeschedulerRuns and the executor's journal each know."""
    claimed = set()
    for run in unfinished:
        assert run.status
        record = stored.record_of(state.id, run.status, run.metadata.name)
        claimed.add(record.id)
        if state.last and state.last.id == record.id:
            state.last.name = record.name
            state.last.add(run.status.evictions)
        elif run_status.is_open(run.status):
            record.drop_unmade()
            state.inherit(record)
    if state.last and state.last.id not in claimed:
        _name_if_unstored(state.last)
    await executor.adopt(state.id, state.brake)
    state.brake = executor.brake(state.id)
    followed = executor.evictions(state.id)
    journalled = executor.run_state(state.id)
    for record in state.records:
        if journalled and journalled.id == record.id:
            counted = record.evicted
            record.catch_up(journalled.evicted, journalled.outcomes)
            state.total_evicted += record.evicted - counted
            record.add(entries.of_eviction(e) for e in followed if e.time >= record.id.started)
        record.give_up({eviction.uid for eviction in followed})
        if record.id in claimed or not record.head.name:
            publish(RunInherited(record.id))


def _name_if_unstored(record: RunRecord) -> None:
    """Its leader may have gone before it could create the DeschedulerRun."""
    if record.unfinished and not record.name and not record.head.dry_run:
        record.name = new_name(record.id.policy.name, record.id.started)
