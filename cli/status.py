"""`crm status`."""

import json
from typing import Annotated, Any

import typer
from rich.table import Table

from crm.io.messages import counted, listing

from .predict import Model
from .terminal import out

WARNED = 3  # 1 is an error, and 2 a wrong command line
FIGURES = {  # with their titles and formats
    "labels": ("Labels", ",d"),
    "error_rate": ("Error rate", ".2%"),
    "baseline_error_rate": ("  of the commonest label", ".2%"),
    "log_loss": ("Log loss", ".4f"),
    "mae": ("Mean absolute error", ".4g"),
    "baseline_mae": ("  of the latest label", ".4g"),
    "rmse": ("Root mean squared error", ".4g"),
    "baseline_rmse": ("  of the latest label", ".4g"),
    "interval_coverage": ("Within the 90% interval", ".1%"),
}


def status(
    model: Model,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")] = False,
) -> None:
    """Show a model's training and its record since then. The exit status is 3 if there is a warning."""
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
    label = "" if found["label"] is None else f"{found['label']!r}, "
    groups = f", in {counted(found['groups'], 'group')}" if found["groups"] > 1 else ""
    out.print(f"{found['method']} predicts {label}{what}{groups}.")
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
    end = f", up to {since['last']}" if since["last"] and since["rows"] else ""
    out.print(f"Since then: {counted(since['rows'], 'row')} in {counted(since['updates'], 'update')}{end}.")
    out.print(f"Still open: {found['open']:,}. Expired: {found['expired']:,}.")
    reach = found["reach"]
    start = f", to {reach['first']}" if reach["first"] else ""
    out.print(f"A correction can reach back {counted(reach['rows'], 'row')}{start}.\n")
    table = Table("", box=None, pad_edge=False)
    for title in ("In training", "Since then"):
        table.add_column(title, justify="right")
    for key, (title, style) in FIGURES.items():
        if key in since:
            values = (part[key] if part else None for part in (trained, since))
            table.add_row(title, *("-" if value is None else format(value, style) for value in values))
    out.print(table, "")
    out.print("\n".join(f"Warning: {warning['message']}" for warning in found["warnings"]) or "No warnings.")
