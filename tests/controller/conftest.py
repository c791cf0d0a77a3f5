from tests.execution.conftest import _no_unexpected_errors, logs_errors

__all__ = ["_no_unexpected_errors", "logs_errors"]
