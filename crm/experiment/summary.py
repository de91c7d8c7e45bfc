"""`summary.csv`: one row per stream and result."""

import csv
import io
import json
from collections.abc import Sequence

from crm.experiment.results import Result
from crm.methods.base import Variant

COLUMNS = "stream,feedback,method,learner,distance,threshold,params,rows,errors,error_rate,models".split(",")  # noqa: SIM905


def as_text(name: str) -> str:
    """The name, with an apostrophe before it where a spreadsheet would run it as a formula."""
    return f"'{name}" if name.startswith(("\t", "\r")) or name.lstrip().startswith(tuple("=+-@")) else name


def _params(variant: Variant) -> str:
    """An option of the method that has the name of one of the learner's is written as in `werm.penalty`."""
    options = dict(variant.learner_params)
    for key, value in variant.method_params.items():
        options[f"{variant.family}.{key}" if key in variant.learner_params else key] = value
    return json.dumps(options, sort_keys=True, default=str)


def summary_csv(results: Sequence[Result], timed: bool = True) -> str:
    """Without its last column, `seconds`, equal results give equal text."""
    text = io.StringIO()
    writer = csv.writer(text)
    further = list(dict.fromkeys(name for result in results for name in result.measures))
    seeded = any(result.seed is not None for result in results)
    writer.writerow(COLUMNS + further + (["seed"] if seeded else []) + (["seconds"] if timed else []))
    for result in results:
        variant = result.variant
        what = [variant.method, variant.learner, variant.distance, variant.threshold, _params(variant)]
        errors: list[float | None] = [None, None, None]
        if result.rows:
            errors = [result.rows, result.errors, None if result.errors is None else result.error_rate]
        measures = [*errors, result.models, *map(result.measures.get, further)]
        measures += [result.seed] if seeded else []
        if timed:
            measures.append(None if result.seconds is None else float(f"{result.seconds:.4g}"))
        writer.writerow([as_text(result.stream), result.feedback, *what, *measures])
    return text.getvalue()
