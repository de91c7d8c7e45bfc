"""A method at some point of a stream. Runs and live models both use it, with longer or shorter blocks."""

import math
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.distances.base import Distance, histories_ahead
from crm.engine.blocks import Block
from crm.engine.buffers import NEVER, Ragged
from crm.engine.kernels import Specialised, Version, compile_together
from crm.engine.maturing import MATURING, Maturing
from crm.engine.saving import restore_all, restore_fitting, saved
from crm.engine.stages import Work
from crm.engine.state import Arrays
from crm.engine.targets import answer_rows
from crm.features.encoding import encoded, inputs_stage
from crm.learners.plugin import seeded
from crm.methods.base import Assembly, Method, Setting
from crm.streams.stream import Feedback, Reveals, Stream

# A block has about this many rows × (features + scores), which stay in the processor's cache. A wide one
# still gets FEWEST_ROWS, as far as MOST_CELLS allows, which bounds the memory.
BLOCK_CELLS, FEWEST_ROWS, MOST_CELLS = 1 << 16, 2048, 1 << 21


class Outcome(NamedTuple):
    """One variant's answer to some consecutive rows."""

    predictions: Floats  # per row: a position among the classes, or a number
    answers: Floats  # per row: each class's probability, or the forecast and its interval
    model: Ints  # per step that begins here: the active model, counted from 0 in the order of starting
    choice: Ints  # per such step: the position in its grid of the instance that a rule selected

    @staticmethod
    def joined(parts: list["Outcome"]) -> "Outcome":
        return Outcome._make(map(np.concatenate, zip(*parts, strict=True)))


class Engine:
    """Its outcomes do not depend on how the stream is cut into blocks, nor on saving it between them."""

    def __init__(self, method: Method, setting: Setting) -> None:
        self.shape, self.steps = setting.shape, 0
        self._method, self._setting = method, setting
        self._alters_blocks = bool(setting.outlook.zone or setting.outlook.past)
        assembly, self.results = self._assembled()
        self._use(assembly)
        self._answer_rows: Any = None
        self._work: Any = None
        self._edges: Any = None  # of the last block, whose arrays a live model uses again
        cells = (
            self.shape.features
            + len(self.assembly.features)
            + len(self.assembly.experts) * self.shape.target.scores
        )
        self.block_rows = max(1, BLOCK_CELLS // cells, min(FEWEST_ROWS, MOST_CELLS // cells))

    def answer(self, block: Block, alone: bool = False) -> tuple[Floats, Floats]:
        """Take one step, and give the `predictions` and `answers` of the last variant's `Outcome`."""
        if alone or len(block.rows) > self.block_rows or self._alters_blocks:
            return Outcome.joined([piece[-1] for piece in self.outcomes(block, alone)])[:2]
        work = self._work if block.edges is self._edges else self._work_for(block)
        matured = self._maturing.matured(block, work) if self._maturing else block
        if matured is not block:
            self._work = work = self._work_for(matured)
        work = self._predict(matured, block, block, self.inputs.run(matured, work))
        return self._answers(block, work, self.results[-1])

    def follow(self, stream: Stream, rows: Ints, reveals: Reveals) -> Iterator[list[Outcome]]:
        """Take a stream as the next steps, and give each variant's outcome for one piece after another."""
        if not self.steps:
            compile_together(self.kernels())
        for block in stream.blocks(rows, reveals, self.block_rows, self.steps):
            yield from self.outcomes(block)
        self._work = self._edges = None

    def run(
        self, stream: Stream, feedback: Feedback, numbers: Ints | None = None, open_from: float = math.inf
    ) -> Iterator[list[Outcome]]:
        """Follow a whole stream with its own labels.

        The rows whose `numbers` are `open_from` or more can still get their labels afterwards.
        """
        due, numbers = stream.due(feedback), np.arange(len(stream.y)) if numbers is None else numbers
        revealed = np.flatnonzero(due < stream.steps)
        rows = np.where((due < stream.steps) | (numbers >= open_from), numbers, NEVER)
        reveals = Reveals(due[revealed], numbers[revealed], stream.y[revealed])
        if stream.origins is None:
            yield from self.follow(stream, rows, reveals)
            return
        for start, stop in pairwise(sorted({0, *stream.origins.tolist(), stream.steps})):
            part, own = stream.between(start, stop), reveals.between(start, stop)
            ahead = self.look_ahead(part, own.between(0, 1)) if start in stream.origins else None
            done = 0
            for piece in self.follow(part, rows[slice(*stream.edges[[start, stop]])], own):
                size = len(piece[0].predictions)
                yield piece if ahead is None else said_ahead(piece, ahead, slice(done, done + size))
                done += size

    def look_ahead(self, stream: Stream, reveals: Reveals) -> list[Outcome]:
        """Each variant's outcome for each row of `stream`, if it alone came next, after the labels `reveals`.

        The engine stays as it is.
        """
        return Lookout(self, reveals).outcomes(stream)

    def kernels(self) -> list[Version]:
        """Those of its stages."""
        block = Block.blank(self.shape, 0, 0)
        work = Work.empty(block)
        return [version for stage in self.assembly.stages.values() for version in stage.versions(block, work)]

    def check_look_ahead(self) -> None:
        """Refuse a method that cannot answer for rows without learning from them."""
        self._method.check_look_ahead(self._setting)

    def outcomes(self, block: Block, alone: bool = False) -> Iterator[list[Outcome]]:
        """Take a block of any size. With `alone`, each row is scaled as if it were the only one."""
        outlook, before = self._setting.outlook, self.inputs.state.own.encoder.copy()
        whole = outlook.on_local_clock(block)
        early = outlook.known_ahead(whole)
        block = self._maturing.matured(early, Work.empty(early)) if self._maturing else early
        self.inputs.run(block, Work.empty(block))  # a step is scaled by all its rows
        if alone:
            for row in range(len(block.rows)):
                block.x[row] = encoded(before.copy(), block.raw[row : row + 1])
        views = (view.pieces(self.block_rows) for view in (block, whole, early))
        for piece, with_past, with_early in zip(*views, strict=True):
            work = self._predict(piece, with_past, with_early, self._work_for(piece))
            yield [self._outcome(piece, work, expert) for expert in self.results]

    def keep_open(self, rows: Ints) -> None:
        """Forget what was noted of all rows but these, which are sorted. No other's label may come later."""
        if self._maturing:
            rows = np.union1d(rows, self._maturing.held_rows())
        for stage in self.assembly.stages.values():
            stage.keep_open(rows)

    def arrays(self) -> Arrays:
        """All of its state: `steps`, and each stage's arrays under that stage's name."""
        return {"steps": np.array(self.steps)} | saved(self.assembly)

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Take all that `arrays()` gave, or else raise `KeyError` or `ValueError` and change nothing."""
        steps = int(arrays["steps"])
        assembly, _ = self._assembled()
        restore_all(assembly, {name: array for name, array in arrays.items() if name != "steps"})
        self.steps = steps
        self._use(assembly)

    def carry_over(self, arrays: Mapping[str, NDArray[Any]]) -> list[str]:
        """Take what still fits of the `arrays()` of an earlier version of the method, and its count of steps.

        A stage fits if it has the same name, layout and shapes, and the stages that it is tied with fit too.
        One that listens to experts fits only if all stages before it do.
        One that was saved without a layout fits only if it reads no features and no experts.

        Returns:
            The names of the other stages, which stay as they are. If they have learned from a replay, that
            should have given rows, steps and groups the numbers that they have in `arrays`.
        """
        steps = int(arrays["steps"])
        assembly, _ = self._assembled()
        fitting = restore_fitting(assembly, arrays)
        others = {name: stage for name, stage in self.assembly.stages.items() if name not in fitting}
        assembly.stages.update(others)
        self.steps = steps
        self._use(assembly)
        return list(others)

    def _assembled(self) -> tuple[Assembly, list[int]]:
        """The stages as they are before the first step, and the expert that gives each result."""
        method, setting, assembly = self._method, self._setting, Assembly()
        assembly.add("inputs", inputs_stage(setting.shape, method.scale(setting.scale)))
        learners = [seeded(learner, setting.seed[0]) for learner in setting.learners]
        return assembly, method.assemble(setting._replace(learners=learners), assembly)

    def _use(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self._maturing = cast(Maturing | None, assembly.stages.get(MATURING))
        apart = {MATURING}
        for stage in assembly.stages.values():
            stage.inner_stages = [assembly.stages[name] for name in stage.inner]
            apart.update(stage.inner)
        self.inputs, *self._later_stages = (one for name, one in assembly.stages.items() if name not in apart)

    def _predict(self, block: Block, with_past: Block, with_early: Block, work: Work) -> Work:
        for stage in self._later_stages:
            if stage.sees_past_columns:
                work = stage.run(with_past, work)
            else:
                work = stage.run(with_early if stage.sees_early_labels else block, work)
        self._work = work
        self._edges = block.edges
        self.steps = block.first_step + len(block.edges) - 1
        return work

    def _work_for(self, block: Block) -> Work:
        assembly = self.assembly
        work: Work | None = self._work
        if (
            work is None
            or len(work.scores) < len(block.rows)
            or len(work.model) < len(block.edges) - 1
            or len(work.spans) < len(block.batch_rows)
        ):
            sizes = len(assembly.experts), self.shape.target.scores, assembly.instances
            return Work.empty(block, *sizes, len(assembly.features))
        return work

    def _answers(self, block: Block, work: Work, expert: int) -> tuple[Floats, Floats]:
        predictions, answers = np.empty(len(block.rows)), np.empty((len(block.rows), work.scores.shape[2]))
        arguments = self.shape.target, work.scores, expert, predictions, answers
        if self._answer_rows is None:
            self._answer_rows = Specialised(answer_rows, self.shape.target).code_for(*arguments)
        self._answer_rows(*arguments)
        return predictions, answers

    def _outcome(self, block: Block, work: Work, expert: int) -> Outcome:
        steps = slice(int(block.continues), block.steps), expert
        return Outcome(
            *self._answers(block, work, expert), work.model[steps].copy(), work.choice[steps].copy()
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_work": None, "_edges": None, "_answer_rows": None}


class Lookout:
    """A copy of an `engine` in the middle of its next step, which begins with the labels `reveals`.

    No row of a step sees another, so the step can go on for as many rows as are asked about.
    """

    def __init__(self, engine: Engine, reveals: Reveals) -> None:
        engine.check_look_ahead()
        self.engine, self.rows = deepcopy(engine), 0
        self._step, self._reveals = engine.steps, reveals
        self._encoder = engine.inputs.state.own.encoder.copy()

    def outcomes(self, stream: Stream) -> list[Outcome]:
        """Each variant's outcome for each row of `stream`, if it alone were that step."""
        rows = np.full(len(stream.y), NEVER)
        (block,) = stream.as_one_step().blocks(rows, self._reveals, len(rows), self._step)
        block = block._replace(continues=self.rows > 0)
        self._reveals, self.rows = self._reveals.between(0, 0), self.rows + len(rows)
        encoder = self.engine.inputs.state.own.encoder
        encoder.moments[:], encoder.owners[:] = self._encoder.moments, self._encoder.owners
        return joined(self.engine.outcomes(block, alone=True))


def outcomes_of(method: Method, setting: Setting, stream: Stream, feedback: Feedback) -> list[Outcome]:
    """Each variant's outcome over a whole stream."""
    return joined(Engine(method, setting).run(stream, feedback))


def joined(pieces: Iterable[list[Outcome]]) -> list[Outcome]:
    """Each variant's outcome over all the `pieces`."""
    return [Outcome.joined(list(parts)) for parts in zip(*pieces, strict=True)]


def said_ahead(outcomes: list[Outcome], ahead: list[Outcome], rows: Any) -> list[Outcome]:
    """The `outcomes`, with the predictions and answers that `ahead` has for these `rows`."""
    return [
        outcome._replace(predictions=early.predictions[rows], answers=early.answers[rows])
        for outcome, early in zip(outcomes, ahead, strict=True)
    ]


def encoded_block(stream: Stream, feedback: Feedback) -> Block:
    """A whole stream as one block, with its features filled in."""
    due, rows = stream.due(feedback), np.arange(len(stream.y))
    revealed = np.flatnonzero(due < stream.steps)
    (block,) = stream.blocks(rows, Reveals(due[revealed], revealed, stream.y[revealed]), len(rows), 0)
    inputs_stage(stream.shape, stream.scale).run(block, Work.empty(block))
    return block


def histories_of(distance: Distance, stream: Stream, feedback: Feedback) -> Ragged:
    """The history of each of a stream's steps."""
    return histories_ahead(distance.past(), encoded_block(stream, feedback))
