"""The tables of the simulated processes and of the bounds, which a run prints and the page shows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import rich.table

from crm.experiment.results import Experiment
from crm.report.comparison import Candidate, Panels, candidates_of
from crm.report.formats import for_terminal
from crm.report.tables import Cell, Column, Table

COLUMNS = 3  # of processes in one table


def risk_tables(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[Table]:
    columns = [Column("Method", [candidate.name for candidate in candidates])]
    rows: list[list[Cell]] = []
    for stream in experiment.streams:
        columns.append(Column(stream, [candidate.value(stream, "excess_risk") for candidate in candidates]))
        rows += [
            [
                stream,
                one.name,
                one.value(stream, "excess_risk"),
                _bound_cell(one, stream),
                *_counts(one, stream),
            ]
            for one in candidates
            if stream in one.results and "fewest_rows" in one.results[stream].measures
        ]
    title = "Excess risk; single is ERM, and oracle and change-points read the true law"
    yield from Table(title, columns).split(COLUMNS)
    if rows:
        title = "The thesis's bounds at the last step (with any coverage below 100%), and the rows behind it"
        yield Table.from_rows(title, ["Process", "Method", "Excess", "Bound", "Rows", "Promised"], rows)


def _counts(candidate: Candidate, stream: str) -> list[str]:
    counts = (candidate.value(stream, key) for key in ("fewest_rows", "guaranteed_rows"))
    return ["" if math.isnan(count) else f"{count:,.0f}" for count in counts]


def chains(experiment: Experiment) -> Panels:
    """The streams of each chain, by rising size."""
    found = defaultdict(list)
    for stream in sorted(experiment.manifest.streams, key=lambda stream: stream.steps):
        found[stream.panel].append(stream.name)
    return dict(found)


def true_gap(candidates: Sequence[Candidate], stream: str) -> float:
    """The theorems bound different errors, and may differ in δ. This is the largest of their quantiles."""
    gaps = (candidate.value(stream, "gap_quantile") for candidate in candidates)
    return max((gap for gap in gaps if not math.isnan(gap)), default=math.nan)


def _bound_cell(candidate: Candidate, stream: str) -> str:
    if stream not in candidate.results:
        return ""
    bound = candidate.value(stream, "bound", "iid_bound")
    if math.isnan(bound):
        return "none"
    if bound >= 1:
        return "vacuous"
    coverage = candidate.value(stream, "coverage", "iid_coverage")
    return f"{bound:.3f} ({100 * coverage:.3g}%)" if coverage < 1 else f"{bound:.3f}"


def bound_tables(experiment: Experiment, candidates: Sequence[Candidate]) -> Iterator[Table]:
    if not candidates:
        return
    for chain, streams in chains(experiment).items():
        columns = [Column("T", [*(candidate.name for candidate in candidates), "True gap"])]
        for stream in streams:
            bounds = [_bound_cell(candidate, stream) for candidate in candidates]
            size = f"{experiment.streams[stream].steps:,}"
            gap = true_gap(candidates, stream)
            columns.append(Column(size, [*bounds, "too few paths" if math.isnan(gap) else f"{gap:.3f}"]))
        yield Table(f"Bounds, {chain} (with any coverage below 100%)", columns)


def overview(experiment: Experiment) -> Iterator[rich.table.Table]:
    """For the terminal."""
    tables = {"processes": risk_tables, "bounds": bound_tables}[experiment.manifest.kind]
    return map(for_terminal, tables(experiment, candidates_of(experiment)))
