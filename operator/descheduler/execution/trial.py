"""Asks the API server, by a dry run, what it would make of a pod's replacement."""

import logging
from dataclasses import dataclass
from typing import Any

from descheduler.cluster.decode import snapshot_of
from descheduler.cluster.kinds import kind_of
from descheduler.cluster.owners import controller_kind
from descheduler.cluster.pods import Pod, Resources
from descheduler.kube.client import Api, ApiError
from descheduler.text import shorten

log = logging.getLogger("descheduler.execution")

Manifest = dict[str, Any]

TIMEOUT = 30  # webhooks may take that long
_REFUSALS = (400, 403, 422, 500)  # the last is a webhook that is down and fails closed
# These refuse the trial, and say nothing about the replacement.
_NO_VERDICT = (
    "cannot create resource",  # RBAC
    "does not support dry run",
    "exceeded quota",  # the pod that is to go still counts
)


@dataclass(frozen=True)
class Trial:
    refusal: str = ""  # "" if the replacement would be admitted, or if there is no telling
    requests: Resources | None = None  # its requests after admission, if not those of the pod


async def try_replacement(api: Api, pod: Pod) -> Trial:
    """Raises UserError if the API server gives no answer."""
    manifest = await _replacement(api, pod)
    if manifest is None:
        return Trial()
    path = f"/api/v1/namespaces/{pod.namespace}/pods"
    try:
        made = await api.request("POST", path, manifest, params={"dryRun": "All"}, timeout=TIMEOUT)
    except ApiError as error:
        if any(sign in error.message for sign in _NO_VERDICT):
            log.debug("Cannot try out the replacement of %s: %s", pod, error)
            return Trial()
        if error.status not in _REFUSALS:
            raise
        return Trial(refusal=shorten(" ".join(error.message.split()), 400))
    (admitted,) = snapshot_of([made], 0).pods.values()
    requests = admitted.shape.spec.demand.requests
    return Trial(requests=None if requests == pod.shape.spec.demand.requests else requests)


async def _replacement(api: Api, pod: Pod) -> Manifest | None:
    """The pod as its controller would send it. None where the template cannot be read."""
    owner = await _owner(api, pod)
    if owner is None or "template" not in owner["spec"]:
        return None
    template, name = owner["spec"]["template"], owner["metadata"]["name"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": owner["metadata"]["uid"], "controller": True}
    metadata = {
        "generateName": f"{name}-",  # a StatefulSet's pod still has the name that it would get
        "labels": template["metadata"].get("labels", {}),
        "annotations": template["metadata"].get("annotations", {}),
        "ownerReferences": [reference],
    }
    spec = template["spec"]
    if controller_kind(pod.shape).same_name:
        metadata["labels"] = {**pod.shape.labels, **metadata["labels"]}  # with those of its ordinal
        spec = _with_claims(spec, owner, pod)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


async def _owner(api: Api, pod: Pod) -> Manifest | None:
    if not controller_kind(pod.shape).built_in:
        return None
    reference = pod.shape.owners[0]
    kind = kind_of(reference.kind, reference.api_version)
    if kind is None:
        return None
    root = kind.path.removesuffix(kind.resource)
    try:
        path = f"{root}namespaces/{pod.namespace}/{kind.resource}/{reference.name}"
        owner: Manifest = await api.request("GET", path)
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        log.debug("Cannot try out the replacement of %s: %s", pod, error)
        return None
    return owner


def _with_claims(spec: Manifest, stateful_set: Manifest, pod: Pod) -> Manifest:
    """Its controller adds a volume for each claim template, in place of any of the same name."""
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for template in stateful_set["spec"].get("volumeClaimTemplates", ()):
        name = template["metadata"]["name"]
        volumes[name] = {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{pod.name}"}}
    return spec | {"volumes": list(volumes.values())}
