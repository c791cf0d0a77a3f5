"""What `explain` answers for the pod or workload that its argument names."""

from collections.abc import Sequence

from descheduler.cli.inputs import Inputs
from descheduler.cli.names import find_pods
from descheduler.cli.view.explanations import view_explanations, view_replicas
from descheduler.cli.view.model import ExplanationView, ReplicaView
from descheduler.cluster.pods import Pod
from descheduler.planning.pending import is_waiting
from descheduler.planning.preview.explain import explain
from descheduler.planning.preview.pending import what_would_fit


def explain_named(inputs: Inputs, text: str, namespace: str | None) -> ExplanationView:
    snapshot = inputs.snapshot
    found = find_pods(snapshot, text, namespace, inputs.namespace)
    if isinstance(found, Pod):
        return _explain_pod(inputs, found)
    # A workload gets a line for each pod, and the whole answer for the one closest to an eviction.
    replicas = view_replicas(found, [subject.plan(snapshot) for subject in inputs.subjects])
    return _explain_pod(inputs, snapshot.pods[replicas[0].namespace, replicas[0].pod], replicas)


def _explain_pod(inputs: Inputs, pod: Pod, replicas: Sequence[ReplicaView] = ()) -> ExplanationView:
    by_policy = [
        (
            it.name,
            explain(pod, inputs.snapshot, it.policy.settings, it.progress, it.usage, it.peers),
        )
        for it in inputs.subjects
    ]
    to_fit = [
        what_would_fit(pod, inputs.snapshot, it.policy.settings) if is_waiting(pod) else []
        for it in inputs.subjects
    ]
    return view_explanations(inputs.notices, by_policy, to_fit, replicas)
