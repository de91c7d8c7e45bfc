"""The keys of a table: in a config, as flags, and as arguments."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from crm.core.durations import duration, rows_or_duration
from crm.core.options import ListOf, Options, SomeOf, as_list, one_of
from crm.streams.labels import spelled
from crm.streams.stream import Label
from crm.tables.warm_up import check_warm_up

TRUE = ("true", "yes", "on", "y", "t", "1")  # as pydantic reads a boolean


def _delay(value: Any) -> str:
    duration(str(value))
    return str(value)


def _levels(levels: list[float]) -> list[float]:
    return sorted(set(levels))


def _none_if_blank(value: Any) -> Any:
    return [] if value == "" else value


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not a text encoding such as utf-8, cp1252 or utf-16") from None
    return name


def _time_format(text: str) -> str:
    names = ("day-first", "month-first", "steps", "iso-weeks", "sunday-weeks", "s", "ms", "us", "ns", "excel")
    codes = re.findall("%(.?)", text)
    pattern = codes and len(set(codes)) == len(codes) and set(codes) <= set("aAbBdfHIjmMpSyYzZGVuUWw")
    if pattern and set(codes) & set("GVUW"):  # a year and a week, with any day as `strptime` takes it
        week = "".join(sorted(set(codes) & set("GYVUW")))
        has_day = bool(set(codes) & set("aAuw"))
        pattern = (
            week in ("GV", "UY", "WY") if has_day else len(codes) == 2 and week in ("GV", "VY", "UY", "WY")
        )
    if text not in names and not pattern:
        raise ValueError(f"expected a pattern such as '%d/%m/%Y %H:%M', or one of {', '.join(names)}")
    return text


def _timezone(name: str) -> str:
    from zoneinfo import available_timezones

    names = {known.lower(): known for known in sorted(available_timezones())}
    if name.lower() not in names:
        near = [known for known in names.values() if known.lower().endswith(f"/{name.lower()}")]
        near = near or get_close_matches(name, names.values(), n=1, cutoff=0.8)
        hint = f". Did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin or UTC{hint}")
    return names[name.lower()]


def _columns(value: Any) -> Any:
    names = as_list(value)
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ValueError("expected a column, or a list of different columns")
    return names[0] if len(names) == 1 else names


Columns = Annotated[str | list[str], BeforeValidator(_columns)]


class TableKeys(Options):
    """Which column has which role, and what settles an ambiguous file."""

    classes: SomeOf[Label] | None = Field(
        default=None, description="The classes that can occur. By default, those in the table."
    )
    label: str = Field(description="The column to predict.")
    target: Annotated[Literal["class", "number"], one_of("target", ("class", "number"))] = Field(
        default="class", description="Whether the label is a class or a number."
    )
    loss: Annotated[Literal["absolute", "squared"], one_of("loss", ("absolute", "squared"))] = Field(
        default="absolute", description="How the error of a number is measured."
    )
    positive: Label | None = Field(
        default=None, description="The class that you want to find. By default, the rarer of two."
    )
    miss_cost: float | None = Field(
        default=None, gt=0, le=1e15, description="The cost of missing a `positive` row."
    )
    false_alarm_cost: float | None = Field(
        default=None, gt=0, le=1e15, description="The cost of flagging any other row."
    )
    reviews: int | None = Field(
        default=None, gt=0, description="How many rows your team can review in a day."
    )
    explain: bool = Field(default=False, description="Whether predictions come with their main reasons.")
    id: str | None = Field(default=None, description="The column that names a row. It is never a feature.")
    features: Annotated[ListOf[str], BeforeValidator(_none_if_blank)] | None = Field(
        default=None,
        description="The columns to predict from, or `[]` for none. By default, all that look useful.",
    )
    entities: Annotated[ListOf[str], BeforeValidator(_none_if_blank)] | None = Field(
        default=None,
        description="Columns that name a customer, a device or the like, each with a history of its own, "
        "or `[]` for none; by default those that look so.",
    )
    time: Columns | None = Field(
        default=None,
        description="The column that says when each row happened, or several that do so together. Without it,"
        " the rows are taken in the file's order.",
    )
    step: Annotated[int | str, BeforeValidator(rows_or_duration)] | None = Field(
        default=None, description="What is predicted at once: a duration such as 10min, or a number of rows."
    )
    known_at: Columns | None = Field(
        default=None, description="The column or columns that say when each label became known."
    )
    delay: Annotated[str, BeforeValidator(_delay, json_schema_input_type=int | str)] | None = Field(
        default=None, description="How long after its row a label is known: 2h, 3mo, or a number of steps."
    )
    negative_after: Annotated[str, BeforeValidator(_delay, json_schema_input_type=int | str)] | None = Field(
        default=None,
        description="The time after which a row without a label counts as negative, such as 30d.",
    )
    group: Columns | None = Field(
        default=None, description="The column or columns that tell several series apart."
    )
    wide: bool = Field(
        default=False,
        description="Whether the times are column names. `label` then names the values.",
    )
    warm_up: Annotated[float | str, BeforeValidator(check_warm_up)] | None = Field(
        default=None,
        description="The first rows, which are learned from and not judged: a share, a duration, a date "
        "or auto.",
    )
    horizon: Annotated[str, BeforeValidator(_delay, json_schema_input_type=int | str)] | None = Field(
        default=None,
        description="How far ahead of the last label to forecast and back-test: a number of steps, or 28d.",
    )
    quantiles: Annotated[ListOf[Annotated[float, Field(gt=0, lt=1)]], AfterValidator(_levels)] = Field(
        default=[], description="The quantiles to forecast in addition to the interval, such as 0.1 and 0.9."
    )
    past: ListOf[str] = Field(
        default=[], description="Columns that are known only when their row's label is."
    )
    gaps: Annotated[Literal["unknown", "zero"], one_of("gaps", ("unknown", "zero"))] = Field(
        default="unknown", description="What the label of a period without a row is: zero or unknown."
    )
    scale: Annotated[Literal["running", "robust", "none"], one_of("scale", ("running", "robust", "none"))] = (
        Field(
            default="running",
            description="Standardise numbers by the rows so far (running, robust), or not (none).",
        )
    )
    categories: ListOf[str] = Field(
        default=[], description="Columns that are categories exactly as written, whatever they look like."
    )
    missing: ListOf[str] = Field(
        default=[], description="More markers that stand for no value, such as -999."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where it is in doubt."
    )
    time_format: Annotated[str, AfterValidator(_time_format)] | None = Field(
        default=None,
        description="day-first, month-first, a strptime pattern, iso-weeks or sunday-weeks; "
        "for numbers steps, s, ms, us, ns or excel.",
    )
    timezone: Annotated[str, AfterValidator(_timezone)] | None = Field(
        default=None, description="The time zone of the times that state none, such as Europe/Berlin."
    )
    header: bool | None = Field(
        default=None,
        description="Whether the first row names the columns. By default, a first row that looks like data is"
        " refused.",
    )
    encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        default="utf-8", description="The text's encoding."
    )
    sheet: str | None = Field(
        default=None, description="A workbook's sheet; by default the first with the columns."
    )
    max_classes: int = Field(
        default=1000, gt=0, description="A table with more classes than this is refused."
    )
    max_features: int = Field(
        default=10_000,
        gt=0,
        description="A table that gives more features than this, once encoded, is refused.",
    )

    @field_validator("positive", "classes", mode="before")
    @classmethod
    def _booleans_as_in_a_file(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [spelled(label) if isinstance(label, bool) else label for label in given]
        return spelled(given) if isinstance(given, bool) else given

    @model_validator(mode="before")
    @classmethod
    def _wide_tables_have_times(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("time") is None:
            return given | {"time": "time"} if str(given.get("wide")).lower() in TRUE else given
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.known_at is not None and self.delay is not None:
            raise ValueError("give `known_at` or `delay`, not both")
        if self.time is None and (self.negative_after or self.reviews):
            raise ValueError("`negative_after` and `reviews` need `time`")
        if self.target == "number" and (self.negative_after or self.reviews or self.explain):
            raise ValueError("`negative_after`, `reviews` and `explain` do not apply with `target: number`")
        if self.explain and self.horizon:
            raise ValueError("`explain` does not go with a `horizon`")
        if self.time is None and (self.knows_delays or isinstance(self.step, str)):
            raise ValueError("`known_at`, `delay` and a `step` that is a duration need `time`")
        if self.time is None and (self.horizon or self.past or self.gaps == "zero"):
            raise ValueError("`horizon`, `past` and `gaps` need `time`")
        if self.horizon and isinstance(self.step, int):
            raise ValueError("a `horizon` goes by the times, so leave out a `step` that is a number of rows")
        if self.gaps == "zero" and (self.id or self.known_at):
            raise ValueError(
                "a period without a row has no `id` or `known_at`, so `gaps: zero` takes neither"
            )
        if self.target == "class" and (self.quantiles or self.gaps == "zero"):
            raise ValueError("`quantiles` and `gaps` apply only with `target: number`")
        if self.wide and (self.id or self.known_at or isinstance(self.time, list) or self.header is False):
            raise ValueError("a table that is `wide` has a header and one `time`, and no `id` or `known_at`")
        for role in ("label", "known_at"):
            if {*as_list(getattr(self, role))} & {*(self.features or ())} - {*as_list(self.time)}:
                raise ValueError(f"`features` lists the `{role}` column, which is not known in time")
        if self.id is not None and self.id in (self.label, *(self.features or ())):
            raise ValueError("the `id` column can be neither the `label` nor among the `features`")
        if self.target == "number" and (self.classes is not None or self.positive is not None):
            raise ValueError("`classes` and `positive` do not apply with `target: number`")
        if (self.miss_cost is None) != (self.false_alarm_cost is None):
            raise ValueError("give both `miss_cost` and `false_alarm_cost`, or neither")
        if self.target == "number" and self.miss_cost is not None:
            raise ValueError("`miss_cost` and `false_alarm_cost` do not apply with `target: number`")
        if self.target == "class" and self.loss != "absolute":
            raise ValueError("`loss` applies only with `target: number`")
        return self

    @property
    def knows_delays(self) -> bool:
        return self.known_at is not None or self.delay is not None or self.negative_after is not None
