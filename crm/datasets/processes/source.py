"""`source: processes`."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from crm.core.options import as_list, check_name, one_of
from crm.core.plugins import is_import_path
from crm.datasets.processes.base import Process, Realisation
from crm.datasets.processes.families import PROCESSES, THESIS
from crm.datasets.processes.plugin import PluginProcess
from crm.datasets.source import Dataset, Source
from crm.engine.targets import Numbers, Target
from crm.errors import suggest


@dataclass(frozen=True)
class Simulation:
    """Some realisations of a process. They are drawn when asked for, so planning a run costs nothing."""

    process: Process
    steps: int
    seeds: int
    seed: int
    tail: float
    numbers: bool = False  # whether labels are predicted as numbers, under the squared loss
    delta: float | None = None  # of the bounds, if they are wanted

    @property
    def name(self) -> str:
        return self.process.name

    @property
    def digest(self) -> str:
        options = self.process.model_dump_json() + getattr(self.process, "code", "")
        what = (self.name, options, self.steps, self.seeds, self.seed, self.tail)
        return hashlib.sha256(repr((*what, self.numbers, self.delta)).encode()).hexdigest()

    @property
    def end(self) -> slice:
        """The steps that the summary averages."""
        return slice(-max(1, round(self.tail * self.steps)), None)

    def realisations(self) -> Iterator[Realisation]:
        for number in range(self.seeds):
            random = np.random.default_rng([self.seed, number, *self.name.encode()])
            yield self.process.sample(random, self.steps)


def _process(name: str, options: dict[str, Any]) -> Process:
    if is_import_path(name):
        return PluginProcess(path=name, options=options)
    kind = PROCESSES[check_name("process", PROCESSES, name)]
    for key in options.keys() - kind.model_fields.keys():
        raise ValueError(f"{name}: unknown key {key!r}. {suggest(str(key), kind.model_fields)}")
    return kind.model_validate(kind().model_dump() | options)


def _options(name: str, given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise ValueError(f"{name}: expected keys and values, and got {given!r}")
    try:
        process = _process(name, given)
        return process.options if isinstance(process, PluginProcess) else process.model_dump()
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join([name, *map(str, error["loc"][:1])])
        raise ValueError(f"{place}: {error['msg'].removeprefix('Value error, ')}") from None


def _named(items: Any) -> dict[str, dict[str, Any]]:
    """Each process's options with their defaults, from names and from names with options."""
    found: dict[str, dict[str, Any]] = {}
    for item in as_list(items):
        for name, given in item.items() if isinstance(item, dict) else [(item, None)]:
            options = _options(name, given or {})
            if name in found:
                raise ValueError(f"{name} is listed twice")
            found[name] = options
    if not found:
        raise ValueError(f"list at least one of {', '.join(PROCESSES)}")
    return found


class ProcessSource(Source):
    """Simulated labels whose conditional law is known at every step."""

    processes: Annotated[dict[str, dict[str, Any]], BeforeValidator(_named, json_schema_input_type=Any)] = (
        Field(
            default=[kind.name for kind in THESIS],
            validate_default=True,
            description="Names or import paths, each once and with any options.",
        )
    )
    steps: int = Field(default=2000, ge=2, le=100_000, description="The labels of a path.")
    seeds: int = Field(
        default=10, ge=1, le=1000, description="The paths of each process, which all methods share."
    )
    tail: float = Field(default=0.25, gt=0, le=1, description="The share of steps that the summary averages.")
    target: Annotated[Literal["class", "number"], one_of("target", ("class", "number"))] | None = Field(
        default=None, description="With number, classes too are predicted as numbers, under the squared loss."
    )
    delta: float | None = Field(
        default=None, ge=1e-12, lt=1, description="Compute the thesis's bounds, which fail with this chance."
    )

    @property
    def _of_numbers(self) -> list[str]:
        return [name for name in self.processes if name in PROCESSES and PROCESSES[name].numbers]

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        numbers = self._of_numbers
        if numbers and (self.target == "class" or (not self.target and len(numbers) < len(self.processes))):
            raise ValueError(
                f"{numbers[0]} has numbers, not classes. Give it a config of its own, or set `target: number`"
            )
        return self

    @property
    def predicts(self) -> Target:
        return Numbers(squared=True) if self.target == "number" or self._of_numbers else super().predicts

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        processes = (_process(name, options) for name, options in self.processes.items())
        shared = (self.steps, self.seeds, seed, self.tail, isinstance(self.predicts, Numbers), self.delta)
        return Dataset(
            f"Simulated processes, {self.seeds:,} × {self.steps:,} steps each",
            {p.name: partial(Simulation, p, *shared) for p in processes},
            [f"Excess risk is the mean over the last {100 * self.tail:g}% of the steps and over the seeds."],
        )
