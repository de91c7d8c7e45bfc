"""Write docs/claims.md from saved results. `scripts/reproduce.py` computes those first.

python scripts/claims.py [RESULTS]
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from claim_rules import CLAIMS, CLOSE, EVERY_CASE, FLIGHTS, Claim, Finding, cases_of

from crm.errors import CrmError
from crm.experiment.results import MANIFEST, Experiment
from crm.io.files import write_text
from crm.report.comparison import Comparison, comparisons
from crm.report.formats import docs_table
from crm.report.tables import parts

ROOT = Path(__file__).resolve().parents[1]
TEMPLATE = Path(__file__).with_suffix(".template")
NEEDED = ("airline", "nyc", "breakfast", "breakfast-history")
OPTIONAL = ("breakfast-fine",)
PLACES = {"airline": "US", "nyc": "New York"}
VERDICTS = {True: "holds", False: "**does not hold**", None: "not tested"}
NUMBERED = list(enumerate((claim for claims in CLAIMS.values() for claim in claims), 1))


def judged(claim: Claim, inputs: Mapping[str, Any]) -> Finding:
    if missing := [name for name in claim.needs if name not in inputs]:
        return Finding(None, f"we have no data for `{missing[0]}`")
    return claim.test(*(inputs[name] for name in claim.needs))


def verdicts(inputs: Mapping[str, Any]) -> dict[str, Any]:
    found = [judged(claim, inputs) for _, claim in NUMBERED]
    rows = list[list[Any]]()
    for (number, claim), (holds, *measured) in zip(NUMBERED, found, strict=True):
        rows += [["", f"*{section}*", "", ""] for section, own in CLAIMS.items() if claim is own[0]]
        rows.append([str(number), claim.text, VERDICTS[holds], "; ".join(filter(None, measured))])
    counts = ([one.holds for one in found].count(verdict) for verdict in VERDICTS)
    return {
        "claims": len(found),
        **dict(zip(("held", "failed", "untested"), counts, strict=True)),
        "verdicts": docs_table(["", "Claim", "Verdict", "Measured"], rows),
    }


def against_tuned(found: Mapping[str, Sequence[Comparison]]) -> dict[str, Any]:
    rows = []
    gaps = []
    distances = ("bottleneck", "label-share")
    for name, place in PLACES.items():
        for comparison in found[name]:
            tuned = comparison.reference("single-ftl")
            streams = comparison.streams
            if tuned is None:
                raise CrmError(f"{name} lacks `single: {{rates: auto}}`. Run its config again.")
            grids = [grid for grid in comparison.grids if (grid.family, grid.learner) == ("macro", "sgd")]
            rules = {
                grid.distance: one for grid in grids for one in grid.selected if one.variant.rule == "ftl"
            }
            own = [rules[distance].minus(tuned, streams) for distance in distances]
            errors = (f"{one.error(streams):.2f}" for one in (comparison.singles["sgd"], tuned))
            differences = (" ".join(parts(gap)) for gap in own)
            rows.append([f"{place}, {comparison.feedback}", *errors, *differences])
            gaps += own
    headings = ["Flights", "Single at 0.05", "Rate chosen online", *(f"`{d}` minus that" for d in distances)]
    return {
        "comparisons": len(gaps),
        "ahead": sum(gap.high < 0 for gap in gaps),
        "behind": sum(gap.low > 0 for gap in gaps),
        "tuned": docs_table(headings, rows),
    }


def extensions(found: Mapping[str, Sequence[Comparison]]) -> str:
    settings = {
        f"{place}, {comparison.feedback}": cases_of(comparison)
        for name, place in PLACES.items()
        for comparison in found[name]
        if (name, comparison.feedback) != ("airline", "immediate")
    }
    marks = {True: "yes: ", False: "no: ", None: ""}
    rows = [
        [str(number), *(marks[one.holds] + one.tally for one in map(claim.test, settings.values()))]
        for number, claim in NUMBERED
        if claim.needs == FLIGHTS
    ]
    return docs_table(["Claim", *settings], rows)


def page(found: Mapping[str, Sequence[Comparison]], times: pd.DataFrame | None) -> str:
    inputs: dict[str, Any] = {} if times is None else {"werm-scaling": times}
    for name, own in found.items():
        inputs[name] = cases_of(next(one for one in own if one.feedback == "immediate"))
    data = {name: own[0].experiment.manifest.description.partition(" (")[0] for name, own in found.items()}
    rules = [[str(number), claim.rule] for number, claim in NUMBERED if claim.rule != EVERY_CASE]
    return TEMPLATE.read_text("utf-8").format(
        **verdicts(inputs),
        **against_tuned(found),
        flights=data["airline"],
        videos=data["breakfast"],
        extensions=extensions(found),
        close=CLOSE,
        rules=docs_table(["Claim", "Holds if"], rules),
    )


def write_claims(results: Path, root: Path = ROOT) -> None:
    """Without all of the experiments that it rests on, the page stays as it is."""
    present = [name for name in (*NEEDED, *OPTIONAL) if (results / name / MANIFEST).is_file()]
    if missing := [name for name in NEEDED if name not in present]:
        raise CrmError(f"{results} has no results of {', '.join(missing)}.")
    experiments = {name: Experiment.open(results / name) for name in present}
    if failed := [name for name, experiment in experiments.items() if experiment.manifest.failures]:
        raise CrmError(f"Some results of {failed[0]} failed. Finish its `crm run` first.")
    found = {name: comparisons(experiment) for name, experiment in experiments.items()}
    times = root / "results" / "published" / "werm-scaling.csv"
    write_text(root / "docs" / "claims.md", page(found, pd.read_csv(times) if times.is_file() else None))


if __name__ == "__main__":
    try:
        write_claims(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "results")
    except CrmError as error:
        sys.exit(f"Error: {error}")
