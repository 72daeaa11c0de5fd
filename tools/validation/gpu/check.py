#!/usr/bin/env python3
"""Runs every GPU probe, and compares each kind of prediction with real PyTorch training steps.

It needs an idle GPU, PyTorch 2.4 or later, and about a minute and a half a case. It exits 1 if
anything failed to run; how large an error is too large is for the reader to judge.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CASES = {
    "resnet50-amp": ("resnet50", "amp", "nchw", 128),
    "language-amp": ("language", "amp", "nchw", 16),
    "resnet50-nhwc": ("resnet50", "amp", "nhwc", 128),
    "resnet50-fp32": ("resnet50", "fp32", "nchw", 64),
    "mobile-amp": ("mobile", "amp", "nchw", 128),
    "language-tf32": ("language", "tf32", "nchw", 8),
}
ROUTES = ("estimate", "probe", "trace", "train-cmd")


class Check:
    def __init__(self, output: Path, rehearsal: bool) -> None:
        self.output = output
        self.rehearsal = rehearsal
        self.gpu = ""
        self.failures: list[str] = []

    def run(self, what: str, *command: object) -> Any:
        """The JSON that the command prints, or None."""
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        with (self.output / "log.txt").open("a") as log:
            print(f"== {what}: exit {done.returncode}\n{done.stderr}", file=log)
        if done.returncode != 0:
            self.failures.append(f"{what}: {done.stderr.strip()[-300:]}")
            return None
        return json.loads(done.stdout)

    def advisor(self, what: str, *args: object) -> Any:
        return self.run(what, HERE / "bin/advisor", *args, "--python", sys.executable)

    def save_profile(self, name: str, *flags: object) -> tuple[Path, Any]:
        path, profile = self.output / f"{name}.json", self.advisor(name, "profile", *flags)
        path.write_text(json.dumps(profile))
        return path, profile

    def predict(self, what: str, profile: Path) -> Any:
        flags = (
            "--profile",
            profile,
            "--loader",
            "synthetic",
            "--gpu",
            self.gpu,
            "--format",
            "json",
        )
        return self.advisor(f"{what}, predicted", "predict", *flags)

    def require_probes(self, case: str, probe: Any, images: bool) -> None:
        for part in ("operators", "copies", *(("decode", "sharing") if images else ())):
            if not (probe or {}).get(part):
                self.failures.append(f"{case}: the GPU probe has no {part}")
        self.failures += [f"{case}: {warning}" for warning in (probe or {}).get("warnings", [])]

    def compare(self, case: str) -> dict[str, Any]:
        network, precision, layout, batch = CASES[case]
        device = ("cpu", 2, "--seconds", 0) if self.rehearsal else ("cuda", batch)
        train = [sys.executable, HERE / "train.py", network, precision, layout, *device]
        trace = self.output / f"{case}.trace.json.gz"
        results = {"real": self.run(f"{case}, training", *train, "--trace", trace)}

        job = ("--model", f"{HERE}/networks.py:{network}", "--batch-size", batch)
        settings = ("--precision", precision, "--layout", layout, "--no-gpu-probe")
        base, _ = self.save_profile(f"{case}-estimate", *job, *settings)
        images = network != "language"
        flags = {
            "probe": ("--data", HERE / "photos") if images else (),
            "trace": ("--trace", trace, *settings),
            "train-cmd": ("--train-cmd", shlex.join(map(str, train)) + " --seconds 30", *settings),
        }
        results["estimate"] = self.predict(f"{case}-estimate", base)
        for route in ROUTES[1 : 3 if self.rehearsal else None]:
            path, profile = self.save_profile(f"{case}-{route}", "--profile", base, *flags[route])
            if profile and route == "probe":
                self.require_probes(case, profile["gpu_probe"], images)
            results[route] = profile and self.predict(f"{case}-{route}", path)
        trace.unlink(missing_ok=True)
        return results


def error_of(predicted: float | None, real: float | None) -> str:
    return f"{predicted / real - 1:+.1%}" if predicted and real else "-"


def row_of(case: str, results: dict[str, Any]) -> str:
    real = results["real"] or {}
    rates = [(results.get(route) or {}).get("samples_per_s", {}).get("mid") for route in ROUTES]
    memory = (results["estimate"] or {}).get("gpu_memory_gib")
    errors = [error_of(rate, real.get("samples_per_s")) for rate in rates]
    cells = [case, f"{real.get('samples_per_s', 0):.0f}", *errors]
    return f"| {' | '.join(cells)} | {error_of(memory, real.get('gpu_memory_gib'))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--output", type=Path, default=Path("gpu-check-results"))
    parser.add_argument("--rehearse", action="store_true", help="train on the CPU, to try it out")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    check = Check(args.output, args.rehearse)
    results = {"doctor": check.advisor("doctor", "doctor", "--format", "json")}
    found = {entry["name"]: entry for entry in (results["doctor"] or {}).get("checks", [])}
    for name, entry in found.items():
        print(f"{name}: {'' if entry['present'] else 'missing: '}{entry['detail']}")
    if not found.get("GPU", {}).get("present"):
        sys.exit("\n".join([*check.failures, "There is no GPU to check."]))
    check.gpu = found["GPU"]["detail"]

    print("\nA rehearsal: the errors mean nothing.\n" if args.rehearse else "")
    print(f"| Case | Real samples/s | {' | '.join(ROUTES)} | Memory |\n" + "|---" * 7 + "|")
    for case in args.cases:
        results[case] = check.compare(case)
        print(row_of(case, results[case]), flush=True)
        (args.output / "results.json").write_text(json.dumps(results, indent=1))
    if check.failures:
        sys.exit("\n".join(["", *check.failures]))


if __name__ == "__main__":
    main()
