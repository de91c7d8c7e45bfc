"""What a config asks for, set against what its folder already holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from crm.datasets.source import Dataset
from crm.errors import CrmError
from crm.experiment.files import FileStore, encode, key_of
from crm.experiment.jobs import Config, Job, Order, Totals, totals_in
from crm.experiment.results import FORMAT, StreamRecord
from crm.experiment.timing import Timings
from crm.methods.base import Variant

MAX_RESULTS = 500_000
SLOW_HOURS = 0.5
HELD_BYTES = 128 << 20  # of data that stay loaded until their jobs run; the rest is loaded again


@dataclass
class PlannedSubject:
    key: str  # in the data set
    digest: str
    streams: list[StreamRecord]
    description: bytes  # their file
    loaded: Any  # or None
    load: Callable[[], Any]
    config: Config  # with the seeds that share this data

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
    repeated: bool  # whether the run has several seeds
    seconds: float = 0.0  # a guess at the time of the wanted results, if that can be long

    def seeds(self, variant: Variant) -> Sequence[int]:
        """Those that the variant's result stands for."""
        return self.subject.config.seeds if variant.seed is None else [variant.seed]

    def title(self) -> str:
        first = self.variants[0]
        return " ".join(filter(None, [self.subject.key, self.feedback, first.method, first.distance]))

    def titles(self, position: int) -> list[str]:
        """Names one of its variants on each of the subject's streams."""
        variant = self.variants[position]
        setting = None if variant.threshold is None else f"threshold {variant.threshold:g}"
        seed = f"seed {', '.join(map(str, self.seeds(variant)))}" if self.repeated else None
        parts = [self.feedback, variant.method, variant.distance, variant.learner, setting, seed]
        return [" ".join(filter(None, [stream.name, *parts])) for stream in self.subject.streams]

    @property
    def weight(self) -> int:
        return max(1, sum(stream.rows for stream in self.subject.streams)) * len(self.wanted)


@dataclass
class Plan:
    """Making a plan writes nothing."""

    config: Config
    datasets: Sequence[Dataset]  # for each of the kind's groups of seeds
    folder: Path
    force: bool = False
    subjects: list[PlannedSubject] = field(default_factory=list)
    jobs: list[PlannedJob] = field(default_factory=list)
    saved: dict[str, list[Totals]] = field(default_factory=dict)  # of each saved file's streams, by key

    def __post_init__(self) -> None:
        self.result_files = FileStore(self.folder, "steps")
        self.stream_files = FileStore(self.folder, "streams")
        self.timings = Timings(self.folder)
        self._planned: dict[str, int] = {}  # each file's number of results
        self._hours: dict[str, float] = defaultdict(float)
        self._room = HELD_BYTES
        shapes = [
            self._add_dataset(dataset, replace(self.config, seed=seeds[0], seeds=seeds))
            for seeds, dataset in zip(self.config.kind.seed_groups(self.config), self.datasets, strict=True)
        ]
        if any(shape != shapes[0] for shape in shapes):
            raise CrmError(
                "The seeds give different streams, or different numbers of rows or steps, which cannot be "
                "averaged. Run each seed under a `name` of its own."
            )

    def _add_dataset(self, dataset: Dataset, config: Config) -> dict[str, tuple[int, int]]:
        """Returns each stream's rows and steps."""
        shapes = {}
        sizes = Counter(dataset.origins.values())
        for key, load in dataset.streams.items():
            subject = load()
            records, columns = config.kind.describe(subject)
            if origin := dataset.origins.get(key):
                records = [one.within(origin, alone=sizes[origin] == len(records) == 1) for one in records]
            for record in records:
                if record.name in shapes:
                    raise CrmError(f"Two streams are called {record.name!r}. Give a data set another `name`.")
                shapes[record.name] = record.rows, record.steps
            self._room -= getattr(subject, "nbytes", 0)
            held = subject if self._room >= 0 or not self.subjects else None
            description = encode(columns, {})
            self.subjects.append(
                PlannedSubject(key, subject.digest, records, description, held, load, config)
            )
            for number, job in enumerate(config.kind.jobs(config, subject)):
                self._add(job, number)
            subjects = len(dataset.streams) * len(self.datasets)
            if len(self.subjects) == 1 and self.results * subjects > MAX_RESULTS:
                raise CrmError(
                    f"{len(records) * subjects:,} streams with {len(self._planned):,} "
                    f"results each are over the limit of {MAX_RESULTS:,}. "
                    "Use fewer `methods`, `thresholds`, seeds or groups."
                )
        return shapes

    def _add(self, job: Job, number: int) -> None:
        subject = self.subjects[-1]
        repeated = len(self.config.seeds) > 1
        planned = PlannedJob(subject, number, job.feedback or "", job.variants(), job.keys(), [], repeated)
        for position, key in enumerate(planned.keys):
            if (
                key not in self.saved
                and not (self.force or job.training)
                and (content := self.result_files.get(key))
            ):
                self.saved[key] = totals_in(content)
            if key not in self.saved and key not in self._planned:  # grids that overlap name a result twice
                planned.wanted.append(position)
            self._planned[key] = len(planned.subject.streams)
        self.jobs.append(planned)
        if planned.wanted and (cost := job.cost()):
            planned.seconds = cost.seconds * len(planned.wanted) / len(planned.keys)
            self._hours[cost.advice] += planned.seconds / 3600

    @property
    def open_jobs(self) -> list[PlannedJob]:
        return [job for job in self.jobs if job.wanted]

    @property
    def results(self) -> int:
        return sum(self._planned.values())

    @property
    def saved_results(self) -> int:
        return sum(map(len, self.saved.values()))

    def lines(self) -> Iterator[str]:
        for job in self.open_jobs:
            streams = len(job.subject.streams)
            yield f"{job.title()}: {streams * len(job.wanted):,} of {streams * len(job.keys):,} results"
        missing = self.results - self.saved_results
        yield f"{missing:,} results to compute, {self.saved_results:,} saved in {self.folder}."

    def warnings(self) -> Iterator[str]:
        for advice, hours in self._hours.items():
            if hours >= SLOW_HOURS:
                yield f"Warning: this may take about {hours:,.1f} hours of processor time. {advice}"

    def orders(self) -> Iterator[tuple[PlannedJob, Order]]:
        """The open jobs with their data. A subject's longest come first, so that no core waits at the end."""
        for _, own in groupby(self.open_jobs, lambda planned: id(planned.subject)):
            longest_first = sorted(own, key=lambda planned: -planned.seconds)
            jobs = self._jobs_on(longest_first[0].subject)
            for planned in longest_first:
                yield planned, Order(jobs[planned.number], planned.wanted)

    def _jobs_on(self, planned: PlannedSubject) -> list[Job]:
        subject = planned.loaded or planned.load()
        planned.loaded = None
        if subject.digest != planned.digest:
            raise CrmError(f"The data of {planned.key} changed during the run. Run the same command again.")
        return list(self.config.kind.jobs(planned.config, subject))
