"""Reads a pod's status as people do."""

from typing import Literal

from descheduler.cluster.pods import ContainerState, Pod, State

KnownStatus = Literal[
    "Running", "Pending", "Succeeded", "Failed", "Unknown",
    "NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError",
    "PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff",
    "CreateContainerConfigError", "ErrImagePull", "CreateContainerError", "InvalidImageName",
    "OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun",
    "StartError",
]  # fmt: skip

# A crash loop can make a pod Ready for a moment at each try, which resets every timestamp.
# The kubelet's doubling waits add up to this long by that many restarts.
_LOOP_RESTARTS, _LOOP_SECONDS = 5, 300


def printed_status(state: State) -> str:
    """The STATUS column of `kubectl get pods`."""
    if any(c.type == "PodScheduled" and c.reason == "SchedulingGated" for c in state.conditions):
        return "SchedulingGated"
    if not any(c.type == "Initialized" and c.status == "True" for c in state.conditions):
        inits = [container for container in state.containers if container.role == "init"]
        for done, container in enumerate(inits):
            if container.exit_code != 0:
                trouble = _trouble(container).removeprefix("PodInitializing")
                return f"Init:{trouble or f'{done}/{len(inits)}'}"
    apps = [container for container in state.containers if container.role == "app"]
    status = next(filter(None, map(_trouble, apps)), state.reason or state.phase)
    if status == "Completed" and any(container.state == "running" for container in apps):
        return "Running" if state.ready else "NotReady"
    return status


def _trouble(container: ContainerState) -> str:
    if container.state == "terminated":
        return container.reason or f"ExitCode:{container.exit_code}"
    return container.reason


def seconds_in_state(pod: Pod, now: float) -> float:
    """How long a pod has been running well, failing or finished, whichever it is now."""
    state, since = pod.state, pod.started or pod.created
    if state.ready:
        return now - since
    for condition, changed in zip(state.conditions, pod.transitions, strict=True):
        if condition.type == "Ready":
            since = changed or since
    if state.finished:
        return now - (pod.last_exit or since)
    looping = any(
        container.reason == "CrashLoopBackOff" and container.restarts >= _LOOP_RESTARTS
        for container in state.containers
    )
    return max(now - since, _LOOP_SECONDS * looping)
