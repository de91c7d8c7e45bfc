"""Saved results: the layout of an experiment's folder, and reading it. `docs/results.md` describes it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from crm.core.arrays import Ints
from crm.core.stream import Label
from crm.errors import CrmError
from crm.experiment.units import decode, read_whole
from crm.methods.base import Variant

FORMAT = 1
MANIFEST = "manifest.json"


class StreamRecord(BaseModel):
    name: str
    panel: str  # streams with the same panel are averaged in tables and figures
    classes: list[Label]
    rows: int
    steps: int
    sha256: str
    details: dict[str, Any] = {}  # whatever else another kind of experiment says of it
    file: str = ""


class Result(BaseModel):
    stream: str
    feedback: str  # empty for a kind of experiment that has none
    variant: Variant
    rows: int  # 0 for a result that classifies none
    errors: int
    models: int | None
    measures: dict[str, float | None] = {}
    file: str

    @property
    def error_rate(self) -> float:
        return self.errors / self.rows


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    kind: str
    command: str  # that repeats the run
    description: str
    notes: list[str] = []
    data_sha256: str
    versions: dict[str, str]
    streams: list[StreamRecord]
    results: list[Result]
    failures: list[str] = []  # a sentence for each result that is missing


@dataclass(frozen=True)
class Experiment:
    """The saved results of one run."""

    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Experiment":
        path = folder / MANIFEST
        if not path.is_file():
            raise CrmError(f"{folder} holds no results. `crm run CONFIG` writes them.")
        refuse_newer(folder)
        try:
            return cls(folder, Manifest.model_validate_json(path.read_bytes()))
        except ValidationError:
            raise CrmError(
                f"{path} is damaged, or describes no results. `crm run CONFIG` writes them."
            ) from None

    @cached_property
    def streams(self) -> dict[str, StreamRecord]:
        return {stream.name: stream for stream in self.manifest.streams}

    def steps(self, record: Result | StreamRecord) -> Any:
        """An Arrow table with one row per step."""
        content = read_whole(self.folder / record.file)
        if content is None:
            raise CrmError(f"{self.folder / record.file} is missing or damaged. Run the experiment again.")
        return decode(content)

    def confusion(self, result: Result) -> Ints:
        """Counts of rows by true class and then by predicted class."""
        return np.array(json.loads(self.steps(result).schema.metadata[b"confusion"]), np.int64)


def refuse_newer(folder: Path) -> None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (found := json.loads((folder / MANIFEST).read_bytes())["format"]) > FORMAT:
            raise CrmError(
                f"{folder} has results of format {found}, and this crm reads up to {FORMAT}. Upgrade crm."
            )


def experiment_folders(folder: Path) -> list[Path]:
    """`folder`, or else its subfolders that hold results. None is opened, so a damaged one hides no other."""
    if not folder.is_dir():
        raise CrmError(f"There is no folder {folder}. `crm run CONFIG` writes results.")
    inner = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
    return [folder] if (folder / MANIFEST).is_file() or not inner else inner


def find_experiments(folder: Path) -> list[Experiment]:
    return [Experiment.open(path) for path in experiment_folders(folder)]
