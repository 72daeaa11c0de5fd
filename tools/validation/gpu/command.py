"""Checks advisor's GPU code and its predictions against real training, on this host's first GPU.

It needs that GPU idle, PyTorch 2.4 or later, and no network. It exits 1 unless every part passed.
"""

import argparse
import dataclasses
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import host, report
from .bench import Bench
from .parts import all_parts
from .runner import Part, Result, run_parts

TIME_LIMIT_S = 470  # which leaves ten seconds of eight minutes for unpacking and the last archive
DRY_RUN_PATIENCE = 4  # the limits are for a GPU's host, and not for a laptop that is busy
DRY_RUN_GPU = "h100-sxm5-80gb"  # what a dry run asks advisor about


def flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", metavar="NAME", help="only these, and what they need")
    parser.add_argument("--list", action="store_true", help="print the parts and their time limits")
    parser.add_argument("--output", type=Path, help="a new folder; default: gpu-check-results")
    parser.add_argument(
        "--archive", type=Path, help="of that folder; default: its name and .tar.gz"
    )
    parser.add_argument("--seconds", type=float, help=f"for all parts; default: {TIME_LIMIT_S}")
    parser.add_argument("--gpu", help="its id in advisor's catalog, if its own name is not known")
    parser.add_argument("--dry-run", action="store_true", help="try it all out on tiny CPU jobs")
    return parser


def chosen_parts(parts: list[Part], names: list[str] | None) -> list[Part]:
    if unknown := set(names or ()) - {part.name for part in parts}:
        raise ValueError(f"there is no part {', '.join(sorted(unknown))}. --list names them")
    needed = {part.needs for part in parts if not names or part.name in names}
    return [part for part in parts if not names or part.name in names or part.name in needed]


def prepare(args: argparse.Namespace, bundle: Path, scratch: Path) -> tuple[Bench, list[Part]]:
    nvml_gpu = host.first_visible_gpu()
    gpu = DRY_RUN_GPU if args.dry_run or args.list else args.gpu or host.gpu_name(nvml_gpu)
    if not gpu:
        raise ValueError("nvidia-smi shows no GPU. --dry-run tries the check out without one")
    # A driver runs what was built for its own CUDA or an earlier one, and PyTorch's must suit it.
    packed = sorted((folder.name for folder in bundle.glob("cuda/*")), reverse=True)
    newest = host.pytorchs_cuda()
    usable = [version for version in packed if not newest or version <= newest] or packed
    default = "gpu-check-dry-run" if args.dry_run else "gpu-check-results"
    output = (args.output or Path(default)).resolve()
    bench = Bench(bundle, output, scratch, gpu, nvml_gpu, next(iter(usable), None), args.dry_run)
    parts = chosen_parts(all_parts(bench, usable[1:]), args.parts)
    patience = DRY_RUN_PATIENCE if args.dry_run else 1
    args.seconds = patience * TIME_LIMIT_S if args.seconds is None else args.seconds
    return bench, [dataclasses.replace(part, limit_s=patience * part.limit_s) for part in parts]


def check(bench: Bench, parts: list[Part], archive: Path, start: float, seconds: float) -> bool:
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # nvidia-smi's, so that both mean one GPU
    # A part that is stopped while it compiles would leave half a file in the host's own cache.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(bench.scratch / "compiled")
    if bench.dry_run:
        # On tiny tensors more threads only wait for each other, and for long on a busy machine.
        os.environ.update(CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")
    results: list[Result] = []
    lines = []

    def tell(text: str) -> None:
        lines.append(text)
        report.save(results, lines, bench.output, archive)
        print(text, flush=True)

    tell(report.heading(bench.gpu, bench.dry_run))
    for result in run_parts(parts, bench.output, bench.dry_run, start + seconds):
        results.append(result)
        tell(report.paragraph(result))
    tell(report.verdict(results, time.monotonic() - start))
    print(f"The results are in {bench.output}, and packed in {archive}.")
    return all(result.status == "passed" for result in results)


def main(bundle: Path) -> None:
    start, parser = time.monotonic(), flags()
    args = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):  # as an exit, it ends the running part too
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="gpu-check-") as scratch:
        try:
            bench, parts = prepare(args, bundle, Path(scratch))
        except (ValueError, ModuleNotFoundError) as error:
            parser.error(str(error))
        if args.list:
            print("\n".join(f"{part.name:<32}{part.limit_s:>3.0f} s" for part in parts))
            return
        archive = (args.archive or Path(f"{bench.output}.tar.gz")).resolve()
        if bench.output.exists() or archive.exists():
            parser.error(
                f"{bench.output} or {archive} exists. Name others with --output and --archive"
            )
        if archive.is_relative_to(bench.output):
            parser.error("--archive cannot be inside --output")
        sys.exit(0 if check(bench, parts, archive, start, args.seconds) else 1)
