"""An independent witness of what happened to pods."""

from collections import Counter, defaultdict

from descheduler.sandbox.kubelets import Kubelets, is_ready
from descheduler.sandbox.objects import Manifest


class Record:
    """Make it before the pods. It knows a workload by its pods' `app` label."""

    def __init__(self, kubelets: Kubelets) -> None:
        self.deleted: list[Manifest] = []  # in order, as they were when their deletion began
        self.outages: list[str] = []  # a workload, each time that its last Ready pod was lost
        self.most_down: Counter[str] = Counter()  # how far each fell below its most Ready pods
        self._leaving: set[str] = set()
        self._ready: dict[str, set[str]] = defaultdict(set)
        self._peak: Counter[str] = Counter()
        kubelets.listeners.append(self._see)

    @property
    def names(self) -> list[str]:
        return [pod["metadata"]["name"] for pod in self.deleted]

    def _see(self, pod: Manifest, gone: bool) -> None:
        meta = pod["metadata"]
        uid, app = meta["uid"], meta.get("labels", {}).get("app", "")
        ready = self._ready[app]
        if is_ready(pod) and not gone:
            ready.add(uid)
            self._peak[app] = max(self._peak[app], len(ready))
        elif uid in ready and app:
            ready.remove(uid)
            self.most_down[app] = max(self.most_down[app], self._peak[app] - len(ready))
            if not ready:
                self.outages.append(app)
        if (gone or "deletionTimestamp" in meta) and uid not in self._leaving:
            self._leaving.add(uid)
            self.deleted.append(pod)
