"""Python runs this as it starts, in every process of a command that is being rehearsed."""

import importlib
import sys
from pathlib import Path

_folder = Path(__file__).resolve().parent
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != _folder]
_helpers = str(_folder.parent)
sys.path.append(_helpers)
importlib.import_module("advisor_helper.rehearsal.start").start()
sys.path.remove(_helpers)

# The one that this hides, if there is one.
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError:
    sys.modules[__name__] = _ours
