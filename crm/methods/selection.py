"""Choosing online among the instances of a grid, by their losses on the rows revealed so far."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PrivateAttr, ValidationError, WithJsonSchema

from crm.core.arrays import Floats, Ints, counters
from crm.core.options import ListOf, SomeOf, check_name
from crm.core.plugins import is_import_path
from crm.engine.assembly import distinct_names
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, copy_into
from crm.engine.kernels import part
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import Classes
from crm.learners.base import Learner
from crm.methods.base import Assembly, Method, Setting, Variant
from crm.methods.intervals import add_intervals
from crm.methods.plugin import PluginRule

GridValues = Annotated[SomeOf[NonNegativeFloat], Field(max_length=200)]

RULES = ("ftl", "ewa", "hedge")
FTL, EWA, HEDGE = range(3)
DRAWING = ("ewa", "hedge")  # the rules that depend on the seed
DRAWS = 4096  # that are made at once


@stepping
class Selection(NamedTuple):
    """With L an instance's loss so far, t the step from 1, K instances and n revealed rows:

    `ftl` follows the smallest L, and a tie goes to the first listed. `ewa`, the thesis's rule (section 4.1),
    draws with probability ∝ exp(−L / t), and `hedge` with probability ∝ exp(−L √(8 ln K / n)).
    """

    target: Any
    losses: Floats
    revealed: Ints
    predictions: OpenRows
    rules: Scratch[Ints]
    choices: Scratch[Ints]  # of each rule, for the current step
    draws: Scratch[Floats]  # one for each step ...
    first_draw: int  # ... from this one on
    column: int  # of the first instance ...
    own_column: int  # ... and of the first rule
    bounded: bool  # whether the loss lies between 0 and 1

    def has_room(self, block: Block, step: int) -> bool:
        drawn = block.first_step + step - self.first_draw < len(self.draws)
        return drawn and self.predictions.fits_each(block, step, len(self.losses))

    def grown(self, block: Block, step: int) -> "Selection":
        return self._replace(predictions=self.predictions.room_for_each(block, step, len(self.losses)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            start, _ = self.predictions.take(block.batch_rows[row])
            for at in range(len(self.losses)):
                self.losses[at] += self.target.loss(self.predictions.values[start + at], block.batch_y[row])
            self.revealed[0] += 1
        self.predictions.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        number, size = block.first_step + step, len(self.losses)
        for at, rule in enumerate(self.rules):
            self.choices[at] = choice = _choose(self, rule, number + 1, self.draws[number - self.first_draw])
            work.choice[step, self.own_column + at] = choice
            work.model[step, self.own_column + at] = work.model[step, self.column + choice]
        for row in block.predicted(step):
            scores, start = work.scores[row], self.predictions.claim(size)
            for at in range(size):
                self.predictions.values[start + at] = self.target.decide(scores[self.column + at])
            self.predictions.keep(block.rows[row], start, start + size)
            for at, choice in enumerate(self.choices):
                copy_into(scores[self.own_column + at], scores[self.column + choice])


@part
def _choose(self: Selection, rule: int, step: int, draw: float) -> int:
    losses, rows, leader = self.losses, max(self.revealed[0], 1), 0
    for at in range(len(losses)):
        leader = at if losses[at] < losses[leader] else leader
    if rule == FTL:
        return leader
    rate = 1 / step if rule == EWA else math.sqrt(8 * math.log(len(losses)) / rows)
    if not self.bounded:  # twice the leader's mean loss then counts as one error
        rate /= 2 * losses[leader] / rows or 1.0
    total = below = 0.0
    for loss in losses:
        total += math.exp((losses[leader] - loss) * rate)
    for at in range(len(losses) - 1):
        below += math.exp((losses[leader] - losses[at]) * rate)
        if below > draw * total:
            return at
    return len(losses) - 1


class Selector(Stage):
    """A step's draw depends on the seed and the step's number alone, so no generator has to be saved."""

    def __init__(self, setting: Setting, rules: Sequence[str], instances: int, column: int, own: int) -> None:
        target, codes = setting.shape.target, np.array([RULES.index(rule) for rule in rules])
        record = np.zeros(instances), counters(), OpenRows.empty()
        bounded = isinstance(target, Classes)
        super().__init__(Selection(target, *record, codes, 0 * codes, np.zeros(0), 0, column, own, bounded))
        self._seed = list(setting.seed)

    def grow(self, block: Block, step: int) -> None:
        number = block.first_step + step
        self.state = self.state.grown(block, step)
        if number - self.state.first_draw >= len(self.state.draws):
            draws = np.random.Generator(np.random.PCG64(self._seed).advance(number)).random(DRAWS)
            self.state = self.state._replace(draws=draws, first_draw=number)


def _rule(written: Any) -> str | PluginRule:
    """A name, or an import path with any options."""
    one = isinstance(written, dict) and len(written) == 1
    path, options = next(iter(written.items())) if one else (written, None)
    if not is_import_path(path):
        return str(check_name("selection rule", RULES, written))
    try:
        return PluginRule(path=path, options=options or {})
    except ValidationError as failure:
        raise ValueError(failure.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _checked(written: Any) -> Any:
    rule = _rule(written)
    return rule if isinstance(rule, str) else {rule.path: rule.options} if rule.options else rule.path


def _draws(rule: str | PluginRule) -> bool:
    return rule in DRAWING if isinstance(rule, str) else rule.takes_seed


_SCHEMA: dict[str, Any] = {
    "anyOf": [{"enum": list(RULES)}, {"type": ["string", "object"], "pattern": "[.:]"}]
}
Rule = Annotated[str | dict[str, Any], BeforeValidator(_checked), WithJsonSchema(_SCHEMA)]


class Grid(Method):
    """A method with several instances per learner, and a further result for each rule in `select`."""

    takes_learners = True

    select: ListOf[Rule] = Field(
        default=[], description="Rules that choose within the grid online: ftl, ewa, hedge or plug-ins."
    )
    _further_seeds: Sequence[int] = PrivateAttr(default=())

    @abstractmethod
    def instances(self, learner: Learner) -> list[Variant]:
        """The variants among which the rules choose."""

    @abstractmethod
    def assemble_instances(self, setting: Setting, assembly: Assembly, columns: Mapping[str, int]) -> None:
        """Add the stages that fill each learner's columns, of which these are the first."""

    @property
    def varied(self) -> str:
        """The key that lists the instances."""
        return "thresholds"

    def only(self, positions: Sequence[int]) -> Self:
        """The grid of these instances, with no rules."""
        values = getattr(self, self.varied)
        return self.model_copy(update={self.varied: [values[at] for at in positions], "select": []})

    def repeated(self, further_seeds: Sequence[int]) -> Self:
        """The same instances, with each rule that draws run again for each of these seeds."""
        grid = self.model_copy()
        grid._further_seeds = further_seeds
        return grid

    @property
    def rules(self) -> list[tuple[str | PluginRule, int | None]]:
        """Each rule with its seed, where None is the run's own."""
        own = [_rule(written) for written in self.select]
        further = [(rule, seed) for seed in self._further_seeds for rule in own if _draws(rule)]
        return [*((rule, None) for rule in own), *further]

    def draws(self, variant: Variant) -> bool:
        return any(_draws(rule) for rule, _ in self.rules if getattr(rule, "name", rule) == variant.rule)

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        found = []
        for instances in map(self.instances, learners):
            params = instances[0].method_params | {self.varied: getattr(self, self.varied)}
            chosen = replace(instances[0], threshold=None, method_params=params, role="online")
            found += instances
            for rule, seed in self.rules:
                name, code = (rule, None) if isinstance(rule, str) else (rule.name, rule.code)
                found.append(replace(chosen, method=f"{self.name}-{name}", rule=name, code=code, seed=seed))
        return found

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        values, rules = getattr(self, self.varied), self._rule_names
        instances = {
            learner: [f"{learner} with {self.varied} {value}" for value in values]
            for learner in setting.named_learners
        }
        columns = {
            learner: assembly.new_columns(*own, *(f"{rule} for {learner}" for rule in rules))
            for learner, own in instances.items()
        }
        self.assemble_instances(setting, assembly, columns)
        add_intervals(setting, assembly, list(chain(*instances.values())))
        for learner, own in instances.items():
            for name, stage in self._selectors(setting, len(values), columns[learner]):
                assembly.add(f"selector {name} for {learner}", stage, experts=own)
        return list(assembly.columns.values())

    @property
    def _rule_names(self) -> list[str]:
        parts = []
        for rule, seed in self.rules:
            kind, options = (rule, {}) if isinstance(rule, str) else (rule.path, rule.options)
            parts.append((kind, options if seed is None else options | {"seed": seed}))
        return distinct_names(parts)

    def _selectors(self, setting: Setting, size: int, first: int) -> Iterator[tuple[str, Stage]]:
        """Each with the names of its rules. Neighbouring built-in rules with one seed share a stage."""
        names, at = self._rule_names, 0
        for (built_in, seed), pairs in groupby(self.rules, lambda pair: (isinstance(pair[0], str), pair[1])):
            rules: list[Any] = [rule for rule, _ in pairs]
            own = setting if seed is None else setting._replace(seed=(seed, *setting.seed[1:]))
            if built_in:
                name = " and ".join(names[at : at + len(rules)])
                yield name, Selector(own, rules, size, first, first + size + at)
            else:
                for position, rule in enumerate(rules, at):
                    yield names[position], rule.stage(own, size, first, first + size + position)
            at += len(rules)
