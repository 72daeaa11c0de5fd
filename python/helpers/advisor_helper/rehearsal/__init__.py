"""Runs an unmodified PyTorch command as if it had a GPU, and reports what its steps do."""
