"""The verdict as `crm evaluate` prints it."""

from collections.abc import Iterator, Sequence

from rich.console import Group
from rich.text import Text

from crm.experiment.measures import Measure
from crm.report.formats import for_terminal
from crm.report.tables import Column, Table, four_digits
from crm.report.verdict.advice import PLAIN, Verdict


def terminal_verdict(verdict: Verdict, ascii_only: bool = False) -> Group:
    """For a Rich console to print. Sentences wrap, and the command stays on one line for copying."""
    experiment = verdict.experiment
    deploy, *findings, command = verdict.lines()
    picture = _picture(verdict, "#" if ascii_only else "█")
    report = f"The report is {experiment.folder / 'report.html'}, beside summary.csv and verdict.json."
    return Group(
        Text(f"Verdict on {experiment.manifest.description}"),
        Text(deploy, "bold", no_wrap=False, overflow="fold"),
        Text("\n".join(findings), no_wrap=False, overflow="fold"),
        Text("\n".join([command, "", *picture, ""])),
        for_terminal(methods_table(verdict, verdict.brief_measures)),
        Text("\n".join([*experiment.manifest.notes, "", report])),
    )


def methods_table(verdict: Verdict, measures: Sequence[Measure]) -> Table:
    """All that could be recommended."""
    candidates = verdict.ladder.candidates
    columns = [
        Column("Result", [candidate.name for candidate in candidates.values()]),
        Column("In the picture", [PLAIN[method].label for method in candidates]),
    ]
    for measure in measures:
        values = (measure.scale * candidate.pooled(measure) for candidate in candidates.values())
        columns.append(Column(measure.heading, [four_digits(value) for value in values]))
    return Table("All methods, from the simplest on", columns)


def _picture(verdict: Verdict, block: str, width: int = 30) -> Iterator[str]:
    bars = list(verdict.bars())
    longest = max(bar.length for bar in bars) or 1
    yield f"{verdict.ladder.measure.name.capitalize()} (shorter is better)"
    for bar in bars:
        arrow = "  <- deploy" if bar.highlighted else ""
        yield f"  {bar.label:<13}{block * round(width * bar.length / longest)} {bar.words}{arrow}"
