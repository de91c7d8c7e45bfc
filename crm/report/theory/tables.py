"""The tables of the simulated processes and of the bounds, which a run prints and the page shows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import rich.table

from crm.experiment.results import Experiment, Result
from crm.report.formats import Cell, Table
from crm.report.names import by_name
from crm.report.tables import for_terminal, side_by_side

COLUMNS = 3  # of processes in one table


def measure(result: Result | None, *names: str) -> float:
    """The first of these measures that it has, or NaN."""
    values = (result.measures.get(name) for name in names if result)
    return next((value for value in values if value is not None), math.nan)


def risk_tables(experiment: Experiment) -> Iterator[Table]:
    results = by_name(experiment)
    columns = {
        stream: {name: measure(own.get(stream), "excess_risk") for name, own in results.items()}
        for stream in experiment.streams
    }
    title = "Excess risk; single is ERM, and oracle and change-points read the true law"
    yield from side_by_side(title, columns, COLUMNS)
    rows: list[list[Cell]] = [
        [stream, name, measure(result, "excess_risk"), _bound_cell(result), *_counts(result)]
        for stream in experiment.streams
        for name, own in results.items()
        if (result := own.get(stream)) and "fewest_rows" in result.measures
    ]
    if rows:
        title = "The thesis's bounds at the last step (with any coverage below 100%), and the rows behind it"
        yield Table(title, ["Process", "Method", "Excess", "Bound", "Rows", "Promised"], rows)


def _counts(result: Result) -> list[str]:
    counts = (measure(result, name) for name in ("fewest_rows", "guaranteed_rows"))
    return ["" if math.isnan(count) else f"{count:,.0f}" for count in counts]


def panels(experiment: Experiment) -> dict[str, list[str]]:
    """The streams of each chain, by rising size."""
    found = defaultdict(list)
    for stream in sorted(experiment.manifest.streams, key=lambda stream: stream.steps):
        found[stream.panel].append(stream.name)
    return dict(found)


def true_gap(results: Iterable[Result | None]) -> float:
    """The theorems bound different errors, and may differ in δ. This is the largest of their quantiles."""
    quantiles = (measure(result, "gap_quantile") for result in results)
    return max((quantile for quantile in quantiles if not math.isnan(quantile)), default=math.nan)


def _bound_cell(result: Result | None) -> str:
    bound, coverage = measure(result, "bound", "iid_bound"), measure(result, "coverage", "iid_coverage")
    if not bound < 1:
        return "" if result is None else "none" if math.isnan(bound) else "vacuous"
    return f"{bound:.3f} ({100 * coverage:.3g}%)" if coverage < 1 else f"{bound:.3f}"


def bound_tables(experiment: Experiment) -> Iterator[Table]:
    results = by_name(experiment)
    for panel, streams in panels(experiment).items() if results else ():
        rows: list[list[str | float]] = [
            [name, *(_bound_cell(own.get(s)) for s in streams)] for name, own in results.items()
        ]
        gaps = (true_gap(own.get(s) for own in results.values()) for s in streams)
        yield Table(
            f"Bounds, {panel} (with any coverage below 100%)",
            ["T", *(f"{experiment.streams[s].steps:,}" for s in streams)],
            [*rows, ["True gap", *("too few paths" if math.isnan(gap) else f"{gap:.3f}" for gap in gaps)]],
        )


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """For the terminal."""
    tables = {"processes": risk_tables, "bounds": bound_tables}[experiment.manifest.kind]
    return map(for_terminal, tables(experiment))
