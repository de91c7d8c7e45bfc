"""The verdict as `crm evaluate` prints it."""

from collections.abc import Iterator

from rich.console import Group
from rich.text import Text

from crm.report.formats import Cell, Table, four_digits
from crm.report.streams.metrics import LOG_LOSS
from crm.report.streams.tables import OF_CLASSES, OF_NUMBERS
from crm.report.tables import for_terminal
from crm.report.verdict.advice import PLAIN, Verdict, first_screen, pictured
from crm.report.verdict.ladder import Ladder


def terminal_verdict(verdict: Verdict, ascii_only: bool = False) -> Group:
    """For a Rich console to print. Sentences wrap, and the command stays on one line for copying."""
    ladder, experiment = verdict.ladder, verdict.ladder.experiment
    deploy, *findings, command = first_screen(ladder)
    picture = text_picture(ladder, "#" if ascii_only else "█")
    report = f"The report is {experiment.folder / 'report.html'}, beside summary.csv and verdict.json."
    return Group(
        Text(f"Verdict on {experiment.manifest.description}"),
        Text(deploy, "bold", no_wrap=False, overflow="fold"),
        Text("\n".join(findings), no_wrap=False, overflow="fold"),
        Text("\n".join([command, "", *picture, ""])),
        for_terminal(methods_table(ladder, brief=True)),
        Text("\n".join([*experiment.manifest.notes, "", report])),
    )


def methods_table(ladder: Ladder, brief: bool = False) -> Table:
    """All that could be recommended, from the simplest on. `brief` is for a terminal."""
    measures = OF_NUMBERS
    if ladder.metric == LOG_LOSS:
        scores = ["log_loss", "auc"] if brief else ["log_loss", "brier", "auc", "average_precision"]
        measures = {"error_rate": "Error (%)"} | {key: OF_CLASSES[key] for key in scores}
    rows: list[list[Cell]] = [
        [
            entry.point.name,
            PLAIN[name].label,
            *(four_digits((100 if key == "error_rate" else 1) * entry.measure(key)) for key in measures),
        ]
        for name, entry in ladder.entries.items()
    ]
    headings = ["Result", "In the picture", *measures.values()]
    if not brief:
        headings.append("Gain over the first (%)")
        for row, entry in zip(rows, ladder.entries.values(), strict=True):
            row.append(ladder.gain(entry, ladder.trivial))
    return Table("All methods, from the simplest on", headings, rows)


def text_picture(ladder: Ladder, block: str = "█", width: int = 30) -> Iterator[str]:
    """The picture for a terminal."""
    longest = max(map(ladder.loss, ladder.entries.values())) or 1
    yield f"{ladder.metric.name.capitalize()} (shorter is better)"
    for entry, label, words in pictured(ladder):
        bar = "".ljust(round(width * ladder.loss(entry) / longest), block)
        yield f"  {label:<13}{bar} {words}" + ("  <- deploy" if entry is ladder.recommended else "")
