"""From flight tables to a Parquet file per year and origin.

The first pass appends each block's flights to a scratch file per year and origin. The second sorts those
two at a time, so memory holds a few airports' years at most, however large the input is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from crm.datasets import store
from crm.datasets.flights import records
from crm.datasets.flights.columns import read_flights
from crm.datasets.flights.formats import Format, NotFlights
from crm.datasets.flights.manifest import YearManifest
from crm.datasets.inputs import printable
from crm.datasets.store import Provenance
from crm.errors import CrmError, Damaged
from crm.io.messages import Progress, quiet
from crm.io.unpack import PACKED, Member, members_of

SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "date": pa.date32(),
        "scheduled_departure": pa.timestamp("us"),
        "departure": pa.timestamp("us"),
        "arrival": pa.timestamp("us"),
        "scheduled_arrival_minute": pa.int32(),
        "scheduled_minutes": pa.int32(),
        "departure_delay": pa.int32(),
        "arrival_delay": pa.int32(),
        "miles": pa.int32(),
    }
)


def may_hold_flights(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv", *PACKED))


@dataclass
class Conversion:
    """Call `read`, then `write`. Both work inside `area`, a staging folder."""

    area: Path
    form: Format
    source: Provenance
    only_year: int | None
    progress: Progress = quiet
    rows: int = 0
    tables: int = 0  # of flights
    years: set[int] = field(default_factory=set)  # that have flights, wanted or not
    unrelated: dict[str, NotFlights] = field(default_factory=dict)  # other tables, by name
    dropped: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def read(self, files: dict[str, Path]) -> None:
        """Sort the rows of these files, given by name, into scratch files."""
        for member in members_of(files, partial(self.progress, f"Reading {self.source.name}")):
            named = re.search(r"/((?:19|20)\d\d)\.csv\.bz2$", member.name.removeprefix(member.file))
            if named and self.only_year not in (None, int(named[1])):
                self.years.add(int(named[1]))  # Dataverse's zip has 22 years, which are slow to unpack
            elif member.name == member.file or may_hold_flights(member.name):
                self._read_table(member)
        self._require_flights(len(files))

    def _read_table(self, member: Member) -> None:
        try:
            with closing(read_flights(member, self.form)) as blocks:
                for columns in blocks:
                    self._add(records.sift(columns, self.form, self.rows, self.tables))
                    self.rows += len(columns.origin)
        except NotFlights as error:
            self.unrelated[printable(member.name)] = error
        else:
            self.tables += 1

    def _add(self, sifted: records.Sifted) -> None:
        for (year, reason), count in sifted.dropped.items():
            self._drop(year, reason, count)
        for (year, airport), flights in sifted.flights.items():
            self.years.add(year)
            if self.only_year in (None, year):
                (self.area / str(year)).mkdir(exist_ok=True)
                with (self.area / str(year) / f"{airport}.scratch").open("ab") as scratch:
                    scratch.write(flights.tobytes())
            else:
                self._drop(year, "from other years", len(flights))

    def _drop(self, year: int, reason: str, count: int) -> None:
        if self.only_year is not None and year not in (self.only_year, records.NO_YEAR):
            reason = "from other years"
        self.dropped[self.only_year or year][reason] += count

    def _require_flights(self, files: int) -> None:
        name = self.source.name
        if not self.tables and not self.years:
            if files == 1 and self.unrelated:
                raise next(iter(self.unrelated.values()))
            raise Damaged(f"{name} holds no table of flights as .csv, .bz2, .gz or .zip.")
        if not self.years:
            reasons = sum(self.dropped.values(), Counter[str]())
            raise Damaged(f"{name} has no flight to keep: {itemise(reasons) or 'there are no rows'}.")
        if self.only_year is not None and self.only_year not in self.years:
            found = ", ".join(map(str, sorted(self.years)))
            raise CrmError(f"{name} has no flights of {self.only_year}, only of {found}. Check --year.")

    def write(self) -> list[YearManifest]:
        """Write and seal a folder per year. `dropped` is left with the rows that belong to none of them."""
        return [self._write_year(year) for year in sorted(self.years) if self.only_year in (None, year)]

    def _write_year(self, year: int) -> YearManifest:
        folder = self.area / str(year)
        dropped, gaps = self.dropped.pop(year, Counter[str]()), Counter[str]()
        airports: dict[str, int] = {}
        months: set[int] = set()
        scratches = sorted(folder.glob("*.scratch"))
        with (
            ThreadPoolExecutor(2) as pool,
            closing(cast(Any, pool.map(_write_airport, scratches))) as written,
        ):
            for scratch, (flights, repeats) in zip(scratches, written, strict=True):
                airports[scratch.stem] = len(flights)
                dropped["repeated from another file"] += repeats
                gaps += records.gaps_in(flights, self.form)
                months.update(np.unique(flights["date"]).astype("M8[M]").astype(np.int64) % 12 + 1)
        manifest = YearManifest(
            year=year,
            months=sorted(map(int, months)),
            airports=airports,
            dropped=dict((+dropped).most_common()),
            gaps=dict(gaps.most_common()),
            source=self.source,
            source_years=sorted(self.years),
        )
        store.seal(folder, manifest)
        return manifest


def _write_airport(scratch: Path) -> tuple[NDArray[Any], int]:
    """Turn a scratch file into Parquet. Returns its flights, and how many repeats it had besides."""
    found = np.fromfile(scratch, records.RECORD)
    flights = records.without_repeats(found)
    columns = records.columns_of(flights)
    arrays = [pa.array(columns[column.name], from_pandas=True).cast(column.type) for column in SCHEMA]
    table = pa.Table.from_arrays(arrays, schema=SCHEMA)
    pq.write_table(table, scratch.with_suffix(".parquet"), use_dictionary=False, compression="zstd")
    scratch.unlink()
    return flights, len(found) - len(flights)


def itemise(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
