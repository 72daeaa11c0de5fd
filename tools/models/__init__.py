"""The PyTorch definitions of the models that ship, and of those in published measurements."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "helpers"))  # the tracer ships, so it lives there
