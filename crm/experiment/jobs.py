"""What the runner needs from a kind of experiment, so that every kind resumes and runs in parallel alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

from crm.core.options import Options
from crm.core.stream import Feedback
from crm.datasets.source import Source
from crm.errors import CrmError
from crm.experiment.results import StreamRecord
from crm.experiment.units import encode, key_of
from crm.learners.base import Learner
from crm.methods.base import Cost, Variant


class Subject(Protocol):
    """What a source loads and a job works on, such as a `Stream`. It can be pickled."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str:
        """A hash of its content."""


@dataclass(frozen=True)
class Measured:
    """One variant's result. One that classifies no rows has `measures` alone."""

    columns: Mapping[str, Any]  # of its Parquet file
    notes: Mapping[str, Any] = field(default_factory=dict)  # for that file's metadata
    measures: Mapping[str, float | None] = field(default_factory=dict)  # further columns of the summary
    rows: int = 0
    errors: int = 0
    models: int | None = None

    def encoded(self) -> bytes:
        result = {
            "rows": self.rows,
            "errors": self.errors,
            "models": self.models,
            "measures": dict(self.measures),
        }
        return encode(self.columns, {**self.notes, "result": result})


class Job(ABC):
    """Variants on one subject that are cheaper to compute together. It is sent to a worker whole."""

    version: ClassVar[int]  # raise it with any change to what is computed, so that saved units are not reused
    subject: Subject
    feedback: Feedback | None

    @abstractmethod
    def variants(self) -> list[Variant]: ...

    @abstractmethod
    def compute(self, wanted: Sequence[int], saved: Mapping[int, bytes]) -> Mapping[int, Measured]:
        """The results at these positions among the variants, given the saved units that they `need`."""

    def needs(self, position: int) -> Iterable[int]:
        """The earlier variants whose results this one is made from."""
        return ()

    def influences(self, variant: Variant) -> Any:
        """What a result depends on besides the subject, the feedback and the variant: the seed, say."""
        return None

    def cost(self) -> Cost | None:
        return None

    def keys(self) -> list[str]:
        shared = (type(self).version, self.subject.digest, self.subject.name, self.feedback)
        return [key_of(*shared, asdict(variant), self.influences(variant)) for variant in self.variants()]


class Work(NamedTuple):
    """The part of a job that is not saved yet."""

    job: Job
    wanted: Sequence[int]
    saved: Mapping[int, bytes]

    def run(self) -> dict[int, bytes | str]:
        """Each wanted unit, or why it failed. After a failure they are tried singly, to keep the others."""
        try:
            return {at: result.encoded() for at, result in self.job.compute(self.wanted, self.saved).items()}
        except Exception as error:
            if len(self.wanted) == 1:
                return {self.wanted[0]: reason(error)}
        done: dict[int, bytes | str] = {}
        for position in self.wanted:
            saved = {at: unit for at, unit in {**self.saved, **done}.items() if isinstance(unit, bytes)}
            if set(self.job.needs(position)) <= saved.keys():
                done |= Work(self.job, [position], saved).run()
            else:
                done[position] = "It is made from a result that failed."
        return done


def reason(error: BaseException) -> str:
    return str(error) if isinstance(error, CrmError) else f"{type(error).__name__}: {error}".rstrip(": ")


@dataclass(frozen=True)
class Config:
    name: str
    seed: int
    kind: "Kind"
    data: Source
    feedback: Sequence[Feedback]  # empty, like `learners`, for a kind that takes none
    learners: Sequence[Learner]
    methods: Sequence[Any]  # of the kind's `methods`


class Kind(ABC):
    """A kind of experiment. A config's `source` decides which it is."""

    name: ClassVar[str]
    sources: ClassVar[Mapping[str, type[Source]]]
    methods: ClassVar[Mapping[str, type[Options]]]  # each has a `name`
    takes_learners: ClassVar[bool] = False  # and feedback; its methods are then `Method`s

    @abstractmethod
    def describe(self, subject: Any) -> tuple[StreamRecord, Mapping[str, Any]]:
        """What is saved of a subject itself: its record, with no file yet, and that file's columns."""

    @abstractmethod
    def jobs(self, config: Config, subject: Any) -> Iterator[Job]:
        """The subject's jobs, always in the same order. Making them costs next to nothing."""
