"""The theorems, as the `methods` of a config."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from crm import theory
from crm.core.arrays import Floats, Ints
from crm.core.options import Options, SomeOf
from crm.methods.base import Variant
from crm.theory import Bound, Mixing, Problem
from crm.theory.long_term import TRADE_OFFS, fast_rates

Length = Annotated[int, Field(ge=1, le=10**7)]
BlockLength = Annotated[Length | None, Field(description="The length of a block; by default the best.")]
Moment = Callable[[float], float]  # from α to the largest mean of a loss's α-th power under Π
OnPath = Callable[[Ints, np.random.Generator], Sequence[Bound]]  # bounds that are claimed to hold all at once


class Theorem(Options):
    name: ClassVar[str]
    prefix: ClassVar[str] = ""  # of its columns in the summary

    delta: float = Field(default=0.05, ge=1e-12, lt=1, description="The chance that the bound fails.")

    @property
    def variant(self) -> Variant:
        return Variant(self.name, method_params=self.model_dump(exclude_none=True))

    @abstractmethod
    def prepare(self, problem: Problem, losses: Floats, law: Floats) -> OnPath:
        """Do what needs no path. `losses` is (hypotheses, states), and `law` is Π."""


class _Fixed(Theorem):
    """One whose bounds are the same on every path."""

    @abstractmethod
    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]: ...

    def prepare(self, problem: Problem, losses: Floats, law: Floats) -> OnPath:
        bounds = self.bounds(problem, lambda order: float((losses**order @ law).max()))
        return lambda path, random: bounds


class Theorem1(_Fixed):
    name = "theorem-1"

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.theorem_1(problem)]


class Corollary1(_Fixed):
    name = "corollary-1"
    block: BlockLength = None

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.corollary_1(problem, self.block)]


class Theorem3(_Fixed):
    name = "theorem-3"
    horizon: Length | None = Field(
        default=None, description="The steps between the path and the prediction; by default the best."
    )

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.theorem_3(problem, self.horizon)]


class Theorem4(_Fixed):
    name = "theorem-4"
    block: BlockLength = None

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.theorem_4(problem, self.block)]


class Corollary2(Theorem):
    name = "corollary-2"
    blocks: Annotated[SomeOf[Length], Field(max_length=50)] | None = Field(
        default=None, description="Spacings to choose among, which split delta."
    )
    draws: int = Field(
        default=20, ge=1, le=100_000, description="Of the Monte Carlo estimate of the complexity."
    )

    def prepare(self, problem: Problem, losses: Floats, law: Floats) -> OnPath:
        any_path = np.zeros(problem.samples, np.int64)  # the default block does not depend on it
        blocks = self.blocks or [theory.corollary_2(problem, losses, any_path, None, self.draws).block or 1]
        return lambda path, random: [theory.corollary_2(problem, losses, path, blocks, self.draws, random)]


class Theorem5(_Fixed):
    name = "theorem-5"
    block: BlockLength = None
    trade_offs: Annotated[SomeOf[Annotated[float, Field(gt=1, le=1e9)]], Field(max_length=50)] = Field(
        default=list(TRADE_OFFS), description="Values of K to choose among, which split delta."
    )

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return fast_rates(problem, self.trade_offs, self.block)


class Unbounded(_Fixed):
    """One that needs a moment of the loss, and no bound on it."""

    block: BlockLength = None


class Lemma10(Unbounded):
    name = "lemma-10"
    order: float = Field(default=1.5, gt=1, le=2, description="That of the loss's moment.")

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.lemma_10(problem, moment(self.order), self.order, self.block)]


class Lemma11(Unbounded):
    name = "lemma-11"
    order: float = Field(default=3, gt=2, le=50, description="That of the loss's moment.")

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.lemma_11(problem, moment(self.order), self.order, self.block)]


class Corollary3(Unbounded):
    name = "corollary-3"

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.corollary_3(problem, moment(2), self.block)]


class AsIfIid(_Fixed):
    """The classical bound, which ignores dependence. It guarantees nothing here, so its columns differ."""

    name = "as-if-iid"
    prefix = "iid_"

    def bounds(self, problem: Problem, moment: Moment) -> list[Bound]:
        return [theory.theorem_4(replace(problem, mixing=Mixing.independent()), block=1)]


UNBOUNDED: dict[str, type[Theorem]] = {kind.name: kind for kind in (Lemma10, Corollary3, Lemma11)}
THEOREMS: dict[str, type[Theorem]] = UNBOUNDED | {
    kind.name: kind for kind in (Theorem1, Corollary1, Theorem3, Theorem4, Corollary2, Theorem5, AsIfIid)
}
