"""`crm bound`: from its options to a `Question`, and to the theorems' answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from crm.errors import CrmError
from crm.io.messages import Notify, quiet
from crm.theory.chains import MarkovChain
from crm.theory.complexity import FiniteClass, LinearClass, VCClass
from crm.theory.mixing import Algebraic, Geometric, Mixing
from crm.theory.problem import Problem
from crm.theory.questions import Answer, Question

ESTIMATED = (
    "The mixing rate is an estimate from a fitted first-order Markov chain, so these are estimates, "
    "not guarantees."
)


@dataclass(frozen=True)
class BoundOptions:
    """The flags of `crm bound`, under their own names."""

    samples: int | None = None
    gap: float | None = None
    geometric: tuple[float, float] | None = None
    algebraic: tuple[float, float] | None = None
    chain: str | None = None
    estimate: Path | None = None
    independent: bool = False
    column: str | None = None
    coefficient: Any = "beta"
    discrepancy: float | None = None
    horizon: int | None = None
    hypotheses: int | None = None
    vc: int | None = None
    linear: tuple[float, float] | None = None
    lipschitz: float = 1.0
    loss_bound: float = 1.0
    second_moment: float | None = None
    error: float | None = None
    delta: float = 0.05
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None


class Calculation(NamedTuple):
    heading: str
    answers: list[Answer]
    caution: str  # or ""


def calculate(options: BoundOptions, notify: Notify = quiet) -> Calculation:
    _check(options)
    mixing = _mixing(options, notify)
    samples = 1 if options.samples is None else options.samples
    problem = Problem(
        samples, mixing, _hypotheses(options), options.delta, options.loss_bound, options.discrepancy
    )
    question = Question(problem, options.gap, options.error, options.horizon, options.second_moment)
    return Calculation(_heading(question), question.answers(), ESTIMATED if mixing.estimated else "")


def _check(options: BoundOptions) -> None:
    given = {name for name, value in vars(options).items() if value != getattr(BoundOptions, name)}
    for choices in (
        ["samples", "gap"],
        ["geometric", "algebraic", "chain", "estimate", "independent"],
        ["hypotheses", "vc", "linear"],
    ):
        if len(given.intersection(choices)) != 1:
            raise CrmError(f"Give exactly one of {', '.join(f'--{name}' for name in choices)}.")
    for flags, needs in (
        (["column"], ["estimate"]),
        (["header", "encoding", "sheet"], ["estimate"]),
        (["coefficient"], ["geometric", "algebraic"]),
        (["lipschitz"], ["linear"]),
        (["horizon"], ["hypotheses", "linear"]),
    ):
        if given.intersection(flags) and not given.intersection(needs):
            raise CrmError(f"{_any_of(flags)} applies only with {_any_of(needs)}.")
    if not 1e-50 <= options.delta < 1:  # the theorems split it further
        raise CrmError(f"--delta must be at least 1e-50 and below 1, and is {options.delta}.")


def _any_of(names: list[str]) -> str:
    *others, last = (f"--{name}" for name in names)
    return f"{', '.join(others)} or {last}" if others else last


def _mixing(options: BoundOptions, notify: Notify) -> Mixing:
    stationary = options.discrepancy is None
    if options.geometric:
        return Mixing.at_rate(Geometric(*options.geometric), options.coefficient, stationary)
    if options.algebraic:
        return Mixing.at_rate(Algebraic(*options.algebraic), options.coefficient, stationary)
    if options.independent:
        return Mixing.independent(stationary)
    if not stationary:
        raise CrmError("A chain is taken as stationary, so --discrepancy does not apply to it.")
    if options.estimate:
        return MarkovChain.estimate(_states(options.estimate, options, notify)).mixing
    rows = (options.chain or "").replace(",", " ").strip("; ").split(";")
    return MarkovChain([row.split() for row in rows]).mixing


def _states(path: Path, options: BoundOptions, notify: Notify) -> list[str]:
    from crm.tables.cells.sheet import ReadOptions  # here, as only a file needs the readers
    from crm.tables.states import read_states

    reading = ReadOptions(options.encoding or "utf-8", options.sheet, header=options.header)
    states, notes = read_states(path, options.column, reading)
    for note in notes:
        notify(note)
    return states


def _hypotheses(options: BoundOptions) -> FiniteClass | VCClass | LinearClass:
    if options.linear:
        return LinearClass(*options.linear, options.lipschitz)
    if options.vc is not None:
        return VCClass(options.vc)
    return FiniteClass(options.hypotheses or 0)


def _heading(question: Question) -> str:
    problem = question.problem
    process = "a stationary process" if problem.mixing.stationary else "a process that is not stationary"
    chance = f"{1 - problem.delta:.12g}" if problem.delta >= 1e-6 else f"1 - {problem.delta:g}"
    start = f"With probability {chance}, the true error exceeds the measured one by at most"
    if question.gap is None:
        return f"{start} this much, on {problem.samples:,} samples of {process}:"
    return f"{start} {question.gap:g}, on this many samples of {process}:"
