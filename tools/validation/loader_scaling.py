"""Predicts published loader rates from each series' rate at its fewest workers.

The nearest loader that we have measured stands for each series. That choice, and what a source
leaves blank about its machine, are model-labelled here.
"""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common.jsonfile import write_json
from common.tables import Record, Row, read_table
from loaders.bench import ROOT

from .held_out import FOLDS, OVERLAP, errors_row, share_row

OWN_RUNS = Path(__file__).with_name("loader_runs")
STAND_IN = "whole_images"
GENERATIONS = {
    "E5-2698 v4": "broadwell",
    "9B14": "zen4",
    "9B45": "zen5",
    "8581C": "emerald-rapids",
    "Neoverse-N1": "neoverse-n1",
    "Neoverse-V2": "neoverse-v2",
    "EPYC 9454": "zen4",
}
# The other sources time a whole training job on an unnamed host, or one count of workers.
SOURCES = ("pcls", "imread", "slip")


@dataclass(frozen=True)
class Series:
    source: str
    cpu: str
    vcpus: int
    own_cores: bool  # each vCPU is a core, as where a few are allotted on a large host
    loader: str
    rates: dict[int, float]  # by workers


@dataclass(frozen=True)
class Result:
    series: Series
    workers: int
    low: float  # each as a ratio to the published rate
    mid: float
    high: float

    @property
    def is_crowded(self) -> bool:
        return self.workers > self.series.vcpus


def _rows(measurements: Path) -> Iterator[Row]:
    for row in read_table(measurements / "jobs/loader_scaling.csv"):
        yield {**row, "source": row["id"].partition("-")[0]}
    for row in read_table(measurements / "decode_rates.csv"):
        if "through torch DataLoader" in row["operation"]:
            yield {
                "source": "imread",
                "cpu": row["device"],
                "vcpus": "16",
                "loader": "pytorch",
                "decoder": row["library"],
                "pipeline": row["operation"],
                "workers": row["threads"],
                "samples_per_s": row["images_per_s"],
            }


def _nearest_loader(source: str, named: str) -> str:
    if source == "imread":  # its images cross between processes at full size
        return STAND_IN
    return "pytorch" if named == "pytorch" else "dali"  # the others are threads


def published_series(measurements: Path) -> list[Series]:
    """Those with at least two counts of workers. A run without workers is no such count."""
    rates: dict[tuple[str, ...], dict[int, float]] = defaultdict(dict)
    for row in _rows(measurements):
        if row["source"] in SOURCES and row["workers"] != "0":
            key = tuple(
                row[name] for name in ["source", "cpu", "vcpus", "loader", "decoder", "pipeline"]
            )
            rates[key][int(row["workers"])] = float(row["samples_per_s"])
    return [
        Series(
            source,
            cpu=next(ours for name, ours in GENERATIONS.items() if name in cpu),
            vcpus=int(vcpus),
            own_cores=source != "imread",
            loader=_nearest_loader(source, loader),
            rates=by_workers,
        )
        for (source, cpu, vcpus, loader, *_), by_workers in rates.items()
        if len(by_workers) > 1
    ]


def _request(series: Series) -> Record:
    fewest, *others = sorted(series.rates)
    return {
        **{key: getattr(series, key) for key in ("cpu", "vcpus", "own_cores", "loader")},
        "known_workers": fewest,
        "known_per_s": series.rates[fewest],
        "workers": others,
    }


def predict(every_series: list[Series], constants: Record) -> list[Result]:
    """`constants` take the place of `workers` in overlap.json."""
    requests = [_request(series) for series in every_series]
    stand_in = {"name": STAND_IN, **json.loads((OWN_RUNS / f"{STAND_IN}.json").read_text())}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "request.json"
        write_json(path, {"workers": constants, "stand_in": stand_in, "series": requests})
        command = [str(ROOT / "build/advisor-loader-rates"), str(ROOT), str(path)]
        answers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return [
        Result(series, n, *(rate[end] / series.rates[n] for end in ("low", "mid", "high")))
        for series, request, rates in zip(every_series, requests, answers, strict=True)
        for n, rate in zip(request["workers"], rates, strict=True)
    ]


def _error_row(name: str, results: list[Result]) -> list[str]:
    return errors_row(name, [result.mid for result in results])


def _inside_row(name: str, results: list[Result]) -> list[str]:
    return share_row(name, [result.low <= 1 <= result.high for result in results])


def score(measurements: Path) -> list[list[str]]:
    """Its rows of docs/how-it-works/accuracy.md."""
    every_series = published_series(measurements)
    without = json.loads((FOLDS / "worker_scaling.json").read_text())["without"]
    held_out = [
        result
        for source in SOURCES
        for result in predict([s for s in every_series if s.source == source], without[source])
    ]
    shipped = predict(every_series, json.loads(OVERLAP.read_text())["workers"])

    def those(belongs: Callable[[Result], bool]) -> list[Result]:
        return list(filter(belongs, held_out))

    roomy = those(lambda r: not r.is_crowded)
    return [
        _error_row("Loader rate at 4 to 64 workers, given its rate at the fewest", held_out),
        _error_row("Loader rate with no more workers than vCPUs", roomy),
        _error_row("Loader rate with more workers than vCPUs", those(lambda r: r.is_crowded)),
        _inside_row("Loader rates inside the range", held_out),
        _inside_row("Loader rates inside the range, with no more workers than vCPUs", roomy),
        *(
            _error_row(f"Loader rate: {source}", [r for r in held_out if r.series.source == source])
            for source in SOURCES
        ),
        _error_row("Not held out: the shipped worker constants", shipped),
        _inside_row("Not held out: loader rates inside the shipped range", shipped),
    ]
