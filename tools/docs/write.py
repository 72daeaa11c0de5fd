"""Writes docs/reference/flags.md from the help of $ADVISOR, or else of build/advisor."""

import argparse
import os
import subprocess
import sys

from . import flags
from .pages import ROOT


def requote(names: list[str]) -> int:
    """The test of the manual has the files that its commands need, so it does the work."""
    test = "tests/docs/test_manual.py::test_the_commands_run_and_print_what_is_quoted"
    pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider"]
    environment = {"ADVISOR_FRAMEWORKS": "torch", **os.environ, "ADVISOR_REQUOTE": "1"}
    return subprocess.call([*pytest, test, "-k", " or ".join(names)], cwd=ROOT, env=environment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quotes",
        nargs="*",
        metavar="PAGE",
        help="also run the commands of these pages (such as tutorial.md), or of all, and put what "
        "they print in place of the output that is quoted; then read the difference",
    )
    args = parser.parse_args()
    program = os.environ.get("ADVISOR", str(ROOT / "build/advisor"))
    page = flags.page(flags.commands(program))
    (ROOT / "docs/reference/flags.md").write_text(page, encoding="utf-8")
    if args.quotes is not None:
        sys.exit(requote(args.quotes))


if __name__ == "__main__":
    main()
