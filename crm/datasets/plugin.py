"""The user's own data source: a function that returns a data frame, named by its import path."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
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

        frame = self.function.made(seed)
        if not isinstance(frame, pd.DataFrame):
            raise CrmError(f"{self.source} must return a pandas DataFrame, not {type(frame).__name__}.")
        keys = self.model_dump(exclude={"source", "options"}, exclude_unset=True)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{self.title}.parquet")
            try:
                frame.reset_index(drop=not any(frame.index.names)).rename(columns=str).to_parquet(path)
            except (ValueError, TypeError, NotImplementedError) as error:
                raise CrmError(f"The frame of {self.source} is no table: {error}.") from None
            try:
                found = TableSource(path=path, **keys).dataset(data_dir)
            except CrmError as error:
                raise CrmError(str(error).replace(str(path), self.source)) from None
        details = {**found.details, "keys": found.details["keys"] | {"path": self.source}}
        return replace(found, description=self.source, details=details)
