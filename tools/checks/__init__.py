"""Checks on the source tree."""
