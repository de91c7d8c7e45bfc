"""Results without their steps: small enough for a repository, and enough for `crm table`."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from crm.errors import CrmError
from crm.experiment.frames import read_summary
from crm.experiment.kinds.task_methods import FAMILY_KEYS
from crm.experiment.results import MANIFEST, Experiment, Manifest, Result, StreamRecord, with_role
from crm.experiment.summary import COLUMNS, summary_csv
from crm.io.files import write_text
from crm.learners import LEARNERS
from crm.methods import METHODS
from crm.methods.base import Variant

PROVENANCE = "provenance.json"  # not called a manifest, so `crm plot` passes over it
KIND_BY_MEASURE = {"excess_risk": "processes", "gap": "bounds", "risk": "tasks"}


def publish(experiment: Experiment, folder: Path) -> None:
    """Write the summary, the config and where they came from. Times are left out, as they never repeat."""
    folder.mkdir(parents=True, exist_ok=True)
    provenance = experiment.manifest.model_dump(mode="json", exclude={"streams", "results"})
    panels = {one.name: [one.panel, one.dataset] for one in experiment.manifest.streams}
    write_text(folder / PROVENANCE, json.dumps(provenance | {"panels": panels}, indent=1) + "\n")
    write_text(folder / "summary.csv", summary_csv(experiment.manifest.runs, timed=False))
    shutil.copy(experiment.folder / "resolved-config.yaml", folder)


def open_any(folder: Path) -> Experiment:
    """An experiment from its manifest, or else from its summary, whose results then have no `file`."""
    if (folder / MANIFEST).exists() or not (folder / "summary.csv").is_file():
        return Experiment.open(folder)
    try:
        path = folder / PROVENANCE
        return Experiment(folder, _manifest(folder, json.loads(path.read_bytes()) if path.is_file() else {}))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CrmError(f"The summary or the provenance in {folder} is damaged.") from None


def _manifest(folder: Path, provenance: dict[str, Any]) -> Manifest:
    frame = read_summary(folder / "summary.csv")
    measures = [name for name in frame.select_dtypes("number") if name not in (*COLUMNS, "seed", "seconds")]
    repeats = defaultdict(list)
    for row in frame.astype(object).where(frame.notna(), None).to_dict("records"):
        result = Result(
            stream=row["stream"],
            feedback=row["feedback"] or "",
            variant=_variant(row),
            rows=row["rows"] or 0,
            errors=row["errors"],
            models=row["models"],
            measures={str(name): row[name] for name in measures},
            seconds=row.get("seconds"),
            file="",
            seed=row.get("seed"),
        )
        repeats[result.stream, result.feedback, repr(result.variant)].append(result)
    streams = []
    classes = None if "mae" in measures else ()
    for name in frame["stream"].unique():
        panel, dataset = provenance.get("panels", {}).get(name, (name, ""))
        record = {"name": name, "panel": panel, "dataset": dataset, "classes": classes}
        streams.append(StreamRecord.model_validate(record | {"rows": 0, "steps": 0, "sha256": ""}))
    kind = next((kind for measure, kind in KIND_BY_MEASURE.items() if measure in measures), "streams")
    unknown = {"command": "", "data_sha256": "", "versions": {}}
    found = {
        "seeds": frame["seed"].unique().tolist() if "seed" in frame else [],
        "streams": streams,
        "results": [Result.mean_of(own) if "seed" in frame else own[0] for own in repeats.values()],
    }
    names = {"name": folder.name, "description": folder.name, "kind": kind}
    return Manifest.model_validate(names | unknown | provenance | found)


def _variant(row: dict[Any, Any]) -> Variant:
    """The summary has the method's and the learner's options in one cell."""
    variant = Variant(**with_role({key: row[key] for key in ("method", "learner", "distance", "threshold")}))
    params = json.loads(row["params"] or "{}")
    of_learner = {key: value for key, value in params.items() if _is_learners(key, variant)}
    of_method = {
        key.removeprefix(f"{variant.family}."): value
        for key, value in params.items()
        if key not in of_learner
    }
    return replace(variant, method_params=of_method, learner_params=of_learner)


def _is_learners(option: str, variant: Variant) -> bool:
    if not variant.learner or option.startswith(f"{variant.family}."):
        return False
    if variant.learner in LEARNERS:
        return option in LEARNERS[variant.learner].model_fields
    if variant.learner in FAMILY_KEYS:
        return option in FAMILY_KEYS[variant.learner]
    # A plug-in learner has whatever options the method lacks.
    return variant.family not in METHODS or option not in METHODS[variant.family].model_fields
