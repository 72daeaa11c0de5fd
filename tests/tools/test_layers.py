"""The check of the layers and their rules fails on each kind of fault."""

import subprocess

import pytest

from conftest import ROOT

SENTENCE = '{"too-big", "{size:bytes} is too big"},\n'
SOUND = 'Finding f() { return {"too-big", {{"size", 3}}}; } // give --size, if it is wrong\n'


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ('#include "advisor/base/text.hpp"', ""),
        ('#include "advisor/advice/plan.hpp"', "perf may not include"),
        ('#include "../base/private.hpp"', "perf may not include"),
        ('auto s = "the job " \n "is large";', "make a Finding"),
        ('auto s = "--lora";', "make a Finding"),
        ("double rate(const Job& job);", "the whole Job"),
        ('bool b = std::string(error.what()).find("x");', "matches on"),
        ('auto e = InputError({"too-small", {{"size", 3}}});', "too-small has no row"),
        ('auto e = Finding{"too-small"};', "too-small has no row"),
        ('auto e = InputError({"too-big", {{"bytes", 3}}});', "needs the detail size"),
    ],
)
def test_a_fault_is_named(tmp_path, code, fault):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    for name, text in (("perf/new.cpp", SOUND + code), ("output/sentences/all.inc", SENTENCE)):
        (tmp_path / "src" / name).parent.mkdir(parents=True)
        (tmp_path / "src" / name).write_text(text)
    done = subprocess.run(
        [ROOT / "tools/py", "checks.layers", tmp_path], capture_output=True, text=True
    )
    assert fault in done.stderr
    assert done.returncode == bool(fault)
