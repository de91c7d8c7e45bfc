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
from crm.engine.buffers import copy_into
from crm.engine.kernels import part
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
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
    It notes each instance's prediction of a row.
    """

    target: Any
    losses: Floats
    revealed: Ints
    rules: Scratch[Ints]
    draws: Scratch[Floats]  # one for each step ...
    first_draw: int  # ... from this one on
    first_instance: int  # as an expert ...
    first_rule: int  # ... and likewise

    def has_room(self, block: Block, step: int) -> bool:
        return block.first_step + step - self.first_draw < len(self.draws)

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        for instance, prediction in enumerate(notes):
            self.losses[instance] += self.target.loss(prediction, block.batch_y[row])
        self.revealed[0] += 1

    def predict(self, block: Block, step: int, work: Work) -> None:
        number = block.first_step + step
        for at, rule in enumerate(self.rules):
            choice = _choose(self, rule, number + 1, self.draws[number - self.first_draw])
            work.choice[step, self.first_rule + at] = choice
            work.model[step, self.first_rule + at] = work.model[step, self.first_instance + choice]

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        scores = work.scores[row]
        for instance in range(len(notes)):
            notes[instance] = self.target.decide(scores[self.first_instance + instance])
        for expert in range(self.first_rule, self.first_rule + len(self.rules)):
            copy_into(scores[expert], scores[self.first_instance + work.choice[step, expert]])


@part
def _choose(self: Selection, rule: int, step: int, draw: float) -> int:
    losses, rows, leader = self.losses, max(self.revealed[0], 1), 0
    for at in range(len(losses)):
        if losses[at] < losses[leader]:
            leader = at
    if rule == FTL:
        return leader
    rate = 1 / step if rule == EWA else math.sqrt(8 * math.log(len(losses)) / rows)
    rate /= self.target.one_error(losses[leader], rows)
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

    def __init__(
        self, setting: Setting, rules: Sequence[str], instances: int, first_instance: int, first_rule: int
    ) -> None:
        selection = Selection(
            target=setting.shape.target,
            losses=np.zeros(instances),
            revealed=counters(),
            rules=np.array([RULES.index(rule) for rule in rules]),
            draws=np.zeros(0),
            first_draw=0,
            first_instance=first_instance,
            first_rule=first_rule,
        )
        super().__init__(with_notes(selection, instances))
        self._seed = list(setting.seed)

    def grow(self, block: Block, step: int) -> None:
        super().grow(block, step)
        if not self.state.own.has_room(block, step):
            number = block.first_step + step
            draws = np.random.Generator(np.random.PCG64(self._seed).advance(number)).random(DRAWS)
            self.state = self.state._replace(own=self.state.own._replace(draws=draws, first_draw=number))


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
    if isinstance(rule, str):
        return rule
    return {rule.path: rule.options} if rule.options else rule.path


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
    def assemble_instances(self, setting: Setting, assembly: Assembly, firsts: Mapping[str, int]) -> None:
        """Add the stages that score with each learner's instances. `firsts` has the expert of its first."""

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
        firsts = {
            learner: assembly.new_experts(*own, *(f"{rule} for {learner}" for rule in rules))
            for learner, own in instances.items()
        }
        self.assemble_instances(setting, assembly, firsts)
        add_intervals(setting, assembly, list(chain(*instances.values())))
        for learner, own in instances.items():
            for name, stage in self._selectors(setting, len(values), firsts[learner]):
                assembly.add(f"selector {name} for {learner}", stage, experts=own)
        return list(assembly.experts.values())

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
