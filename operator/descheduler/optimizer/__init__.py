"""Chooses which pods move, where to and in what order. The simulation then judges each move."""
