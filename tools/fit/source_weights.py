"""Statistics in which each source weighs the same, however many rows it has."""

from collections import Counter
from itertools import accumulate
from statistics import mean, median

Sourced = list[tuple[str, float]]


def mean_of_medians(values: Sourced) -> float:
    sources = sorted({source for source, _ in values})
    return mean(median(value for of, value in values if of == source) for source in sources)


def weighted_quantile(values: Sourced, share: float) -> float:
    rows = Counter(source for source, _ in values)
    ordered = sorted(values, key=lambda each: each[1])
    reached = accumulate(1 / rows[source] / len(rows) for source, _ in ordered)
    return next(value for (_, value), at in zip(ordered, reached, strict=True) if at >= share)
