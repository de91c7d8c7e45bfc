"""`summary.csv`: one row per stream and result."""

import csv
import io
from collections.abc import Sequence

from crm.experiment.results import Result

COLUMNS = "stream,feedback,method,learner,distance,threshold,params,rows,errors,error_rate,models".split(",")  # noqa: SIM905


def as_text(name: str) -> str:
    """The name, with an apostrophe before it where a spreadsheet would run it as a formula."""
    return f"'{name}" if name.startswith(("\t", "\r")) or name.lstrip().startswith(tuple("=+-@")) else name


def summary_csv(results: Sequence[Result]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    further = list(dict.fromkeys(name for result in results for name in result.measures))
    seeded = any(result.seed is not None for result in results)
    writer.writerow(COLUMNS + further + (["seed"] if seeded else []))
    for result in results:
        variant = result.variant
        what = [variant.method, variant.learner, variant.distance, variant.threshold, variant.params]
        errors: list[float | None] = [None, None, None]
        if result.rows:
            errors = [result.rows, result.errors, None if result.errors is None else result.error_rate]
        measures = [*errors, result.models, *map(result.measures.get, further)]
        measures += [result.seed] if seeded else []
        writer.writerow([as_text(result.stream), result.feedback, *what, *measures])
    return text.getvalue()
