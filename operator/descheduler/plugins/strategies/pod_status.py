"""One strategy for age, status and restarts."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from descheduler.cluster.pods import ContainerState, Pod, Shape, State
from descheduler.cluster.snapshot import Snapshot
from descheduler.plugins.args import Count, Mistake, Model, Name, OwnerKinds, ScopedArgs, suggest
from descheduler.plugins.context import Context
from descheduler.plugins.contract import Strategy, owner_kinds
from descheduler.plugins.proposal import Proposal, Proposals
from descheduler.plugins.strategies.states import KnownStatus, printed_status, seconds_in_state
from descheduler.scheduling.arrays import Mask
from descheduler.text import plural, span

ExitCode = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class ConditionFilter(Model):
    type: str = Field("", description="The condition's type, such as Ready.")
    status: str = Field("", description='Its status: "True", "False" or "Unknown".')
    reason: str = Field("", description="Its reason.")
    min_time_since_last_transition_seconds: Count | None = Field(
        None, description="It last changed at least this long ago."
    )

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        timed = self.min_time_since_last_transition_seconds is not None
        if not (self.type or self.status or self.reason or timed):
            raise Mistake("an empty entry would match every pod", "set type, status or reason")
        return self

    def matches(self, pod: Pod, now: float) -> bool:
        least = self.min_time_since_last_transition_seconds
        return any(
            self.type in ("", condition.type)
            and self.status in ("", condition.status)
            and self.reason in ("", condition.reason)
            and (least is None or 0 < changed <= now - least)
            for condition, changed in zip(pod.state.conditions, pod.transitions, strict=True)
        )


class StatusArgs(ScopedArgs):
    """What PodStatusPhase has in common with PodLifeTime."""

    exit_codes: list[ExitCode] = Field(
        [], description="A container is terminated with one of these codes."
    )
    conditions: list[ConditionFilter] = Field(
        [], description="A condition of the pod equals every field given in one of these entries."
    )
    owner_kinds: OwnerKinds = Field(
        default_factory=OwnerKinds,
        description="Kinds of the pod's owner, or of its top owner such as Deployment or CronJob.",
    )
    including_init_containers: bool = Field(False, description="Look at init containers too.")
    including_ephemeral_containers: bool = Field(
        False, description="Look at the states of ephemeral containers too."
    )


class PodStatusPhaseArgs(StatusArgs):
    max_lifetime_seconds: Count | None = Field(None, description="The pod is older than this.")
    pod_statuses: list[Name] = Field(
        [], description="One of these is the pod's phase, its reason or the STATUS kubectl prints."
    )
    container_statuses: list[Name] = Field(
        [], description="A container is waiting or terminated for one of these reasons."
    )
    states: list[Name] = Field(
        [], description="One of these is the pod's phase, its reason or a container's reason."
    )
    max_restarts: Count | None = Field(
        None, description="The containers of a live pod have restarted more often than this in all."
    )
    restarted_within_seconds: Count = Field(
        86400, description="For maxRestarts, the last restart is this recent. 0 means at any time."
    )
    min_state_seconds: Count = Field(
        0, description="The pod has been in the matching state for at least this long."
    )

    @model_validator(mode="after")
    def _has_criterion(self) -> Self:
        states = self.pod_statuses or self.container_statuses or self.states
        counted = self.max_lifetime_seconds is not None or self.max_restarts is not None
        if not (states or counted or self.exit_codes or self.conditions):
            raise Mistake(
                "with no criterion it would evict every pod",
                "set maxLifetimeSeconds, podStatuses, containerStatuses, states, maxRestarts, "
                "exitCodes or conditions",
            )
        return self


class PodStatusPhase(Strategy[PodStatusPhaseArgs]):
    """Evicts pods by age, status and restarts. Every criterion that is given must hold."""

    Args = PodStatusPhaseArgs
    phase = "deschedule"
    restarts = True

    def covers(self, snapshot: Snapshot, shape: Shape) -> bool:
        kinds = owner_kinds(snapshot, shape)
        return self.args.owner_kinds.admits(kinds) and super().covers(snapshot, shape)

    def notices(self) -> list[str]:
        known, args = get_args(KnownStatus), self.args
        wanted = (*args.pod_statuses, *args.container_statuses, *args.states)
        if "Terminating" in wanted:
            return [
                "Terminating matches no pod, since evicting one that is terminating does nothing"
            ]
        return [
            f"{self.name} waits for the unusual status {status!r}; {fix}"
            for status in wanted
            if status.removeprefix("Init:") not in known and (fix := suggest(status, known, 0.85))
        ]

    def propose(self, context: Context) -> Proposals:
        table, now = context.sim.pods, context.snapshot.time
        matches = {state: self._matches(state) for state in table.states}
        found = table.by_state(match is not None for match in matches.values())
        found &= context.available & self._places(context)[table.home]
        matching = table.at(np.flatnonzero(found))
        pods = [pod for pod in matching if self._is_due(pod, now) and context.covers(pod.shape)]
        if not pods:
            context.idle = self._why_idle(context, matching)
        pods.sort(key=lambda pod: (pod.created, pod.key))
        if self.args.max_restarts is not None:
            pods.sort(key=lambda pod: -self._restarts(pod.state))

        def why(pod: Pod) -> str:
            facts, oldest = matches[pod.state] or [], self.args.max_lifetime_seconds
            age = [] if oldest is None else [f"it is {span(now - pod.created)} old"]
            return ", and ".join([*dict.fromkeys(facts), *age])

        yield Proposal(pods, why, ranked=True)

    def _why_idle(self, context: Context, matching: list[Pod]) -> str:
        """`matching` are the pods that meet every criterion that needs no clock."""
        if (limit := self.args.max_lifetime_seconds) is not None:
            # Sorted first, so that the scope need not be asked about every pod.
            by_age, now = sorted(matching, key=attrgetter("created")), context.snapshot.time
            oldest = next((p for p in by_age if p.created and context.covers(p.shape)), None)
            if oldest and not _older_than(limit, oldest, now):
                age = span(now - oldest.created)
                return f"no matching pod is older than {span(limit)}; the oldest is {age} old"
        if (allowed := self.args.max_restarts) is not None:
            live = (state for state in context.sim.pods.states if not state.finished)
            if (most := max(map(self._restarts, live), default=0)) <= allowed:
                return f"no pod has restarted over {plural(allowed, 'time')}; the most is {most}"
        statuses, states = self.args.pod_statuses, context.sim.pods.states
        if statuses and not any(set(statuses).intersection(_statuses(state)) for state in states):
            return f"no pod is {' or '.join(statuses)}"
        return "no pod meets every criterion"

    def _places(self, context: Context) -> Mask:
        """The nodes to look at, and in one more cell whether to look at pods that have none."""
        args, nodes = self.args, context.sim.nodes
        named = {*args.pod_statuses, *args.container_statuses, *args.states} - {"Running"}
        # A pod that is merely old gains nothing by leaving a dead node, or the scheduler's queue.
        if context.every_node and (named or args.conditions):
            return np.ones(len(nodes) + 1, bool)
        return np.append(context.nodes, False)

    def _containers(self, state: State) -> list[ContainerState]:
        args = self.args
        roles = {"init": args.including_init_containers, "app": True}
        return [
            c for c in state.containers if roles.get(c.role, args.including_ephemeral_containers)
        ]

    def _restarts(self, state: State) -> int:
        return sum(c.restarts for c in self._containers(state) if c.role != "ephemeral")

    def _matches(self, state: State) -> list[str] | None:
        """What meets each criterion that needs no clock, or None if one is not met."""
        args, containers = self.args, self._containers(state)
        telling = [c for c in containers if _speaks_for_pod(c, state)]
        criteria: list[tuple[Sequence[object], Sequence[object], str]] = [
            (args.pod_statuses, _statuses(state), "it is"),
            (args.container_statuses, [c.reason for c in containers], "a container is in"),
            (args.states, [state.phase, state.reason, *(c.reason for c in telling)], "it is"),
            (args.exit_codes, [c.exit_code for c in telling if c.role != "ephemeral"], "it exited"),
        ]
        facts = []
        for wanted, actual, phrase in criteria:
            if met := [value for value in wanted if value in actual]:
                facts.append(f"{phrase} {met[0]}")
            elif wanted:
                return None
        if args.max_restarts is not None:
            if state.finished or self._restarts(state) <= args.max_restarts:
                return None
            facts.append(f"it has restarted {plural(self._restarts(state), 'time')}")
        if args.conditions:
            facts.append("one of its conditions matches")
        return facts

    def _is_due(self, pod: Pod, now: float) -> bool:
        args, oldest = self.args, self.args.max_lifetime_seconds
        if oldest is not None and not _older_than(oldest, pod, now):
            return False
        window = args.restarted_within_seconds if args.max_restarts is not None else 0
        if window and pod.last_exit and now - pod.last_exit > window:
            return False
        if args.min_state_seconds and seconds_in_state(pod, now) < args.min_state_seconds:
            return False
        return not args.conditions or any(entry.matches(pod, now) for entry in args.conditions)


def _statuses(state: State) -> list[str]:
    return [state.phase, state.reason, printed_status(state)]


def _older_than(seconds: int, pod: Pod, now: float) -> bool:
    return bool(pod.created) and int(now - pod.created) > seconds


def _speaks_for_pod(container: ContainerState, state: State) -> bool:
    """One container's exit says nothing of a pod that is still at work in another."""
    if container.state != "terminated" or state.finished:
        return True
    if container.role == "init" and container.exit_code == 0:
        return False
    return not any(c.role == "app" and c.state == "running" for c in state.containers)
