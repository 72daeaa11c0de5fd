"""Writes the model and dataset descriptions under profiles/."""
