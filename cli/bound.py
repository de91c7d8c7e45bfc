"""`crm bound`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crm.errors import CrmError

from .table_flags import Encoding, HeaderFlag, Sheet, flags_for_keys
from .terminal import err, out

if TYPE_CHECKING:
    from crm.theory.questions import Answer, Question


def _option(panel: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=metavar is None)


ASK, MIXING, CLASS, LOSS = "Question (one)", "Dependence (one of the first five)", "Class (one)", "Loss"
Pair = tuple[float, float] | None


def bound(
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
    from crm import theory
    from crm.theory.questions import Question

    _one_of(samples=samples, gap=gap)
    _one_of(
        geometric=geometric,
        algebraic=algebraic,
        chain=chain,
        estimate=estimate,
        independent=independent or None,
    )
    _one_of(hypotheses=hypotheses, vc=vc, linear=linear)
    for flag, given, needs, there in (
        ("--column", column is not None, "--estimate", estimate),
        ("--header, --encoding or --sheet", {header, encoding, sheet} != {None}, "--estimate", estimate),
        ("--coefficient", coefficient != "beta", "--geometric or --algebraic", geometric or algebraic),
        ("--lipschitz", lipschitz != 1, "--linear", linear),
        ("--horizon", horizon is not None, "--hypotheses or --linear", vc is None),
    ):
        if given and not there:
            raise CrmError(f"{flag} applies only with {needs}.")
    if not 1e-50 <= delta < 1:  # the theorems split it further
        raise CrmError(f"--delta must be at least 1e-50 and below 1, and is {delta}.")
    stationary, name = discrepancy is None, coefficient
    if geometric or algebraic:
        rate = theory.Geometric(*geometric) if geometric else theory.Algebraic(*algebraic or ())
        mixing = theory.Mixing.at_rate(rate, name, stationary)  # type: ignore[arg-type]
    elif independent:
        mixing = theory.Mixing.independent(stationary)
    elif not stationary:
        raise CrmError("A chain is taken as stationary, so --discrepancy does not apply to it.")
    elif estimate:
        with flags_for_keys(["column", "header", "encoding", "sheet"]):
            mixing = theory.MarkovChain.estimate(_states(estimate, column, header, encoding, sheet)).mixing
    else:
        rows = (chain or "").replace(",", " ").strip("; ").split(";")
        mixing = theory.MarkovChain([row.split() for row in rows]).mixing
    kind: Any = theory.LinearClass(*linear, lipschitz) if linear else None
    kind = kind or (theory.FiniteClass(hypotheses or 0) if vc is None else theory.VCClass(vc))
    problem = theory.Problem(1 if samples is None else samples, mixing, kind, delta, loss_bound, discrepancy)
    question = Question(problem, gap, error, horizon, second_moment)
    _print(question, question.answers())


def _one_of(**options: object) -> None:
    if sum(value is not None for value in options.values()) != 1:
        raise CrmError(f"Give exactly one of {', '.join(f'--{name}' for name in options)}.")


def _states(
    path: Path, name: str | None, header: bool | None, encoding: str | None, title: str | None
) -> list[str]:
    from crm.tables.cells.sheet import ReadOptions
    from crm.tables.states import read_states

    states, notes = read_states(path, name, ReadOptions(encoding or "utf-8", title, header=header))
    for note in notes:
        err.print(note)
    return states


def _print(question: "Question", answers: "list[Answer]") -> None:
    problem = question.problem
    process = "a stationary process" if problem.mixing.stationary else "a process that is not stationary"
    chance = f"{1 - problem.delta:.12g}" if problem.delta >= 1e-6 else f"1 - {problem.delta:g}"
    head = f"With probability {chance}, the true error exceeds the measured one by at most"
    if question.gap is None:
        out.print(f"{head} this much, on {problem.samples:,} samples of {process}:\n")
    else:
        out.print(f"{head} {question.gap:g}, on this many samples of {process}:\n")
    for answer in answers:
        out.print(f"{answer.theorem:<12} {answer.headline}")
        if answer.detail:
            out.print(f"{'':<12} {answer.detail}", style="dim")
    out.print("\nEach line holds on its own.")
    if problem.mixing.estimated:
        out.print(
            "The mixing rate is an estimate from a fitted first-order Markov chain, so these are estimates, "
            "not guarantees.",
            style="yellow",
        )
