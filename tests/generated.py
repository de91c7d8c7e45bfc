"""Seeded streams for property tests, and running a method over one."""

import pickle

import numpy as np

from crm.core.stream import Stream
from crm.learners import LEARNERS
from crm.methods import Auto, Macro, Majority, NoChange, Single, Werm
from crm.methods.base import Setting

FEEDBACKS = ["immediate", "delayed"]
THRESHOLDS = {"label-share": [0.02, 0.125, 0.5], "bottleneck": [1.0, 1.5, 2.5], "window": [1.0, 1.5, 2.5]}
ALL_LEARNERS = [kind() for kind in LEARNERS.values()]
EVERY_METHOD = [Single(), Majority(), NoChange(), Auto()] + [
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


def method_id(method):
    return "-".join(filter(None, (getattr(method, key, "") for key in ("name", "distance", "subroutine"))))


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


def outcomes(method, stream, feedback, learners=ALL_LEARNERS, cuts=None, pickled=False, seed=(0,)):
    """For each variant: its predictions, models and choices over the whole stream."""
    engine, blocks = method.start(Setting(stream.shape, method.usable(learners), seed)), []
    for block in stream.blocks(feedback, cuts):
        blocks.append(engine.advance(block))
        if pickled:
            engine = pickle.loads(pickle.dumps(engine))
    return [
        type(parts[0])(
            *(None if f[0] is None else np.concatenate(f).tolist() for f in zip(*parts, strict=True))
        )
        for parts in zip(*blocks, strict=True)
    ]
