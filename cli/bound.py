"""`crm bound`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .table_flags import Encoding, HeaderFlag, Sheet, flags_for_keys
from .terminal import err, out


def _option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=metavar is None)


ASK = "The question (give one)"
MIXING = "How the samples depend on each other (give one of the first five)"
CLASS = "The class of hypotheses (give one)"
LOSS = "The loss"
Pair = tuple[float, float] | None


def bound(
    context: typer.Context,
    samples: Annotated[
        int | None,
        _option(ASK, "With this many samples, how far can the true error lie above the measured one?", "T"),
    ] = None,
    gap: Annotated[
        float | None,
        _option(
            ASK, "How many samples bring the gap between the true and the measured error down to this?", "GAP"
        ),
    ] = None,
    geometric: Annotated[
        Pair, _option(MIXING, "The mixing coefficient at lag a is at most C exp(-D a).", "C D")
    ] = None,
    algebraic: Annotated[
        Pair, _option(MIXING, "The mixing coefficient at lag a is at most C a^-D.", "C D")
    ] = None,
    chain: Annotated[
        str | None,
        _option(
            MIXING,
            "The data is a Markov chain with this transition matrix, as in '0.9 0.1; 0.2 0.8'.",
            "ROWS",
        ),
    ] = None,
    estimate: Annotated[
        Path | None,
        _option(MIXING, "Estimate a Markov chain from the sequence of states in this table.", "FILE"),
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="The samples are independent.", rich_help_panel=MIXING)
    ] = False,
    column: Annotated[
        str | None,
        _option(MIXING, "The column that holds the states, if the table of --estimate has several.", "NAME"),
    ] = None,
    coefficient: Annotated[
        str,
        _option(
            MIXING, "Which coefficient --geometric or --algebraic bounds: beta, phi, or limit (equation 12)."
        ),
    ] = "beta",
    discrepancy: Annotated[
        float | None,
        _option(
            MIXING,
            "For a process that is not stationary, the most by which a hypothesis's risk can change.",
            "D",
        ),
    ] = None,
    horizon: Annotated[
        int | None,
        _option(
            MIXING,
            "How many steps ahead Theorem 3 predicts. By default, the number that gives the best bound.",
            "S",
        ),
    ] = None,
    hypotheses: Annotated[int | None, _option(CLASS, "The class has this many hypotheses.", "N")] = None,
    vc: Annotated[
        int | None, _option(CLASS, "The class holds classifiers, and has this VC dimension.", "D")
    ] = None,
    linear: Annotated[
        Pair,
        _option(
            CLASS, "The class is linear. W bounds the norm of the weights, and X that of the inputs.", "W X"
        ),
    ] = None,
    lipschitz: Annotated[float, _option(LOSS, "The Lipschitz constant of the loss, for --linear.")] = 1.0,
    loss_bound: Annotated[float, _option(LOSS, "The largest value that the loss can take.")] = 1.0,
    second_moment: Annotated[
        float | None, _option(LOSS, "The loss is unbounded, and its square has this mean.", "L2")
    ] = None,
    error: Annotated[
        float | None, _option(LOSS, "The mean loss that you measured on the sample. Theorem 5 needs it.", "E")
    ] = None,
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
    out.print("\nEach line is a separate bound, which holds on its own.")
    if calculation.caution:
        out.print(calculation.caution, style="yellow")
