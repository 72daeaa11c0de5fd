"""Python runs this as it starts, in every process of a command that is being rehearsed."""

import importlib
import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_helpers = os.path.dirname(os.path.realpath(_folder))
sys.path.append(_helpers)
importlib.import_module("advisor_helper.rehearsal.start").start()
sys.path.remove(_helpers)

# The one that this hides, if there is one.
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError:
    sys.modules[__name__] = _ours
