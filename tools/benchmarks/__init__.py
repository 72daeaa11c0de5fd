"""Checks advisor against real programs. Every figure is a median over interleaved rounds."""
