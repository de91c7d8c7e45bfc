"""Saved results: the layout of an experiment's folder, and reading it. `docs/results.md` describes it."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crm.core.arrays import Ints, count_by_part
from crm.core.stream import UNLABELLED, Label
from crm.errors import CrmError
from crm.experiment.units import decode, read_whole, unpacked
from crm.methods.base import Variant

FORMAT = 2
MANIFEST = "manifest.json"


class StreamRecord(BaseModel):
    name: str
    panel: str  # streams with the same panel are averaged in tables and figures
    classes: list[Label] | None  # of the whole table, for a group; None for numbers
    rows: int
    steps: int
    first_step: int = 0  # its place in files that hold several streams
    sha256: str
    details: dict[str, Any] = {}  # whatever else another kind of experiment says of it
    file: str = ""


class Result(BaseModel):
    stream: str
    feedback: str  # empty for a kind of experiment that has none
    variant: Variant
    rows: int  # 0 for a result that predicts none
    errors: int | None  # None for numbers
    models: int | None
    measures: dict[str, float | None] = {}
    file: str

    @property
    def error_rate(self) -> float:
        return math.nan if self.errors is None else self.errors / self.rows


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    kind: str
    command: str  # that repeats the run
    description: str
    notes: list[str] = []
    details: dict[str, Any] = {}  # what the source tells the report, such as a table's keys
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
            return cls(folder, Manifest.model_validate(_upgraded(json.loads(path.read_bytes()))))
        except (ValueError, KeyError, TypeError):
            raise CrmError(
                f"{path} is damaged, or describes no results. `crm run CONFIG` writes them."
            ) from None

    @cached_property
    def streams(self) -> dict[str, StreamRecord]:
        return {stream.name: stream for stream in self.manifest.streams}

    def steps(self, record: Result | StreamRecord) -> Any:
        """An Arrow table with one row per step."""
        stream = self.streams[record.stream] if isinstance(record, Result) else record
        if record.file not in self._tables:
            content = read_whole(self.folder / record.file)
            if content is None:
                raise CrmError(
                    f"{self.folder / record.file} is missing or damaged. Run the experiment again."
                )
            if stream.file not in self._shared_files:
                return decode(content)
            self._tables[record.file] = decode(content)
        return self._tables[record.file].slice(stream.first_step, stream.steps)

    def labels(self, stream: str) -> tuple[Ints, NDArray[Any]]:
        """The edges of a stream's steps, and its rows' labels. Format 1 did not keep them."""
        return unpacked(self.steps(self.streams[stream])["labels"])

    def counts(self, stream: str) -> Ints:
        """Labelled rows by step and class."""
        record, table = self.streams[stream], self.steps(self.streams[stream])
        if "counts" in table.column_names:
            return np.array(table["counts"].combine_chunks().flatten(), np.int64).reshape(record.steps, -1)
        edges, y = self.labels(stream)
        return count_by_part(edges, y - UNLABELLED, len(record.classes or ()) + 1)[:, 1:]

    def confusion(self, result: Result) -> Ints:
        """Counts of rows by true class and then by predicted class."""
        table, classes = self.steps(result), len(self.streams[result.stream].classes or ())
        if b"confusion" in table.schema.metadata:  # as format 1 has it
            return np.array(json.loads(table.schema.metadata[b"confusion"]), np.int64)
        (_, y), (_, predictions) = self.labels(result.stream), unpacked(table["predictions"])
        return np.bincount((y * classes + predictions)[y != UNLABELLED], minlength=classes**2).reshape(
            classes, -1
        )

    @cached_property
    def _shared_files(self) -> set[str]:
        return {stream.file for stream in self.manifest.streams if stream.first_step}

    @cached_property
    def _tables(self) -> dict[str, Any]:
        """The files that hold several streams, each read once."""
        return {}


def _upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has no `role`, `family` and `rule`, which there follow from a method's name."""
    for variant in (result["variant"] for result in manifest["results"] if "role" not in result["variant"]):
        method = variant["method"]
        family, _, rule = method.partition("-") if method.startswith(("macro", "werm")) else (method, "", "")
        roles = {"single": "single", "majority": "baseline", "no-change": "baseline", "auto": "online"}
        variant.update(
            family=family, rule=rule or None, role="online" if rule else roles.get(method, "fixed")
        )
    return manifest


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
