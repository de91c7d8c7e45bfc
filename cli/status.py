"""`crm status`."""

import json
from typing import Annotated, Any

import typer
from rich.table import Table

from crm.io.messages import counted, listing

from .predict import Model
from .terminal import out

WARNED = 3  # 1 is an error, and 2 a wrong command line


def status(
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")] = False,
) -> None:
    """Show how a model did in training and how it has done since. It exits with 3 if there is a warning."""
    from crm import OnlineModel

    found = OnlineModel.load(model).status()
    if as_json:
        typer.echo(json.dumps(found, indent=2))
    else:
        _print(found)
    if found["warnings"]:
        raise typer.Exit(WARNED)


def _print(found: dict[str, Any]) -> None:
    what = "a number" if found["classes"] is None else f"one of {listing([*map(repr, found['classes'])], 8)}"
    label = "" if found["label"] is None else f"{found['label']!r}, which is "
    groups = f", in {counted(found['groups'], 'group')}" if found["groups"] > 1 else ""
    out.print(f"The method {found['method']} predicts {label}{what}{groups}.")
    out.print(f"Features: {listing(list(found['features']), 12) or 'none'}.")
    trained, since = found["trained"], found["since"]
    if since is None:
        out.print(f"It has predicted {counted(found['rows'], 'row')}. Its record starts with `crm update`.")
        return
    if trained:
        span = f", from {trained['first']} to {trained['last']}" if trained["last"] else ""
        out.print(
            f"Trained on {counted(trained['rows'], 'row')} of {trained['file'] or 'a data frame'}{span}."
        )
        if trained["warm_up"]:
            warm_up = counted(trained["warm_up"], "row")
            out.print(f"The figures in training leave out the warm-up, which is the first {warm_up}.")
        if trained["horizon"]:
            out.print(
                f"The figures in training are for forecasts over a horizon of {trained['horizon']}. "
                "Those since are for the next step, and so are usually lower."
            )
    end = f", up to {since['last']}" if since["last"] and since["rows"] else ""
    out.print(f"Since then: {counted(since['rows'], 'row')} in {counted(since['updates'], 'update')}{end}.")
    out.print(f"Rows that still wait for a label: {found['open']:,}.")
    out.print(f"Rows that expired without one: {found['expired']:,}.")
    if found["immature"]:
        young = counted(found["immature"], "row")
        out.print(f"The figures leave out the last {young}, as some labels take longer to come.")
    reach = found["reach"]
    start = f", to {reach['first']}" if reach["first"] else ""
    out.print(f"A correction can reach back {counted(reach['rows'], 'row')}{start}.\n")
    out.print(_record(trained, since, found["classes"] is None), "")
    out.print("\n".join(f"Warning: {warning['message']}" for warning in found["warnings"]) or "No warnings.")


def _record(trained: dict[str, Any] | None, since: dict[str, Any], numbers: bool) -> Table:
    """Each measure is written as the verdict writes it, with the baseline's below."""
    from crm.experiment.measures import MEASURES
    from crm.report.verdict.words import NAMES, figure

    baseline = NAMES["no-change" if numbers else "majority"].label
    periods = [trained or {}, since]
    table = Table("", box=None, pad_edge=False)
    for title in ("In training", "Since then"):
        table.add_column(title, justify="right")
    table.add_row("Judged rows", *(f"{period.get('labels', 0):,}" for period in periods))
    for key, measure in MEASURES.items():
        for own, title in (
            (key, measure.name.capitalize()),
            (f"baseline_{key}", f"  Baseline: {baseline.lower()}"),
        ):
            if own in since:
                values = (period.get(own) for period in periods)
                table.add_row(title, *("-" if value is None else figure(measure, value) for value in values))
    return table
