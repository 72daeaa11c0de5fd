"""Each CUDA build has code for the GPUs that docs/how-it-works/gpu.md says it runs on."""

import json
import re
import struct
import subprocess

import pytest

from conftest import ROOT
from test_cuda import BUILD, built

# The compute capabilities of the catalog's GPUs.
CAPABILITIES = {
    "kepler": [37],
    "maxwell": [52],
    "pascal": [60, 61],
    "volta": [70],
    "turing": [75],
    "ampere": [80, 86],
    "ada": [89],
    "hopper": [90],
    "blackwell": [100, 103],
    "blackwell-rtx": [120],
}
PTX, MACHINE_CODE = 1, 2


def chosen_for(version, folder):
    script = folder / "ask.cmake"
    script.write_text(
        f'include("{ROOT}/src/probe/gpu/cuda/architectures.cmake")\n'
        f'advisor_cuda_architectures({version} chosen)\nmessage("${{chosen}}")'
    )
    done = subprocess.run(["cmake", "-P", script], capture_output=True, text=True, check=True)
    names = done.stderr.strip().split(";")
    with_ptx = {(PTX, int(name)) for name in names if name.isdigit()}
    return with_ptx | {(MACHINE_CODE, int(name.removesuffix("-real"))) for name in names}


def held_by(library):
    """What `cuobjdump -lelf -lptx` lists, since nvcc's wheels come without it."""
    data, held = library.read_bytes(), set()
    for container in re.finditer(rb"\x50\xed\x55\xba\x01\x00\x10\x00", data):
        at = container.start() + 16
        end = at + struct.unpack_from("<Q", data, at - 8)[0]
        while at < end:
            kind, header, payload, capability = struct.unpack_from("<H2xIQ12xI", data, at)
            held.add((kind, capability))
            at += header + payload
    return held


def runs_on(code, gpu):
    return any(each <= gpu and (kind == PTX or each // 10 == gpu // 10) for kind, each in code)


@pytest.mark.parametrize(
    ("version", "left_out", "newest_known"),
    [
        ("12.0.76", {"kepler"}, 90),
        ("12.6.85", {"kepler"}, 90),
        ("12.8.61", {"kepler"}, 120),
        ("13.0.88", {"kepler", "maxwell", "pascal", "volta"}, 120),
    ],
)
def test_a_build_leaves_out_only_what_its_nvcc_dropped(version, left_out, newest_known, tmp_path):
    code = chosen_for(version, tmp_path)
    for gpu in json.loads((ROOT / "catalogs/gpus.json").read_text())["gpus"]:
        is_amd = gpu["architecture"].startswith("cdna")
        for capability in [] if is_amd else CAPABILITIES[gpu["architecture"]]:
            assert runs_on(code, capability) == (gpu["architecture"] not in left_out), gpu["id"]
    assert max(capability for _, capability in code) == newest_known


def test_the_module_holds_what_was_chosen(tmp_path):
    module = built("lib/advisor/libadvisor_cuda.so")
    compiler = max(BUILD.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")).read_text()
    version = re.search(r'CMAKE_CUDA_COMPILER_VERSION "(.*)"', compiler)[1]
    assert held_by(module) == chosen_for(version, tmp_path)
