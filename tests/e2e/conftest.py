"""Each pytest worker has one real control plane, which is emptied between tests.

The helpers that are not fixtures, such as `wait_for`, are in `tests.e2e.harness`.
"""

from pathlib import Path

import pytest

from descheduler.sandbox.record import Record
from descheduler.sandbox.sandbox import Sandbox
from tests.e2e.harness import Operators, install_crds


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.cluster)


@pytest.fixture(scope="session")
def _sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def cluster(_sandbox):
    """An empty `Sandbox`. Whatever a test makes, starts, stops or sets in it is undone."""
    yield _sandbox
    _sandbox.reset()


@pytest.fixture
def record(cluster):
    """Deletions and outages since the test began."""
    return Record(cluster.kubelets)


@pytest.fixture
def crds(cluster):
    install_crds(cluster)


@pytest.fixture
def operator(cluster, crds):
    """Call it to start a replica. The logs are shown if the test fails."""
    operators = Operators(cluster)
    yield operators
    for replica in operators.started:
        print(f"--- {replica.name} ---\n{replica.log()}")
