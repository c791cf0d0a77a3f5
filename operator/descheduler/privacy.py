"""Keeps the names of one namespace's objects out of what is shown to another."""

import re
from collections.abc import Container

# NAMESPACE/NAME, as pods and workloads are written. A label key's prefix has a dot, so it is none.
_QUALIFIED_NAME = re.compile(r"(?<![\w./-])([a-z0-9][-a-z0-9]*)/[\w./-]*\w")


def for_namespace(text: str, namespace: str, namespaces: Container[str]) -> str:
    """`text` up to where it names an object in another of `namespaces`.

    The rest is cut too, since it may go on about that pod's workload or PodDisruptionBudget.
    """
    for name in _QUALIFIED_NAME.finditer(text):
        if name[1] != namespace and name[1] in namespaces:
            more = " ..." if name.end() < len(text) else ""
            return f"{text[: name.start()]}a pod of another namespace{more}"
    return text
