"""kopf's handlers, a worker for each policy, and status, history, approval and metrics."""
