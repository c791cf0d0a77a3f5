import logging

import pytest


@pytest.fixture(autouse=True)
def _no_unexpected_errors(caplog, request):
    """Background tasks log their errors, and a test must not pass over them."""
    yield
    records = caplog.get_records("call")
    errors = [r.getMessage() for r in records if r.levelno >= logging.ERROR]
    assert not errors or "logs_errors" in request.fixturenames, errors


@pytest.fixture
def logs_errors():
    """For a test that makes something fail on purpose."""
