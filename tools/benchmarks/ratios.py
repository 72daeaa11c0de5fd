"""Pairs of a prediction and the real thing, taken moments apart, and their table."""

from collections import defaultdict
from statistics import median

Key = tuple[str, ...]


def noise(values: list[float]) -> float:
    """How far a typical run lies from the median run."""
    return median(abs(value / median(values) - 1) for value in values)


class Pairs:
    def __init__(self) -> None:
        self.real: dict[Key, list[float]] = defaultdict(list)
        self.ratios: dict[Key, list[float]] = defaultdict(list)

    def add(self, key: Key, predicted: float, real: float) -> None:
        self.real[key].append(real)
        self.ratios[key].append(predicted / real)

    def error(self, key: Key) -> float:
        return median(self.ratios[key]) - 1

    def print(self, *headings: str) -> None:
        print_row(*headings, "Real samples/s", "Error", "Run-to-run noise")
        print_row(*["---"] * (len(headings) + 3))
        for key, real in self.real.items():
            print_row(*key, f"{median(real):.0f}", f"{self.error(key):+.1%}", f"{noise(real):.1%}")
        print(flush=True)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")
