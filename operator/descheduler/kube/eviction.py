"""One call to the Eviction API, and what its answer means."""

from dataclasses import dataclass
from enum import Enum, auto

from descheduler.cluster.owners import migrates
from descheduler.cluster.pods import Pod
from descheduler.errors import UserError
from descheduler.kube.client import NAME, Api, ApiError, Unreachable

# The server retries conflicts on a budget for up to 10 s before it answers.
TIMEOUT = 20
# KubeVirt migrates at maintenance priority for this name alone. Any other one's migrations would
# go ahead of a node drain's.
KUBEVIRT_REQUESTER = "sigs.k8s.io/descheduler"


class Reply(Enum):
    ACCEPTED = auto()
    BACKGROUND = auto()  # KubeVirt refuses, and migrates the VM; the pod ends when that is done
    GONE = auto()
    CHANGED = auto()  # another pod has the name now, or the budget kept changing
    BUDGET = auto()  # a PodDisruptionBudget says no; with retry_after, only that it is not current
    SEVERAL_BUDGETS = auto()  # the API evicts no pod that two budgets select; retrying cannot help
    THROTTLED = auto()
    FORBIDDEN = auto()  # our credentials or permissions, so every other eviction would fail too
    REFUSED = auto()  # by an admission webhook or policy, or for any other reason
    UNSENT = auto()  # the request never left
    UNKNOWN = auto()  # the pod may or may not have been evicted
    WITHDRAWN = auto()  # we thought better of it, and did not ask


@dataclass(frozen=True)
class Answer:
    result: Reply
    message: str = ""
    status: int | None = None
    retry_after: float | None = None

    @property
    def spent(self) -> bool:
        """Whether the pod counts as evicted."""
        return self.result in (Reply.ACCEPTED, Reply.BACKGROUND, Reply.UNKNOWN)


async def evict(
    api: Api, pod: Pod, reason: str, grace_seconds: int | None = None, timeout: float = TIMEOUT
) -> Answer:
    """Asks once, for this very pod and not a namesake. Every failure is an Answer."""
    options: dict[str, object] = {"preconditions": {"uid": pod.uid}}
    if grace_seconds is not None:
        options["gracePeriodSeconds"] = grace_seconds
    requester = KUBEVIRT_REQUESTER if migrates(pod.shape) else NAME
    annotations = {"reason": reason, "requested-by": requester}
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace, "annotations": annotations},
        "deleteOptions": options,
    }
    path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/eviction"
    try:
        await api.request("POST", path, eviction, timeout=timeout, retry=False, raw=True)
    except ApiError as error:
        result = _meaning(error, pod)
        message = str(error) if result is Reply.FORBIDDEN else error.message
        return Answer(result, message, error.status, error.retry_after)
    except UserError as error:
        sent = isinstance(error, Unreachable) and error.sent
        return Answer(Reply.UNKNOWN if sent else Reply.UNSENT, str(error))
    return Answer(Reply.ACCEPTED)


def _meaning(error: ApiError, pod: Pod) -> Reply:
    text, status = error.message.lower(), error.status
    if status == 429 and migrates(pod.shape) and "eviction triggered evacuation" in text:
        return Reply.BACKGROUND
    if "admission webhook" in text or "failed calling webhook" in text or "admissionpolicy" in text:
        return Reply.REFUSED  # these can use any code
    if any(cause.reason == "DisruptionBudget" for cause in error.causes):
        return Reply.BUDGET
    if status == 403 and text.startswith("poddisruptionbudget"):
        return Reply.BUDGET  # it is overdrawn, or has too many unconfirmed evictions
    if status == 401 or (status == 403 and "pods/eviction" in text):
        return Reply.FORBIDDEN
    if "more than one poddisruptionbudget" in text:
        return Reply.SEVERAL_BUDGETS
    known = {404: Reply.GONE, 409: Reply.CHANGED, 429: Reply.THROTTLED}
    return known.get(status, Reply.UNKNOWN if status >= 500 else Reply.REFUSED)
