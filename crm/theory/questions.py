"""The two questions of `crm bound`, put to every theorem that needs no sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from crm.errors import CrmError
from crm.theory.averaged import corollary_1, theorem_1
from crm.theory.checks import NotApplicable
from crm.theory.long_term import corollary_3, theorem_4, theorem_5
from crm.theory.path_dependent import theorem_3
from crm.theory.problem import MAX_SAMPLES, Bound, Problem
from crm.theory.search import samples_needed


class Answer(NamedTuple):
    theorem: str
    headline: str
    detail: str = ""


@dataclass(frozen=True)
class Question:
    """The gap at the problem's size, or with a `gap` the size that reaches it."""

    problem: Problem
    gap: float | None = None
    measured: float | None = None
    horizon: int | None = None
    second_moment: float | None = None

    def answers(self) -> list[Answer]:
        moment, theorems = self.second_moment, dict[str, Callable[[Problem], Bound]]()
        most = self.problem.loss_bound if moment is None else math.inf
        if self.measured is not None and not (0 <= self.measured <= most and math.isfinite(self.measured)):
            raise CrmError(f"The measured error must be from 0 to {most:g}, and is {self.measured}.")
        if moment is None:
            theorems["Theorem 1"], theorems["Corollary 1"] = theorem_1, corollary_1
            theorems["Theorem 3"] = lambda problem: theorem_3(problem, self.horizon)
            theorems["Theorem 4"], theorems["Theorem 5"] = theorem_4, self._fast
        else:  # the others need a bounded loss
            theorems["Corollary 3"] = lambda problem: corollary_3(problem, moment)
        return [self._answer(name, theorem) for name, theorem in theorems.items()]

    def _fast(self, problem: Problem) -> Bound:
        if self.measured is None:
            raise NotApplicable("It needs the measured error.")
        return theorem_5(problem, self.measured)

    def _answer(self, name: str, theorem: Callable[[Problem], Bound]) -> Answer:
        def bound_at(samples: int) -> Bound:
            return theorem(replace(self.problem, samples=samples))

        # Unused points scale an unbounded loss's mean. Above √L₂, that mean is over the true error anyway.
        measured = math.sqrt(max(0, self.second_moment or 0)) if self.measured is None else self.measured
        try:
            samples = (
                self.problem.samples if self.gap is None else samples_needed(bound_at, self.gap, measured)
            )
            bound = bound_at(samples or MAX_SAMPLES)
        except NotApplicable as reason:
            return Answer(name, f"does not apply. {reason}")
        gap = bound.gap(measured)
        if bound.status == "delta too small":
            return Answer(name, "no bound: delta is too small for this mixing rate, at every block length")
        if samples is None:
            return Answer(name, f"not reached with {MAX_SAMPLES:,} samples")
        if gap == math.inf:
            return Answer(name, "vacuous: too few samples")
        value = f"{gap:.4g}" if self.gap is None else f"{samples:,} samples"
        ahead = f" {bound.horizon:,} steps ahead" if bound.horizon else ""
        remarks = ", vacuous" if gap + (self.measured or 0) >= bound.ceiling else ""
        if bound.estimated:
            remarks += ", an estimate"
        terms = {**bound.terms, f"{bound.factor - 1:.3g} × error": (bound.factor - 1) * measured}
        parts = " + ".join(f"{term} {size:.3g}" for term, size in terms.items() if size >= 1e-12)
        return Answer(
            name, f"{value} ({bound.target} error{ahead}{remarks})", f"{parts}; blocks of {bound.block:,}"
        )
