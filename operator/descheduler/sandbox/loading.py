"""Puts ready-made objects into a cluster as if they had always been there."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator

from descheduler.sandbox import objects
from descheduler.sandbox.admin import Admin, Refused
from descheduler.sandbox.objects import REVISION_LABEL, Manifest

_PARALLEL_REQUESTS = 16
_ASSIGNED_BY_SERVER = ("uid", "resourceVersion", "creationTimestamp", "generation")


def refers_to_another(manifest: Manifest) -> bool:
    """By UID, which the server assigns."""
    return "ownerReferences" in manifest["metadata"] or "claimRef" in manifest.get("spec", {})


def _stage(manifest: Manifest) -> int:
    """An object comes after what it refers to, and a Pending pod after all that take up room."""
    if manifest["kind"] in ("Namespace", "PriorityClass"):
        return 0
    if manifest["kind"] == "Pod":
        return 3 if manifest["spec"].get("nodeName") else 4
    return 2 if refers_to_another(manifest) else 1


class Loader:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._uids: dict[str, str] = {}  # the server's UID, by the one in the manifest
        self._revisions: dict[str, str] = {}  # the revision that its pods carry, likewise

    async def load(self, manifests: Iterable[Manifest]) -> None:
        stages: dict[int, list[Manifest]] = defaultdict(list)
        namespaces = set()
        for manifest in manifests:
            stages[_stage(manifest)].append(manifest)
            meta = manifest["metadata"]
            namespaces.add(meta.get("namespace", "default"))
            if revision := meta.get("labels", {}).get(REVISION_LABEL):
                self._revisions |= {o["uid"]: revision for o in meta.get("ownerReferences", ())}
        present = (await self._admin.request("GET", "/api/v1/namespaces"))["items"] + stages[0]
        namespaces -= {m["metadata"]["name"] for m in present if m.get("kind") != "PriorityClass"}
        stages[0] += map(objects.namespace, namespaces)
        for stage in sorted(stages):
            queue = iter(stages[stage])
            await asyncio.gather(*(self._drain(queue) for _ in range(_PARALLEL_REQUESTS)))

    async def _drain(self, queue: Iterator[Manifest]) -> None:
        for manifest in queue:
            await self._create(manifest)

    async def _create(self, manifest: Manifest) -> None:
        kind, given = manifest["kind"], manifest["metadata"]
        meta = {key: value for key, value in given.items() if key not in _ASSIGNED_BY_SERVER}
        meta["ownerReferences"] = list(map(self._resolve, given.get("ownerReferences", ())))
        body = manifest | {"metadata": meta}
        if claim := body.get("spec", {}).get("claimRef"):
            body["spec"] = body["spec"] | {"claimRef": self._resolve(claim)}
        path = await self._admin.path(kind, namespace=given.get("namespace", "default"))
        made = await self._post(path, body)
        if kind != "Pod" and "uid" in given:
            self._uids[given["uid"]] = made["metadata"]["uid"]
        status = manifest.get("status")
        if status and kind != "Node" and status != {"phase": "Pending"}:  # those are kept
            await self._admin.request("PATCH", f"{path}/{given['name']}/status", {"status": status})
        if revision := self._revisions.get(given.get("uid")):
            await self._create(_revision(made, revision))

    def _resolve(self, reference: Manifest) -> Manifest:
        uid = reference.get("uid", "")
        return reference | {"uid": self._uids.get(uid, uid)}

    async def _post(self, path: str, body: Manifest) -> Manifest:
        # Admission reads PriorityClasses from a cache, which may lag the stage before.
        for _ in range(10):
            try:
                return await self._admin.request("POST", path, body)
            except Refused as refusal:
                if refusal.status != 403:
                    raise
            await asyncio.sleep(0.2)
        return await self._admin.request("POST", path, body)


def _revision(owner: Manifest, revision: str) -> Manifest:
    """Without it, a StatefulSet or DaemonSet takes its pods for outdated and replaces them."""
    meta, template = owner["metadata"], owner["spec"]["template"]
    return objects.manifest(
        "ControllerRevision",
        revision if owner["kind"] == "StatefulSet" else f"{meta['name']}-{revision}",
        meta["namespace"],
        apiVersion="apps/v1",
        metadata={
            "labels": template["metadata"]["labels"] | {REVISION_LABEL: revision},
            "ownerReferences": [objects.reference(owner)],
        },
        revision=1,
        data={"spec": {"template": template | {"$patch": "replace"}}},
    )
