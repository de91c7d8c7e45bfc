"""The keys of `source: table`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crm.core.options import ListOf, SomeOf, one_of
from crm.datasets.source import StreamSource

SECONDS = {"s": 1, "min": 60, "h": 3600, "D": 86400}


def duration(text: str) -> np.timedelta64:
    """A duration such as `10min`, `2h` or `1 day`."""
    if usual := re.fullmatch(r"(\d{1,5}) ?(s|min|h|D)", text):  # spares importing pandas
        return np.timedelta64(int(usual[1]) * SECONDS[usual[2]] * 10**6, "us")

    import pandas as pd

    try:
        if re.search("[a-zA-Z:]", text) and (span := pd.Timedelta(text)) >= pd.Timedelta(0):
            return np.timedelta64(span.to_pytimedelta(), "us")
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text!r} is not a duration such as 30s, 10min, 2h or 7D")


def _delay(value: Any) -> str:
    duration(str(value))
    return str(value)


def _step(value: Any) -> int | str:
    step = int(value) if str(value).isdecimal() else str(value)
    if not (duration(step) if isinstance(step, str) else step):
        raise ValueError("a step is a duration or a number of rows, above 0")
    return step


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not a text encoding such as utf-8, cp1252 or utf-16") from None
    return name


def _time_format(text: str) -> str:
    names = ("day-first", "month-first", "s", "ms", "us", "ns", "excel")
    codes = re.findall("%(.?)", text)
    pattern = codes and len(set(codes)) == len(codes) and set(codes) <= set("aAbBdfHIjmMpSyYzZ")
    if text not in names and not pattern:
        raise ValueError(f"expected a pattern such as '%d/%m/%Y %H:%M', or one of {', '.join(names)}")
    return text


class TableKeys(StreamSource):
    """Which file to read, which column has which role, and what settles an ambiguous file."""

    path: Path = Field(description="The file: CSV, TSV, Parquet, Excel or ARFF, compressed or not.")
    label: str = Field(description="The column to predict.")
    features: SomeOf[str] | None = Field(
        default=None, description="The columns to use; by default all useful ones."
    )
    time: str | None = Field(
        default=None, description="The column of date-times; by default, file order counts."
    )
    step: Annotated[int | str, BeforeValidator(_step)] | None = Field(
        default=None, description="What is predicted at once: a duration such as 10min, or a number of rows."
    )
    known_at: str | None = Field(
        default=None, description="The column that says when each label became known."
    )
    delay: Annotated[str, BeforeValidator(_delay)] | None = Field(
        default=None, description="How long after its row's time a label is known, such as 2h."
    )
    group: str | None = Field(default=None, description="The column whose values are separate streams.")
    scale: Annotated[Literal["running", "none"], one_of("scale", ("running", "none"))] = Field(
        default="running", description="Standardise numbers by the rows so far (running), or not (none)."
    )
    categories: ListOf[str] = Field(
        default=[], description="Columns that are categories, whatever they look like."
    )
    missing: ListOf[str] = Field(
        default=[], description="More markers that stand for no value, such as -999."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, where it is in doubt."
    )
    time_format: Annotated[str, AfterValidator(_time_format)] | None = Field(
        default=None,
        description="day-first, month-first, a strptime pattern, or s, ms, us, ns or excel for numbers.",
    )
    encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        default="utf-8", description="The text's encoding."
    )
    sheet: str | None = Field(
        default=None, description="A workbook's sheet; by default the first with the columns."
    )
    max_classes: int = Field(default=1000, gt=0, description="The most different labels to accept.")
    max_features: int = Field(
        default=10_000, gt=0, description="The most features to accept, after encoding."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.known_at is not None and self.delay is not None:
            raise ValueError("give `known_at` or `delay`, not both")
        if self.time is None and (self.knows_delays or isinstance(self.step, str)):
            raise ValueError("`known_at`, `delay` and a `step` that is a duration need `time`")
        for role in ("label", "known_at"):
            if getattr(self, role) in (self.features or ()):
                raise ValueError(f"`features` lists the `{role}` column, which is not known in time")
        return self

    @property
    def knows_delays(self) -> bool:
        return self.known_at is not None or self.delay is not None

    def relative_to(self, folder: Path) -> Self:
        return self.model_copy(update={"path": (folder / self.path.expanduser()).resolve()})
