"""Runs real data loaders, to fit and to check the costs in profiles/loaders."""
