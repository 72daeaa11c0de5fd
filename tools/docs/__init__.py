"""Reads the manual, and writes the parts of it that come from the program."""
