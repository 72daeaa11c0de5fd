"""What the importer reads from trainers' files, before any model or data is opened."""

import json
import subprocess
from pathlib import Path

from conftest import BINARY


def read_jobs(*jobs, cwd=None):
    """A job is a file, or a tuple of them."""
    named = [",".join(map(str, job)) if isinstance(job, tuple) else str(job) for job in jobs]
    program = Path(BINARY).with_name("advisor-trainer-files")
    return json.loads(subprocess.check_output([program, *named], cwd=cwd, timeout=120))


def said(job, code):
    """The sentences of a job's or a profile's findings with that code."""
    return " ".join(each["text"] for each in job["findings"] if each["code"] == code)


def holds(job, expected):
    """Whether the recipe has these `key=value` words. A key alone must be left open."""
    assert "error" not in job, job["text"]
    wanted = {key: value or None for key, _, value in (w.partition("=") for w in expected.split())}
    assert {key: job["recipe"].get(key) for key in wanted} == wanted
    return True
