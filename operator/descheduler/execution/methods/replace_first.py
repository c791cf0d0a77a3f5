"""Replace first: a pod leaves its ReplicaSet and keeps serving, while the ReplicaSet makes another.

All state is on the pod, and each step is one write, so any process can undo it after a crash. The
ReplicaSet stays on as an owner that is not the controller: it ignores the pod, yet the garbage
collector still deletes the pod with it.
"""

import asyncio
import logging
from functools import partial

from descheduler.cluster.pods import TEMPLATE_HASH, Pod
from descheduler.errors import UserError
from descheduler.execution.methods.base import EvictionAttempt, EvictionMethod, Proceed
from descheduler.execution.methods.editing import Editor, Manifest
from descheduler.execution.ports import Clock, ClusterView
from descheduler.execution.tasks import Chores
from descheduler.execution.tracked import Stage
from descheduler.execution.tracker import Tracker
from descheduler.kube.eviction import Answer, Reply
from descheduler.planning.plan import Move

log = logging.getLogger("descheduler.execution")

DETACHED = "descheduler.io/detached"  # a label; its value is the pod-template-hash that it replaces
HANDOVER_SECONDS = 30  # for a budget to count a replacement that came first


class ReplaceFirst(EvictionMethod):
    def __init__(
        self, editor: Editor, cluster: ClusterView, tracker: Tracker, chores: Chores, clock: Clock
    ) -> None:
        self._editor, self._cluster, self._tracker = editor, cluster, tracker
        self._chores, self._clock = chores, clock
        self._doubtful: set[str] = set()  # a write to detach these was given up on, and may land

    def applies(self, move: Move) -> bool:
        return move.replace_first

    async def execute(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        pod, tracked = attempt.move.pod, attempt.tracked
        try:
            with self._tracker.asking(tracked):
                if not await self._relabel(pod, TEMPLATE_HASH, DETACHED, controlled=False):
                    return Answer(Reply.GONE)
        except UserError as error:
            self._doubtful.add(pod.uid)
            return Answer(Reply.REFUSED, f"it could not be detached from its ReplicaSet: {error}")
        log.info("Starting a replacement for %s before it is evicted", pod)
        self._tracker.detached(tracked)
        await attempt.until(lambda: tracked.available)
        answer = await self._hand_over(attempt, proceed)
        # A request that got no answer may have had no effect, and then the pod must go back.
        await tracked.changes.until(lambda: not answer.spent or tracked.stage != Stage.REQUESTED)
        return answer

    async def _hand_over(self, attempt: EvictionAttempt, proceed: Proceed) -> Answer:
        deadline = self._clock.monotonic() + HANDOVER_SECONDS
        while not (why := await self._reason_to_keep(attempt)):
            answer = await proceed()
            passing = answer.result in (Reply.BUDGET, Reply.THROTTLED)
            if not passing or self._clock.monotonic() > deadline:
                return answer
            await asyncio.sleep(answer.retry_after or 1)
        return Answer(Reply.WITHDRAWN, why)

    async def _reason_to_keep(self, attempt: EvictionAttempt) -> str:
        """Minutes can pass while the replacement starts, so the pod is judged again."""
        if why := self._obstacle(attempt):
            return why
        objection = await attempt.supervisor.protection(attempt)
        return objection.detail if objection else self._obstacle(attempt)

    def _obstacle(self, attempt: EvictionAttempt) -> str:
        if why := attempt.supervisor.called_off() or self._cluster.problem:
            return f"the move was called off: {why}"
        if attempt.tracked.settled or not attempt.tracked.available:
            return "its replacement did not stay Ready"
        return ""

    async def undo(self, attempt: EvictionAttempt) -> None:
        await self._hand_back(attempt.move.pod)

    async def recover(self) -> None:
        for shape, pods in self._cluster.snapshot().shapes.items():
            for pod in pods if DETACHED in shape.labels else ():
                self._chores.add(partial(self._hand_back, pod))

    def see_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and old.uid in self._doubtful:
            if new is None:
                self._doubtful.remove(old.uid)
            elif DETACHED in new.shape.labels:
                self._chores.add(partial(self._hand_back, new))

    async def _hand_back(self, pod: Pod) -> None:
        """The ReplicaSet then has one pod too many, and deletes the unready or newer one."""
        current = self._cluster.pod(pod.key)
        if self._tracker.get(pod.uid) or not (current and current.uid == pod.uid and current.live):
            return
        if self._would_be_the_last(current):
            raise UserError(
                f"{pod} stays detached and serving until its Deployment's rollout has an "
                "available pod, since its ReplicaSet would delete it"
            )
        if await self._relabel(pod, DETACHED, TEMPLATE_HASH, controlled=True):
            log.info("Returned %s to its ReplicaSet", pod)

    def _would_be_the_last(self, pod: Pod) -> bool:
        """A rollout does not count the detached pod, so it scales its ReplicaSet down at will."""
        snapshot = self._cluster.snapshot()
        owners = snapshot.known_owners(pod.shape)
        if len(owners) < 2 or not pod.state.ready:
            return False
        replica_set, deployment = owners[:2]
        if not deployment.replicas or deployment.deleting:
            return False
        if replica_set.replicas and not (deployment.lagging or deployment.outdated):
            return False
        workload = snapshot.workload(pod)
        return not any(
            snapshot.available(other)
            for shape, pods in snapshot.shapes.items()
            if shape.namespace == pod.namespace
            and DETACHED not in shape.labels
            and snapshot.workload(pods[0]) == workload
            for other in pods
            if other.uid != pod.uid
        )

    async def _relabel(self, pod: Pod, old: str, new: str, controlled: bool) -> bool:
        def change(current: Manifest) -> Manifest | None:
            meta = current["metadata"]
            value = meta.get("labels", {}).get(old)
            if meta["uid"] != pod.uid or "deletionTimestamp" in meta or value is None:
                return None
            owners = [
                owner | {"controller": controlled} if owner["kind"] == "ReplicaSet" else owner
                for owner in meta.get("ownerReferences", ())
            ]
            return {"metadata": {"labels": {old: None, new: value}, "ownerReferences": owners}}

        path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
        return await self._editor.edit(path, change)
