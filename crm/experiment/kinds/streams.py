"""The kind of experiment in which methods classify the rows of streams."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from crm.core.arrays import count_by_part
from crm.core.plugins import code_digest
from crm.core.stream import UNLABELLED, Feedback, Size, Stream
from crm.datasets import SOURCES
from crm.experiment.jobs import Config, Job, Kind, Measured
from crm.experiment.results import StreamRecord
from crm.experiment.units import decode, ragged
from crm.io.arrow import to_numpy
from crm.learners.base import Learner
from crm.methods import METHODS
from crm.methods.base import Cost, Method, Outcome, Setting, Variant, seed_of
from crm.methods.selection import DRAWING, Grid, Selector


def outcomes(
    stream: Stream, feedback: Feedback, method: Method, learners: Sequence[Learner], seed: int = 0
) -> list[Outcome]:
    """Each variant's outcome over a whole stream, without its scores."""
    engine = method.start(Setting(stream.shape, learners, seed_of(seed, stream.name)))
    blocks = stream.blocks(feedback, outputs=method.outputs(learners))
    return _joined(stream, map(engine.advance, blocks))


def _joined(stream: Stream, blocks: Iterable[Sequence[Outcome]]) -> list[Outcome]:
    compact = np.min_scalar_type(-stream.shape.classes)
    parts = [[(o.predictions.astype(compact), o.model, o.choice) for o in block] for block in blocks]
    return [
        Outcome._make([*(None if f[0] is None else np.concatenate(f) for f in zip(*own, strict=True)), None])
        for own in zip(*parts, strict=True)
    ]


@dataclass(frozen=True)
class StreamJob(Job):
    """One method on one stream under one feedback, with all the learners that it can use."""

    version = 1

    subject: Stream
    feedback: Feedback
    method: Method
    learners: Sequence[Learner]
    seed: int

    def variants(self) -> list[Variant]:
        return self.method.variants(self.learners)

    def influences(self, variant: Variant) -> Any:
        draws = variant.method.rpartition("-")[2] in DRAWING
        own = (variant.learner, variant.learner_params)
        library = next(
            (learner.library for learner in self.learners if (learner.name, learner.params) == own), None
        )
        return self.seed if draws else None, library, code_digest(variant.distance)

    def cost(self) -> Cost | None:
        return self.method.cost(
            Size(self.subject.shape, self.subject.steps, len(self.subject.y)), self.learners
        )

    @cached_property
    def _layout(self) -> tuple[int, int]:
        """Each learner has this many variants, and the first so many of them are fixed instances."""
        size = len(self.method.variants(self.learners[:1]))
        return size, size - len(self.method.select) if isinstance(self.method, Grid) else size

    def needs(self, position: int) -> Iterable[int]:
        size, fixed = self._layout
        first = position - position % size
        return range(first, first + fixed) if position % size >= fixed else ()

    def compute(self, wanted: Sequence[int], saved: Mapping[int, bytes]) -> Mapping[int, Measured]:
        size, fixed = self._layout
        by_learner: dict[int, list[int]] = defaultdict(list)
        for learner, place in (divmod(position, size) for position in wanted):
            by_learner[learner].append(place)
        alike: dict[tuple[int, ...], list[int]] = defaultdict(
            list
        )  # learners that lack the same can share routes
        for learner, places in by_learner.items():
            alike[tuple(place for place in places if place < fixed)].append(learner)

        found = {position: _saved_outcome(content) for position, content in saved.items()}
        for lacking, learners in alike.items():
            if lacking:
                method = self.method.only(lacking) if isinstance(self.method, Grid) else self.method
                computed = outcomes(
                    self.subject, self.feedback, method, [self.learners[at] for at in learners], self.seed
                )
                found.update(
                    zip(
                        (at * size + place for at, place in product(learners, lacking)), computed, strict=True
                    )
                )
        for learner, places in by_learner.items():
            if isinstance(self.method, Grid) and (rules := [place for place in places if place >= fixed]):
                grid = [found[learner * size + place] for place in range(fixed)]
                selected = self._select([self.method.select[place - fixed] for place in rules], grid)
                found.update(zip((learner * size + place for place in rules), selected, strict=True))
        return {position: self.measured(found[position]) for position in wanted}

    def _select(self, rules: Sequence[str], grid: Sequence[Outcome]) -> list[Outcome]:
        """Rules need only the instances' outcomes, so a grid grows without running the old ones again."""
        selector = Selector(rules, len(grid), seed_of(self.seed, self.subject.name))
        blocks = self.subject.blocks(self.feedback, outputs=len(grid))
        return _joined(
            self.subject, (selector.advance(block, [o.during(block) for o in grid]) for block in blocks)
        )

    def measured(self, outcome: Outcome) -> Measured:
        stream, classes = self.subject, self.subject.shape.classes
        labelled = stream.y != UNLABELLED
        errors = np.add.reduceat(
            labelled & (outcome.predictions != stream.y), stream.edges[:-1], dtype=np.int32
        )
        confusion = np.bincount((stream.y * classes + outcome.predictions)[labelled], minlength=classes**2)
        pool = outcome.model if outcome.choice is None else None
        return Measured(
            {
                "errors": errors,
                "model": outcome.model,
                "choice": outcome.choice,
                "predictions": ragged(stream.edges, outcome.predictions),
            },
            {"confusion": confusion.reshape(classes, -1).tolist()},
            rows=int(labelled.sum()),
            errors=int(errors.sum()),
            models=None if pool is None else int(pool.max()) + 1,  # every model is active when it starts
        )


def _saved_outcome(content: bytes) -> Outcome:
    table = decode(content)
    model = to_numpy(table["model"], "i8") if "model" in table.column_names else None
    return Outcome(to_numpy(table["predictions"].combine_chunks().flatten(), "i8"), model)


class Streams(Kind):
    name = "streams"
    sources = SOURCES
    methods = METHODS
    takes_learners = True

    def describe(self, subject: Stream) -> tuple[StreamRecord, Mapping[str, Any]]:
        record = StreamRecord(
            name=subject.name,
            panel=subject.panel or subject.name,
            classes=list(subject.classes),
            rows=len(subject.y),
            steps=subject.steps,
            sha256=subject.digest,
        )
        counts = count_by_part(subject.edges, subject.y - UNLABELLED, subject.shape.classes + 1)[:, 1:]
        return record, {
            "time": None if subject.starts is None else subject.starts.astype("M8[us]"),
            "counts": counts,
        }

    def jobs(self, config: Config, subject: Stream) -> Iterator[Job]:
        for feedback, method in product(config.feedback, config.methods):
            yield StreamJob(subject, feedback, method, method.usable(config.learners), config.seed)
