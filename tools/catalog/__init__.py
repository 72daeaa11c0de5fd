"""Builds catalogs/ from the reference tables."""
