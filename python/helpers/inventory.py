"""Prints what this interpreter has, without importing any of it.

Lines read `python VERSION`, `package NAME VERSION` and `libraries FOLDER`.
"""

import contextlib
import platform
import sys
from importlib import metadata
from pathlib import Path

print("python", platform.python_version())
for package in ("torch", "timm"):
    with contextlib.suppress(metadata.PackageNotFoundError):
        print("package", package, metadata.version(package))
for entry in sys.path:
    for folder in sorted(Path(entry).glob("nvidia/*/lib")):
        print("libraries", folder)
