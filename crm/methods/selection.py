"""Choosing online among the instances of a grid, by their errors on the rows revealed so far."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

from crm.core.arrays import Backlog, Floats, Ints, parts_of
from crm.core.options import ListOf, SomeOf, one_of
from crm.core.stream import Block
from crm.learners.base import Learner
from crm.methods.base import Engine, Method, Outcome, Setting, Variant

GridValues = Annotated[SomeOf[NonNegativeFloat], Field(max_length=200)]

# errors (steps, instances), step numbers from 1, revealed rows, a uniform draw per step -> choices
Rule = Callable[[Ints, Ints, Ints, Floats], Ints]


def _ftl(errors: Ints, steps: Ints, revealed: Ints, draws: Floats) -> Ints:
    """Follow the leader; a tie goes to the first listed."""
    leaders: Ints = errors.argmin(axis=1)
    return leaders


def _ewa(errors: Ints, steps: Ints, revealed: Ints, draws: Floats) -> Ints:
    """The thesis's rule (section 4.1): probability ∝ exp(−L / t)."""
    return _sample(errors, 1 / steps, draws)


def _hedge(errors: Ints, steps: Ints, revealed: Ints, draws: Floats) -> Ints:
    """Probability ∝ exp(−L √(8 ln K / n))."""
    return _sample(errors, np.sqrt(8 * np.log(errors.shape[1]) / np.maximum(revealed, 1)), draws)


def _sample(errors: Ints, rates: Floats, draws: Floats) -> Ints:
    weights = np.exp((errors.min(axis=1, keepdims=True) - errors) * rates[:, None]).cumsum(axis=1)
    choices: Ints = (weights[:, :-1] <= draws[:, None] * weights[:, -1:]).sum(axis=1)
    return choices


RULES: dict[str, Rule] = {"ftl": _ftl, "ewa": _ewa, "hedge": _hedge}
DRAWING = ("ewa", "hedge")  # the rules that depend on the seed


class Selector:
    """Keeps the score of a grid's instances, and applies rules to it."""

    def __init__(self, rules: Sequence[str], instances: int, seed: Sequence[int]) -> None:
        self._rules = rules
        self._predictions = Backlog((instances,))  # of rows with labels to come
        self._errors = np.zeros(instances, np.int64)
        self._revealed = 0
        self._random = np.random.default_rng(seed)

    def advance(self, block: Block, outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Each rule's outcome, given each instance's."""
        predictions = np.stack([outcome.predictions for outcome in outcomes], axis=1)
        self._predictions.extend(predictions)
        wrong = self._predictions[block.batch_rows] != block.batch_y[:, None]
        self._predictions.forget_before(block.open_row)
        errors = np.vstack([self._errors, wrong]).cumsum(axis=0)[block.batch_edges[1:]]
        revealed = self._revealed + block.batch_edges[1:]
        self._errors, self._revealed = errors[-1].copy(), int(revealed[-1])

        steps, rows, step_of = np.arange(block.steps), np.arange(len(predictions)), parts_of(block.edges)
        draws = self._random.random(block.steps)
        models = [outcome.model for outcome in outcomes if outcome.model is not None]
        choices = (RULES[rule](errors, block.first_step + 1 + steps, revealed, draws) for rule in self._rules)
        return [
            Outcome(
                predictions[rows, choice[step_of]],
                np.stack(models)[choice, steps] if models else None,
                choice,
            )
            for choice in choices
        ]


class Grid(Method):
    """A method with several instances per learner, and a further result for each rule in `select`."""

    select: ListOf[Annotated[str, one_of("selection rule", RULES)]] = []  # noqa: RUF012

    @abstractmethod
    def instances(self, learner: Learner) -> list[Variant]:
        """The variants among which the rules choose."""

    @abstractmethod
    def selected(self, learner: Learner, method: str) -> Variant:
        """The variant of a rule, whose method has the given name."""

    @abstractmethod
    def start_instances(self, setting: Setting) -> Engine:
        """An engine that gives the outcomes of the first learner's instances, then of the next learner's."""

    @property
    def varied(self) -> str:
        """The key that lists the instances."""
        return "thresholds"

    def only(self, positions: Sequence[int]) -> Self:
        """The grid of these instances, with no rules."""
        values = getattr(self, self.varied)
        return self.model_copy(update={self.varied: [values[at] for at in positions], "select": []})

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [
            variant
            for learner in learners
            for variant in self.instances(learner)
            + [self.selected(learner, f"{self.name}-{rule}") for rule in self.select]
        ]

    def start(self, setting: Setting) -> Engine:
        engine = self.start_instances(setting)
        if not self.select:
            return engine
        sizes = [len(self.instances(learner)) for learner in setting.learners]
        return _SelectingEngine(engine, [Selector(self.select, size, setting.seed) for size in sizes])


class _SelectingEngine:
    def __init__(self, engine: Engine, selectors: list[Selector]) -> None:
        self._engine, self._selectors = engine, selectors

    def advance(self, block: Block) -> list[Outcome]:
        instances = self._engine.advance(block)
        size = len(instances) // len(self._selectors)
        outcomes = []
        for position, selector in enumerate(self._selectors):
            grid = instances[position * size : (position + 1) * size]
            outcomes += grid + selector.advance(block, grid)
        return outcomes
