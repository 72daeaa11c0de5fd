"""Fits the constants under profiles/. The GPU's are fitted by the C++ program here."""
