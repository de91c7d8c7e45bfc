"""Saved results of the thesis's experiments, made up so that the truth about each claim is known."""

from pathlib import Path

import numpy as np
import yaml

from crm.datasets.breakfast.videos import ACTIVITIES
from crm.experiment.files import FileStore, encode, key_of, ragged
from crm.experiment.results import Experiment, Manifest, Result, StreamRecord
from crm.methods.base import Variant

AIRPORTS = ["ATL", "ORD", "DFW", "DEN"]
FLIGHT_GRIDS = {
    "bottleneck": [0.45, 0.7, 1, 1.4, 2, 3, 5],
    "label-share": [0.00001, 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3, 1],
}
VIDEO_GRIDS = {"window": [10, 20, 30, 40, 50], "label-share": [0.05, 0.1, 0.2, 0.5, 1]}
HISTORY = {"bottleneck": 1}
OWN = Variant("mine.Shares", role="online")


def variants(learners, grids, histories=None):
    yield Variant("majority", role="baseline")
    yield Variant("no-change", role="baseline")
    for learner in learners:
        options = {"rate": 0.05} if learner == "sgd" else {}
        yield Variant("single", learner, learner_params=options, role="single")
        for distance, thresholds in grids.items():
            for history in histories or [HISTORY.get(distance, 5)]:
                own = {"history": history, "warm_start": "parameters"}
                yield from (Variant("macro", learner, distance, one, own, options) for one in thresholds)
                for rule in ("ftl", "ewa"):
                    grid = own | {"thresholds": thresholds}
                    yield Variant(
                        f"macro-{rule}", learner, distance, None, grid, options, "online", "macro", rule
                    )


def save(
    folder,
    data,
    description,
    panels,
    all_variants,
    rate,
    steps,
    rows,
    feedback="immediate",
    failures=(),
    noise=0.01,
):
    """`rate(variant, stream)` is the chance of an error. All results share their luck, as paired ones do."""
    folder = Path(folder)
    random = np.random.default_rng(0)
    names = [stream for streams in panels.values() for stream in streams]
    luck = random.random((len(names), steps, rows))
    store = FileStore(folder, "steps")

    def file(name, columns):
        store.put(key_of(name), encode(columns, {}))
        return store.file(key_of(name))

    labels = file(
        "labels", {"labels": ragged(np.arange(len(names) * steps + 1) * rows, np.zeros(luck.size, int))}
    )
    common = {"classes": [0, 1], "rows": steps * rows, "steps": steps, "sha256": "", "file": labels}
    streams = [
        StreamRecord(name=name, panel=panel, first_step=names.index(name) * steps, **common)
        for panel, own in panels.items()
        for name in own
    ]
    results = []
    for variant in all_variants:
        own_luck = luck + random.normal(0, noise, luck.shape)
        errors = (own_luck < np.array([rate(variant, name) for name in names])[:, None, None]).sum(axis=2)
        common = {"feedback": feedback, "variant": variant, "rows": steps * rows, "seconds": 2.0}
        common |= {
            "models": 9 if variant.distance else 1,
            "file": file(repr(variant), {"errors": errors.ravel(), "model": np.zeros(errors.size, int)}),
        }
        results += [
            Result(stream=name, errors=int(own.sum()), **common)
            for name, own in zip(names, errors, strict=True)
        ]
    unknown = {"command": "", "data_sha256": "", "versions": {}, "failures": list(failures)}
    manifest = Manifest(
        name=folder.name, kind="streams", description=description, streams=streams, results=results, **unknown
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    (folder / "resolved-config.yaml").write_text(yaml.safe_dump({"data": data}))
    return Experiment.open(folder)


def as_the_thesis_says(variant, stream):
    if variant.role == "baseline":
        return {"majority": 0.6, "no-change": 0.3}[variant.method]
    if variant.role == "single":
        return 0.45 if variant.learner == "vw" else 0.35
    return 0.1 if variant.rule == "ewa" else 0.05


def flights(
    folder, rate=as_the_thesis_says, more=(), learners=("sgd", "vw"), year=2008, clock="actual", **keys
):
    data = {"source": "airline", "year": year, "clock": clock}
    months = "January to December" if year == 2007 else "January to April"
    panels = {name: [name] for name in keys.pop("airports", AIRPORTS)}
    own = [*variants(learners, keys.pop("grids", FLIGHT_GRIDS)), *more]
    return save(
        folder, data, f"US flights, {months} {year}", panels, own, rate, **{"steps": 200, "rows": 100} | keys
    )


def videos(
    folder, rate=as_the_thesis_says, annotation="coarse", activities=ACTIVITIES, persons=6, more=(), **keys
):
    data = {"source": "breakfast", "annotation": annotation}
    panels = {name: [f"P{at:02}_cam01_P{at:02}_{name}" for at in range(persons)] for name in activities}
    description = (
        f"Breakfast Actions, {persons * len(activities)} videos, {annotation} labels (converted from made-up)"
    )
    own = [*variants(["nearest-mean"], keys.pop("grids", VIDEO_GRIDS), keys.pop("histories", None)), *more]
    return save(folder, data, description, panels, own, rate, **{"steps": 20, "rows": 50} | keys)
