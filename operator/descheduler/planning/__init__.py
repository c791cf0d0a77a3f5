"""Runs profiles against the simulation under every limit, and returns a Plan."""
