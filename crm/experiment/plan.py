"""What a config asks for, set against what its folder already holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crm.datasets.source import Dataset
from crm.errors import CrmError
from crm.experiment.jobs import Config, Job, Order, Totals, totals_in
from crm.experiment.results import FORMAT, StreamRecord
from crm.experiment.units import Shelf, encode, key_of
from crm.methods.base import Variant

MAX_RESULTS = 500_000
SLOW_HOURS = 0.5
HELD_BYTES = (
    128 << 20
)  # of data that stay loaded from planning until their jobs run; the rest is loaded again


@dataclass
class PlannedSubject:
    key: str  # in the data set
    digest: str
    streams: list[StreamRecord]
    description: bytes  # their file
    loaded: Any  # or None

    @property
    def description_key(self) -> str:
        return key_of(self.digest, FORMAT)


@dataclass
class PlannedJob:
    """A job, without its data."""

    subject: PlannedSubject
    number: int  # among the subject's jobs
    feedback: str
    variants: list[Variant]
    keys: list[str]
    wanted: list[int]

    def title(self, position: int | None = None) -> str:
        """Names one of its variants, or all."""
        variant = self.variants[position or 0]
        parts = [self.subject.key, self.feedback, variant.method, variant.distance]
        if position is not None:
            setting = None if variant.threshold is None else f"threshold {variant.threshold:g}"
            parts += [variant.learner, setting]
        return " ".join(filter(None, parts))

    @property
    def weight(self) -> int:
        return max(1, sum(stream.rows for stream in self.subject.streams)) * len(self.wanted)


@dataclass
class Plan:
    """Making a plan writes nothing."""

    config: Config
    dataset: Dataset
    folder: Path
    force: bool = False
    subjects: list[PlannedSubject] = field(default_factory=list)
    jobs: list[PlannedJob] = field(default_factory=list)
    saved: dict[str, list[Totals]] = field(default_factory=dict)  # of each whole unit's streams, by key

    def __post_init__(self) -> None:
        self.units, self.descriptions = Shelf(self.folder, "steps"), Shelf(self.folder, "streams")
        self._planned: dict[str, int] = {}  # each unit's number of results
        self._hours: dict[str, float] = defaultdict(float)
        room = HELD_BYTES
        for key, load in self.dataset.streams.items():
            subject = load()
            records, columns = self.config.kind.describe(subject)
            room -= getattr(subject, "nbytes", 0)
            held = subject if room >= 0 or not self.subjects else None
            self.subjects.append(PlannedSubject(key, subject.digest, records, encode(columns, {}), held))
            for number, job in enumerate(self.config.kind.jobs(self.config, subject)):
                self._add(job, number)
            if len(self.subjects) == 1 and self.results * len(self.dataset.streams) > MAX_RESULTS:
                raise CrmError(
                    f"{len(records) * len(self.dataset.streams):,} streams with {len(self._planned):,} "
                    f"results each are over the limit of {MAX_RESULTS:,}. "
                    "Use fewer `methods`, `thresholds` or groups."
                )

    def _add(self, job: Job, number: int) -> None:
        planned = PlannedJob(self.subjects[-1], number, job.feedback or "", job.variants(), job.keys(), [])
        for position, key in enumerate(planned.keys):
            if key not in self.saved and not (self.force or job.keep) and (content := self.units.get(key)):
                self.saved[key] = totals_in(content)
            if key not in self.saved and key not in self._planned:  # grids that overlap name a result twice
                planned.wanted.append(position)
            self._planned[key] = len(planned.subject.streams)
        self.jobs.append(planned)
        if planned.wanted and (cost := job.cost()):
            self._hours[cost.advice] += cost.seconds / 3600 * len(planned.wanted) / len(planned.keys)

    @property
    def open_jobs(self) -> list[PlannedJob]:
        return [job for job in self.jobs if job.wanted]

    @property
    def results(self) -> int:
        return sum(self._planned.values())

    @property
    def saved_results(self) -> int:
        return sum(map(len, self.saved.values()))

    def warnings(self) -> Iterator[str]:
        for advice, hours in self._hours.items():
            if hours >= SLOW_HOURS:
                yield f"Warning: this may take about {hours:,.1f} hours of processor time. {advice}"

    def orders(self) -> Iterator[tuple[PlannedJob, Order]]:
        """The open jobs with their data."""
        current, jobs = None, []
        for planned in self.open_jobs:
            if planned.subject is not current:
                current = planned.subject
                subject, current.loaded = current.loaded or self.dataset.streams[current.key](), None
                if subject.digest != current.digest:
                    raise CrmError(
                        f"The data of {current.key} changed during the run. Run the same command again."
                    )
                jobs = list(self.config.kind.jobs(self.config, subject))
            yield planned, Order(jobs[planned.number], planned.wanted)
