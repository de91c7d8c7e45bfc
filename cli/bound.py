"""`crm bound`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .table_flags import Encoding, HeaderFlag, Sheet, flags_for_keys
from .terminal import err, out


def _option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=metavar is None)


ASK, MIXING, CLASS, LOSS = "Question (one)", "Dependence (one of the first five)", "Class (one)", "Loss"
Pair = tuple[float, float] | None


def bound(
    context: typer.Context,
    samples: Annotated[
        int | None, _option(ASK, "How large can the gap be with so many samples?", "T")
    ] = None,
    gap: Annotated[float | None, _option(ASK, "How many samples bring the gap down to this?", "GAP")] = None,
    geometric: Annotated[
        Pair, _option(MIXING, "The coefficient at lag a is at most C exp(-D a).", "C D")
    ] = None,
    algebraic: Annotated[Pair, _option(MIXING, "It is at most C a^-D.", "C D")] = None,
    chain: Annotated[str | None, _option(MIXING, "A Markov chain, as in '0.9 0.1; 0.2 0.8'.", "ROWS")] = None,
    estimate: Annotated[
        Path | None, _option(MIXING, "Estimate a chain from a table of states.", "FILE")
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="No dependence.", rich_help_panel=MIXING)
    ] = False,
    column: Annotated[
        str | None, _option(MIXING, "The column of that file, if it has several.", "NAME")
    ] = None,
    coefficient: Annotated[
        str, _option(MIXING, "What a rate bounds: beta, phi, or limit (equation 12).")
    ] = "beta",
    discrepancy: Annotated[
        float | None, _option(MIXING, "The process is not stationary, and a risk moves by at most this.", "D")
    ] = None,
    horizon: Annotated[
        int | None, _option(MIXING, "Steps ahead in Theorem 3; by default the best.", "S")
    ] = None,
    hypotheses: Annotated[int | None, _option(CLASS, "A finite class of this size.", "N")] = None,
    vc: Annotated[int | None, _option(CLASS, "Classifiers of this VC dimension.", "D")] = None,
    linear: Annotated[
        Pair, _option(CLASS, "Linear, with these bounds on the norms of w and x.", "W X")
    ] = None,
    lipschitz: Annotated[float, _option(LOSS, "Its Lipschitz constant, for --linear.")] = 1.0,
    loss_bound: Annotated[float, _option(LOSS, "Its largest value.")] = 1.0,
    second_moment: Annotated[
        float | None, _option(LOSS, "It is unbounded, with this mean square.", "L2")
    ] = None,
    error: Annotated[float | None, _option(LOSS, "Its measured mean, which Theorem 5 needs.", "E")] = None,
    delta: Annotated[float, typer.Option(help="The chance that a bound may fail.")] = 0.05,
    header: HeaderFlag = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> None:
    """Bound the true error on dependent data, or find how many samples that needs."""
    from crm.theory.calculator import BoundOptions, calculate

    flags: dict[str, Any] = context.params | {"estimate": estimate}  # the context has a path as text
    with flags_for_keys(["column", "header", "encoding", "sheet"]):
        calculation = calculate(BoundOptions(**flags), err.print)
    out.print(calculation.heading, end="\n\n")
    for answer in calculation.answers:
        out.print(f"{answer.theorem:<12} {answer.headline}")
        if answer.detail:
            out.print(f"{'':<12} {answer.detail}", style="dim")
    out.print("\nEach line holds on its own.")
    if calculation.caution:
        out.print(calculation.caution, style="yellow")
