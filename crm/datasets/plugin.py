"""The user's own data source: a function that returns a data frame, named by its import path."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from crm.core.options import typed
from crm.core.plugins import Imported
from crm.datasets.source import Dataset
from crm.datasets.table import TableSource
from crm.errors import CrmError


class PluginSource(TableSource):
    """The frame is read as a table is, with the same keys. The function's own go under `options`."""

    source: str = Field(description="The import path of a function that returns a data frame.")
    options: dict[str, Any] = Field(default={}, description="That function's arguments.")
    path: Path = Field(default=Path(), exclude=True)

    _typed = field_validator("options", mode="before")(typed)

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if "path" in self.model_fields_set:
            raise ValueError(f"{self.function.path} takes its own keys, such as `path`, under `options`")
        self.function  # noqa: B018
        return self

    @property
    def function(self) -> Imported:
        return Imported(path=self.source, options=self.options)

    @property
    def title(self) -> str:
        return self.source.replace(":", ".").rpartition(".")[2]

    @property
    def is_random(self) -> bool:
        return self.function.takes_seed

    def relative_to(self, folder: Path) -> Self:
        return self

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        import pandas as pd

        from crm.tables.formats.frames import FRAME
        from crm.tables.table import read_table

        frame = self.function.made(seed)
        if not isinstance(frame, pd.DataFrame):
            raise CrmError(f"{self.source} must return a pandas DataFrame, not {type(frame).__name__}.")
        try:
            found = self.dataset_of(read_table(frame, self, self.title), self.source)
        except CrmError as error:
            raise CrmError(str(error).replace(FRAME, self.source)) from None
        keys = {key: value for key, value in found.details["keys"].items() if key in TableSource.model_fields}
        return replace(found, details={**found.details, "keys": keys | {"path": self.source}})
