"""Policies, states and reports for the controller's tests."""

from datetime import UTC, datetime

from descheduler.cluster.decode import snapshot_of
from descheduler.controller.state import PolicyState, Revision
from descheduler.planning.plan import Intent, Move, Step
from descheduler.policy import status
from descheduler.policy.compile import compile_policy
from descheduler.sandbox import objects

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
HOUR = 3600
STEP = Step(0, "main", "RemovePodsViolatingNodeTaints")


def revision(generation=1, **fields):
    return Revision(generation, compile_policy(objects.policy_spec({STEP.strategy: {}}, **fields)))


def new_state(now=NOON, **fields):
    state = PolicyState("default", "uid")
    state.edit(revision(**fields), now)
    return state


def ran(state, at=NOON, result="Completed", **fields):
    """Starts the run that is due and records its end, as the timer would."""
    trigger = state.begin(state.revision.policy, at)
    started = datetime.fromtimestamp(at, UTC)
    state.last_run = status.Run(
        start_time=started,
        completion_time=None if result == "Running" else started,
        generation=state.revision.generation,
        trigger=trigger,
        result=result,
        **fields,
    )
    return trigger


def move(name="web", node="n1", namespace="default", why="it is tainted", step=STEP):
    snapshot = snapshot_of([objects.pod(name, node, namespace=namespace)], NOON)
    (pod,) = snapshot.pods.values()
    return Move(pod, snapshot.workload(pod), step, Intent.MOVE, why, landing="n2")
