"""Nodes, pods, selectors, quantities and the immutable snapshot."""
