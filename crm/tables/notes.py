"""Warnings of what would make a table's results meaningless."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.io.messages import listing
from crm.streams.stream import UNLABELLED, Label

SAMPLE = 50_000  # rows that the one-column rules are tried on
BINS = 32
GIVES_AWAY, STRONG = 0.1, 0.45  # a rule's errors, as a share of those of the commonest label
EVIDENCE = 8  # the commonest label must make this many errors for that share to mean anything
QUANTITY = 20  # different numbers, above which a label is more likely a quantity than a code
MARKER = re.compile(r"-?9{2,}(\.9+)?|-[1-9]\d{2,}")  # as loggers write for no value


def warn_of_leaks(columns: Mapping[str, NDArray[Any]], y: Ints) -> list[str]:
    """A note for each column that predicts the label suspiciously well on its own."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y != UNLABELLED))[:SAMPLE]
    y = y[rows]
    baseline = len(y) - np.bincount(y).max()
    if baseline < EVIDENCE:
        return []
    errors = {name: _errors(_bins(values[rows], y), y) / len(y) for name, values in columns.items()}
    comparison = "a rule on it alone gets {:.1%} of the rows wrong, and the commonest label {:.1%}"
    return _leak_notes(errors, baseline / len(y), comparison)


def warn_of_leaks_into_numbers(columns: Mapping[str, NDArray[Any]], y: Floats) -> list[str]:
    """The same for a label that is a number. A row is given the label of the row nearest in the column."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))[:SAMPLE]
    y = y[rows]
    if np.count_nonzero(y != np.median(y)) < 2 * EVIDENCE:
        return []
    errors = {}
    for name, values in columns.items():
        keys = _codes(values[rows]) if values.dtype == object else values[rows]
        errors[name] = float(np.abs(np.diff(y[np.argsort(keys, kind="stable")])).mean())
    baseline = float(np.abs(np.diff(y)).mean())
    return _leak_notes(
        errors,
        baseline,
        "rows that are alike in it differ by {:.3g} in the label, and any two rows by {:.3g}",
        remedy=", or list it in `past`",
    )


def _leak_notes(errors: Mapping[str, float], baseline: float, comparison: str, remedy: str = "") -> list[str]:
    notes = []
    for rank, name in enumerate(sorted(errors, key=errors.__getitem__)[:5]):
        score = comparison.format(errors[name], baseline)
        score += f". Unless it is known before the label, leave it out of `features`{remedy}."
        if errors[name] <= GIVES_AWAY * baseline:
            notes.append(f"Warning: {name!r} all but gives the label away: {score}")
        elif errors[name] <= STRONG * baseline and rank == 0:
            notes.append(f"{name!r} is the strongest column: {score}")
    return notes


def warn_of_markers(columns: Mapping[str, NDArray[Any]]) -> list[str]:
    """A warning for each value such as -9999 that repeats far outside the other values of its columns."""
    found: dict[str, list[str]] = {}
    for name, values in columns.items():
        if values.dtype != object and len(values := values[~np.isnan(values)]):
            for value in {values.min(), values.max()}:
                if _is_marker(value, values):
                    found.setdefault(f"{value:.15g}", []).append(repr(name))
    return [
        f"Warning: {value} repeats far outside the other values of {listing(names, 6)}. If it stands for no "
        f"value, list it in `missing` (--missing={value})."
        for value, names in found.items()
    ]


def _is_marker(value: float, values: Floats) -> bool:
    usual_marker, others = bool(MARKER.fullmatch(f"{value:.15g}")), values[values != value]
    if value == 0 or len(values) - len(others) < (2 if usual_marker else 3) or not len(others):
        return False
    low, high = others.min(), others.max()
    far = max(low - value, value - high) > high - low
    if usual_marker:
        return bool(far or value < 0 <= low or value < 5 * low < 0)
    return bool(far and len(np.unique(others)) > EVIDENCE)


def warn_of_labels(y: Ints, classes: Sequence[Label], groups: int) -> list[str]:
    """Warnings of labels, in the order of the rows, that make any error rate meaningless."""
    y = y[y != UNLABELLED]
    counts = np.bincount(y)
    advice = "If the label is a quantity, set `target: number` (--target number)."
    if (counts == 1).sum() > max(EVIDENCE, len(counts) / 2):
        return [f"Warning: most labels occur only once. {advice}"]
    fractions = any(isinstance(label, float) for label in classes)
    if not isinstance(classes[0], str) and len(classes) > (EVIDENCE if fractions else QUANTITY):
        return [
            f"Warning: the label has {len(classes):,} different numbers, and each counts as a class. {advice}"
        ]
    if groups == 1 and len(y) > 2 * EVIDENCE and 1 < len(counts) == 1 + np.count_nonzero(np.diff(y)):
        return [
            "Warning: each label comes in one run. If the rows are sorted by label, any history looks useful."
        ]
    return []


def _codes(categories: NDArray[np.object_]) -> Ints:
    codes: dict[str | None, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in categories])


def _bins(values: NDArray[Any], y: Ints) -> Ints:
    """A bin per category. Numbers are cut at quantiles and where each class begins, and NaN stands apart."""
    if values.dtype == object:
        return _codes(values)
    lowest = np.full(y.max() + 1, np.nan)
    np.fmin.at(lowest, y, values)
    return np.searchsorted(
        np.unique([*lowest, *np.sort(values)[:: max(10, len(y) // BINS)], np.nan]), values, "right"
    )


def _errors(bins: Ints, y: Ints) -> int:
    """Of predicting for each row the commonest label among the other rows of its bin. Ties are errors."""
    classes = y.max() + 1
    cells, counts = np.unique(bins * classes + y, return_counts=True)
    order = np.lexsort((-counts, cells // classes))
    owners, counts = (cells // classes)[order], counts[order]
    first = np.append(True, owners[1:] != owners[:-1])
    runner_up = np.append(np.where(first[1:], 0, counts[1:]), 0)
    return len(y) - int(counts[first & (counts - 1 > runner_up)].sum())
