"""Seeded streams for property tests, and running a method over one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crm.engine.buffers import NEVER
from crm.learners import LEARNERS
from crm.methods import Auto, Macro, Majority, Mean, Median, NoChange, Seasonal, Single, Werm
from crm.methods.base import Method, Setting
from crm.methods.engine import Engine
from crm.streams.stream import Reveals, Stream

FEEDBACKS = ["immediate", "delayed"]
THRESHOLDS = {"label-share": [0.02, 0.125, 0.5], "bottleneck": [1.0, 1.5, 2.5], "window": [1.0, 1.5, 2.5]}
CLASS_LEARNERS = [name for name in LEARNERS if name != "ridge"]
ALL_LEARNERS = [kind() for kind in LEARNERS.values()]
EVERY_METHOD = [Single(), Majority(), NoChange(), NoChange(calibrated=True), Auto()] + [
    Macro(distance=distance, history=2, thresholds=thresholds, select=["ftl", "ewa", "hedge"])
    for distance, thresholds in THRESHOLDS.items()
]
EVERY_METHOD += [
    Macro(distance="label-share", thresholds=[0.1, 0.5], subroutine=subroutine)
    for subroutine in ("averaged", "lowest-score", "erm")
]
EVERY_METHOD += [
    Werm(distance="label-share", gamma=[1, 8], select=["ftl", "ewa"]),
    Werm(distance="bottleneck", smoothing="indicator", thresholds=[1, 2], select="ftl"),
    Werm(distance="window", history=2, gamma=[1, 8], budget=3, select="hedge"),
]
EVERY_METHOD += [
    Macro(distance="label-share", thresholds="auto", select=["ftl", "mix"]),
    Macro(distance="bottleneck", thresholds="auto"),
    Werm(distance="label-share", gamma="auto", budget=10),
]
NUMBER_METHODS = [Single(), Mean(), Median(), NoChange(), Seasonal(), Seasonal(periods=[3, "1y"]), Auto()]
NUMBER_METHODS += [
    Macro(distance="label-mean", thresholds=[0.05, 0.5], select=["ftl", "ewa"]),
    Werm(distance="label-mean", gamma=[1, 8], budget=20, select="ftl"),
    Macro(distance="window", thresholds="auto", select=["ftl", "mix"]),
]


def method_id(method):
    words = [getattr(method, key, "") for key in ("name", "distance", "subroutine")]
    return "-".join(filter(None, [*words, "searching" * getattr(method, "searches", False)]))


def stream(seed, steps=80, classes=2, features=3, lattice=False, offset=0.0, rows=4):
    """Regimes, uneven steps, and labels that come late, out of order or never.

    On a lattice, distances tie with each other and with thresholds.
    """
    random = np.random.default_rng(seed)
    sizes = random.integers(1, rows + 1, steps)
    step_of = np.repeat(np.arange(steps), sizes)
    regime = (random.random(steps) < 0.1).cumsum()[step_of] % classes
    x = random.normal(size=(len(step_of), features)) + regime[:, None] / 2
    y = np.where(random.random(len(x)) < 0.5, regime, (x[:, 0] > 0) * random.integers(0, classes, len(x)))
    starts = np.datetime64("2024-01-01", "us") + random.integers(1, 4, steps).cumsum() * np.timedelta64(
        10, "m"
    )
    known_at = starts[step_of] + random.integers(0, 15, len(x)) * np.timedelta64(10, "m")
    known_at[random.random(len(x)) < 0.05] = np.datetime64("NaT")
    x = (x.round() if lattice else x) + offset
    return Stream(f"s{seed}", x, y, list(range(classes)), np.append(0, sizes.cumsum()), starts, known_at)


def numbers(seed, steps=80, loss="absolute", **keys):
    """The same stream, with a number in place of each class."""
    data = stream(seed, steps, **keys)
    y = 50 + 10 * data.y + 3 * data.x[:, 0] + np.random.default_rng(seed).normal(size=len(data.y))
    return replace(data, y=y, classes=None, loss=loss)


class Whole(NamedTuple):
    """A variant's outcome over a whole stream, as lists, with the scores that it came from."""

    predictions: list
    answers: list
    model: list
    choice: list
    scores: list


def blocks(data, feedback, rows=10**9):
    due, numbers = data.due(feedback), np.arange(len(data.y))
    revealed = np.flatnonzero(due < data.steps)
    reveals = Reveals(due[revealed], revealed, data.y[revealed])
    return data.blocks(np.where(due < data.steps, numbers, NEVER), reveals, rows, 0)


def learners_for(method):
    """Vowpal Wabbit is slow to start a model. It meets one distance, since no learner sees which that is."""
    distance, searches = getattr(method, "distance", "label-share"), getattr(method, "searches", False)
    with_vw = distance in ("label-share", "label-mean") and not searches
    return [one for one in ALL_LEARNERS if with_vw or one.name != "vw"]


def outcomes(method, data, feedback, learners=None, rows=10**9, saved=False, seed=(0,)):
    """In blocks of so many `rows`. With `saved`, a new engine takes over the arrays after each."""
    learners = learners_for(method) if learners is None else learners
    setting = Setting(
        data.shape, method.usable(learners, data.shape.target), seed, data.scale, outlook=data.outlook
    )
    engine, pieces = Engine(method, setting), []
    for block in blocks(data, feedback, rows):
        engine.block_rows = rows
        for piece in engine.outcomes(block):
            scores = engine._work.scores[: len(piece[0].predictions)]
            pieces.append(
                [(*one, scores[:, at].copy()) for one, at in zip(piece, engine.results, strict=True)]
            )
        if saved:
            arrays, engine = engine.arrays(), Engine(method, setting)
            engine.restore(arrays)
    return [
        Whole(*(np.concatenate(field).tolist() for field in zip(*parts, strict=True)))
        for parts in zip(*pieces, strict=True)
    ]


class Assembled(Method):
    """A method made of the stages that a test adds. It gives every expert as a result."""

    name = "assembled"
    build: Any

    def variants(self, learners):
        return []

    def assemble(self, setting, assembly):
        self.build(assembly)
        return list(assembly.experts.values())


def scores_of(make_stage, data, feedback, rows=37):
    """The scores of the stage that `make_stage` gives for an expert."""
    method = Assembled(build=lambda assembly: assembly.add("own", make_stage(assembly.new_experts("own"))))
    return np.array(outcomes(method, data, feedback, rows=rows)[0].scores)


def routes_of(router, data, feedback, rows=10**9):
    """For each step its active models, their parents and their numbers; and each revealed row's close set."""
    instances, steps, close = len(router.routing.thresholds), [], {}

    def build(assembly):
        assembly.add("router", router)
        assembly.instances = instances

    engine = Engine(Assembled(build=build), Setting(data.shape, []))
    for block in blocks(data, feedback, rows):
        list(engine.outcomes(block))
        work = engine._work
        steps.append(np.array([work.active, work.parents, work.numbers])[:, : block.steps])
        close |= {
            row: work.members[a:b].tolist() for row, (a, b) in zip(block.batch_rows, work.spans, strict=False)
        }
    return *np.concatenate(steps, axis=1), close
