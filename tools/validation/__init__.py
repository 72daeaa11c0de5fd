"""Scores predictions against real runs. Nothing here writes a constant."""
