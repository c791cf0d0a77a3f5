"""kube-scheduler's filters and scores, and a simulation with apply and undo."""
