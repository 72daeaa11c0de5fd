"""Packs a built advisor, the libraries that it needs, and the check. tools/gpu-check calls it.

usage: pack.py BUILD BUNDLE [PHOTOS]
"""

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


def pack(build: Path, bundle: Path, photos: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / "gpu-check"
        skip = shutil.ignore_patterns("__pycache__", "pack.py")
        shutil.copytree(Path(__file__).parent, top, ignore=skip)
        shutil.copytree(build / "share", top / "share", ignore=skip)
        shutil.copytree(build / "lib", top / "lib")
        (top / "bin").mkdir()
        shutil.copy(build / "advisor", top / "bin")
        for library in needed_libraries(build / "advisor"):
            shutil.copy(library, top / "lib/advisor")
        add_photos(photos, top / "photos/all")
        with tarfile.open(bundle, "w:gz", compresslevel=6) as archive:
            archive.add(top, top.name)
    size = bundle.stat().st_size
    print(f"{bundle}: {size / 1e6:.1f} MB")
    if size > MAX_BYTES:
        sys.exit(f"That is over {MAX_BYTES / 1e6:.0f} MB. Give smaller photos.")


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3:] else None)
