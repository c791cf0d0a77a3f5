"""The kinds of workload, by the names that kubectl takes for them."""

# Any kind also goes by its own name, in the singular or plural.
_SHORT = {
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "ds": "daemonset",
    "rc": "replicationcontroller",
    "cj": "cronjob",
}
BUILT_IN = frozenset({*_SHORT.values(), "job"})


def kind_named(word: str) -> str:
    """`deploy`, `Deployment` and `deployments.apps` are all `deployment`."""
    word = word.partition(".")[0].lower()
    return _SHORT.get(word) or word.removesuffix("s")
