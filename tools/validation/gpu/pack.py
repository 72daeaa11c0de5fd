"""Packs a built advisor, the libraries that it needs, and the check. tools/gpu-check calls it."""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from PIL import Image, ImageFilter

MAX_BYTES = 50e6
PHOTOS = 64
MODULE = "lib/advisor/libadvisor_cuda.so"
NO_CACHES = shutil.ignore_patterns("__pycache__")
# These must match the host's loader, so its glibc must be no older than the packing machine's.
HOST_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux")


def needed_libraries(program: Path) -> set[Path]:
    listing = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
    paths = map(Path, re.findall(r"=> (/\S+)", listing))
    return {path for path in paths if not HOST_LIBRARIES.match(path.name)}


def add_photos(source: Path | None, folder: Path) -> None:
    folder.mkdir(parents=True)
    if source:
        found = sorted(p for p in source.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
        if not found:
            sys.exit(f"{source} holds no JPEG. Name another folder, or none.")
        for index, photo in enumerate(found[:PHOTOS]):
            shutil.copy(photo, folder / f"{index}.jpg")
        return
    for index in range(PHOTOS):
        bands = [Image.effect_noise((500, 375), 64) for _ in range(3)]
        blurred = Image.merge("RGB", bands).filter(ImageFilter.BoxBlur(1))
        blurred.save(folder / f"{index}.jpg", quality=95)


def cuda_version(build: Path) -> str:
    compilers = sorted(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"))
    found = re.search(r'COMPILER_VERSION "(.*)"', compilers[-1].read_text()) if compilers else None
    if not found or not (build / MODULE).exists():
        sys.exit(f"{build} has no CUDA module. Build it with the options of tools/cuda-options.")
    return found[1]


def add_cuda_module(build: Path, top: Path) -> None:
    """With its nvJPEG, which is the one library of NVIDIA's that PyTorch does not bring."""
    major = cuda_version(build).partition(".")[0]
    folder = top / "cuda" / major
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(build / MODULE, folder)
    cache = (build / "CMakeCache.txt").read_text()
    headers = Path(re.findall(r"^ADVISOR_nvjpeg_INCLUDE:\w+=(.*)", cache, re.MULTILINE)[0])
    if not (found := sorted(headers.parent.glob(f"lib*/libnvjpeg.so.{major}"))):
        sys.exit(f"There is no libnvjpeg.so.{major} beside {headers}.")
    shutil.copy(found[0], folder)


def add_program(build: Path, top: Path) -> None:
    # The check reads no tables, audio or video.
    unused = shutil.ignore_patterns("__pycache__", "python", "advisor-media")
    for folder in ("share", "lib"):
        shutil.copytree(build / folder, top / folder, ignore=unused)
    (top / "bin").mkdir()
    shutil.copy(build / "advisor", top / "bin")
    for library in needed_libraries(build / "advisor"):
        shutil.copy(library, top / "lib/advisor")
    if (build / "fakes").is_dir():  # the simulated GPU, for a dry run
        shutil.copytree(build / "fakes", top / "simulated", symlinks=True)


def add_check(top: Path) -> None:
    package = top / "validation/gpu"
    shutil.copytree(Path(__file__).parent, package, ignore=NO_CACHES)
    (package / "pack.py").unlink()
    (package / "check.py").rename(top / "check.py")
    (package.parent / "__init__.py").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("builds", type=Path, nargs="+", help="later ones add their CUDA modules")
    parser.add_argument("--photos", type=Path, help="JPEGs to decode; without it, some are made up")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / "gpu-check"
        for build in args.builds:
            add_cuda_module(build, top)
        add_program(args.builds[0], top)
        add_check(top)
        add_photos(args.photos, top / "photos/all")
        with tarfile.open(args.bundle, "w:gz", compresslevel=6) as archive:
            archive.add(top, top.name)
    size = args.bundle.stat().st_size
    versions = " and ".join(map(cuda_version, args.builds))
    print(f"{args.bundle}: {size / 1e6:.1f} MB, for CUDA {versions}")
    if size > MAX_BYTES:
        sys.exit(f"That is over {MAX_BYTES / 1e6:.0f} MB. Give smaller photos.")


if __name__ == "__main__":
    main()
