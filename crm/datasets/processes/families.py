"""The processes of the thesis's sections 3.7 and 3.8.4."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from crm.datasets.processes.base import MAX_CLASSES, Law, Laws, Process, Realisation, Transitions, draw, walk
from crm.datasets.processes.regression import REGRESSIONS


class Iid(Process):
    """Independent labels with one law."""

    name = "iid"
    predetermined = True
    law: Law = Field(default=[0.3, 0.4, 0.3])

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        laws = np.tile(self.law, (steps, 1))
        return Realisation(draw(random, laws), laws)


class Polya(Process):
    """An urn in which each ball that is drawn is put back with another of its colour. It is exchangeable."""

    name = "polya"
    balls: list[Annotated[float, Field(ge=1e-3, le=1e9)]] = Field(
        default=[1, 2], min_length=2, max_length=MAX_CLASSES
    )

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        labels = draw(random, np.tile(random.dirichlet(self.balls), (steps, 1)))  # by de Finetti's theorem
        drawn = np.eye(len(self.balls))[labels]
        urns = drawn.cumsum(axis=0) - drawn + self.balls
        return Realisation(labels, urns / urns.sum(axis=1, keepdims=True))

    def possible_laws(self, steps: int) -> int:
        return math.comb(steps + len(self.balls) - 1, steps)


class CompleteDependence(Process):
    """One draw, repeated for ever."""

    name = "complete-dependence"
    law: Law = Field(default=[0.3, 0.4, 0.3])

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        labels = np.repeat(draw(random, np.array([self.law])), steps)
        return Realisation(labels, np.vstack([self.law, np.eye(len(self.law))[labels[1:]]]))

    def possible_laws(self, steps: int) -> int:
        return len(self.law)


class Periodic(Process):
    """A pattern of labels, over and over."""

    name = "periodic"
    predetermined = True
    pattern: list[Annotated[int, Field(ge=0, lt=MAX_CLASSES)]] = Field(
        default=[0, 0, 1, 2, 1], min_length=1, max_length=10_000
    )

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        labels = np.resize(self.pattern, steps)
        return Realisation(labels, np.eye(max(1, *self.pattern) + 1)[labels])


class Markov(Process):
    """A chain with a uniform start. By default, two of its states have close laws with different modes."""

    name = "markov"
    transitions: Transitions = Field(
        default=[[0.05, 0.75, 0.1, 0.1], [0.1, 0.05, 0.5, 0.35], [0.1, 0.05, 0.35, 0.5], [0.7, 0.1, 0.1, 0.1]]
    )

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        transitions = np.array(self.transitions)
        start = np.full(len(transitions), 1 / len(transitions))
        labels = walk(random, start, transitions, steps)
        return Realisation(labels, np.vstack([start, transitions[labels[:-1]]]))

    def possible_laws(self, steps: int) -> int:
        return len(self.transitions)


class HiddenRegimes(Process):
    """Labels from the law of a hidden chain's state. D_t is given the labels alone, by the forward filter."""

    name = "hidden-regimes"
    transitions: Transitions = Field(default=[[0.98, 0.02], [0.02, 0.98]])
    laws: Laws = Field(default=[[0.85, 0.15], [0.2, 0.8]])

    @model_validator(mode="after")
    def _law_per_regime(self) -> Self:
        if len(self.laws) != len(self.transitions):
            raise ValueError("give a row of `laws` for each row of `transitions`")
        return self

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        transitions, laws = np.array(self.transitions), np.array(self.laws)
        beliefs = np.full((steps, len(laws)), 1 / len(laws))
        labels = draw(random, laws[walk(random, beliefs[0], transitions, steps)])
        moves = laws.T[:, :, None] * transitions
        for step in range(1, steps):
            belief = beliefs[step - 1] @ moves[labels[step - 1]]
            beliefs[step] = belief / belief.sum()
        return Realisation(labels, beliefs @ laws)


class Rotation(Process):
    """A dynamical system: an observed point turns on a circle. Label 1 has the chance (1 + its sine) / 2."""

    name = "rotation"
    turn: float = Field(default=0.381966011250105, gt=0, lt=1)  # of the circle per step: the golden angle

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        angles = 2 * np.pi * (random.random() + self.turn * np.arange(steps))
        laws = (1 + np.outer(np.sin(angles), [-1, 1])) / 2
        labels = draw(random, laws)
        laws[0] = 0.5  # no point has been observed yet
        return Realisation(labels, laws, np.column_stack([np.cos(angles), np.sin(angles)]))


class ChangePoints(Process):
    """Independent labels, with each law for an equal part of the stream (section 3.8.3)."""

    name = "change-points"
    predetermined = True
    laws: Laws = Field(default=[[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.2, 0.1, 0.7]])

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        segments = np.arange(steps) * len(self.laws) // steps
        laws = np.array(self.laws)[segments]
        return Realisation(draw(random, laws), laws, segments=segments)


class Drift(Process):
    """Independent labels, whose law moves at an even pace from each of these to the next."""

    name = "drift"
    predetermined = True
    laws: Laws = Field(default=[[0.9, 0.1], [0.25, 0.75]])

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        times, knots = np.linspace(0, 1, steps), np.linspace(0, 1, len(self.laws))
        laws = np.column_stack([np.interp(times, knots, chances) for chances in np.array(self.laws).T])
        return Realisation(draw(random, laws), laws)


THESIS = (Iid, Polya, CompleteDependence, Periodic, Markov, HiddenRegimes, Rotation, ChangePoints, Drift)
PROCESSES: dict[str, type[Process]] = {kind.name: kind for kind in (*THESIS, *REGRESSIONS)}
