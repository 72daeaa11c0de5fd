"""Turns PyTorch model definitions into per-operator descriptions."""
