"""A Kubernetes descheduler that predicts where a pod will land before it evicts it."""
