"""Asks the API server whether it would admit the replacement, before the pod is evicted."""

from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod
from descheduler.execution.ports import ClusterView
from descheduler.execution.trial import try_replacement
from descheduler.kube.client import Api
from descheduler.plugins.reasons import Objection, Reason


class TryFirst(EvictionMethod):
    def __init__(self, api: Api, cluster: ClusterView) -> None:
        self._api, self._cluster = api, cluster

    async def prepare(self, attempt: EvictionAttempt) -> Objection | None:
        pod = attempt.move.pod
        trial = await try_replacement(self._api, pod)
        if trial.refusal:
            detail = f"the API server would refuse its replacement: {trial.refusal}"
            return Objection(Reason.NOT_REPLACEABLE, detail)
        # The landing was predicted for the larger of the pod's requests and its template's.
        owner = self._cluster.owner(pod.shape.owners[0].uid) if pod.shape.owners else None
        planned = pod.shape.spec.demand.requests, (owner.requests if owner else None) or {}
        more = [
            name
            for name, amount in (trial.requests or {}).items()
            if all(amount > requests.get(name, 0) for requests in planned)
        ]
        if more and attempt.move.landing:
            detail = (
                f"admission would give its replacement more {' and '.join(sorted(more))} "
                "than the prediction allowed for"
            )
            return Objection(Reason.CANNOT_JUDGE, detail, "put those requests in its template")
        return None
