from descheduler.cluster.decode import snapshot_of
from descheduler.planning.plan import Intent, Move, Step
from descheduler.sandbox import objects


def move_of(app="web", kind="Deployment", pod=None, **fields):
    """A move from `old`, predicted to land on `new`. `pod` has options for the pod."""
    snapshot = snapshot_of(objects.workload(app, ["old"], kind=kind, **pod or {}), objects.NOW)
    (found,) = snapshot.pods.values()
    usual = {
        "step": Step(0, "main", "Strategy"),
        "intent": Intent.MOVE,
        "why": "because",
        "landing": "new",
        "winners": {"new"},
        "acceptable": {"new", "other"},
    }
    return Move(found, snapshot.workload(found), **usual | fields)
