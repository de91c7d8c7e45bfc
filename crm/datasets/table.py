"""The source `table`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from crm.datasets.source import Dataset, StreamSource
from crm.engine.targets import Numbers, Target
from crm.features.columns import named
from crm.streams.groups import Groups
from crm.streams.labels import with_classes
from crm.streams.stream import Stream
from crm.tables.keys import TableKeys

if TYPE_CHECKING:
    from crm.tables.rows import LoadedTable


class TableSource(TableKeys, StreamSource):
    """A file with one row per observation."""

    @property
    def predicts(self) -> Target:
        return Numbers(self.loss == "squared") if self.target == "number" else super().predicts

    def open(self, data_dir: Path) -> Dataset:
        from crm.tables.rows import read_rows

        return as_dataset(read_rows(self), self)


def as_dataset(table: "LoadedTable", source: TableKeys) -> Dataset:
    from crm.tables.formats.files import stem_of
    from crm.tables.streams import as_groups, whole_stream

    @cache
    def load() -> Stream | Groups:
        whole = with_classes(whole_stream(table, source)[0], source.classes)
        return whole if source.group is None else as_groups(whole, source)

    details = {
        "keys": source.model_dump(mode="json", exclude_defaults=True),
        "columns": named(table.kinds, "number") + named(table.kinds, "category"),  # those of `Stream.x`
    }
    return Dataset(source.path.name, {stem_of(source.path): load}, table.notes, details)
