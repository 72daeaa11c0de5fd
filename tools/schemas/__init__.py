"""Writes what follows from the declarations of our JSON."""
