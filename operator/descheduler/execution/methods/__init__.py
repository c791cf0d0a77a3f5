"""The ways to take a pod off its node, which compose around one eviction."""
