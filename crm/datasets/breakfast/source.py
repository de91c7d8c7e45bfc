"""The source `breakfast`: one stream per person and activity."""

from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from crm.core.options import SomeOf, one_of
from crm.datasets import store
from crm.datasets.breakfast.manifest import FOLDER, PARENT, Entry, VideosManifest
from crm.datasets.breakfast.videos import ACTIVITIES, BACKGROUND, WIDTH
from crm.datasets.source import Dataset, StreamSource
from crm.errors import CrmError, Damaged
from crm.io.messages import counted


class Breakfast(StreamSource):
    """The videos that `crm fetch-data breakfast` has converted."""

    annotation: Annotated[str, one_of("annotation", BACKGROUND)] = Field(
        default="coarse", description="The coarse or the fine labels."
    )
    activities: SomeOf[Annotated[str, one_of("activity", ACTIVITIES)]] | None = Field(
        default=None, description="Such as coffee and tea; by default all that are stored."
    )

    def open(self, data_dir: Path) -> Dataset:
        from crm.datasets.breakfast.frames import load_stream

        folder, manifest = data_dir / PARENT / FOLDER, None
        try:
            manifest = store.read_manifest(folder, VideosManifest)
            if manifest is None:
                command = store.fetch_command(data_dir, "breakfast")
                raise CrmError(f"{data_dir} has no Breakfast videos. Get them with: {command}")
            videos = self._chosen(manifest, data_dir)
            store.verify(folder, manifest, [f"{name}.parquet" for name in videos])
        except Damaged as error:
            location = manifest.source.location if manifest else None
            command = store.fetch_command(data_dir, "breakfast", location=location)
            raise Damaged(f"{error} Convert the data again with: {command}") from error
        streams = {
            name: partial(load_stream, folder.absolute() / f"{name}.parquet", self.annotation, video.activity)
            for name, video in videos.items()
        }
        return Dataset(self._caption(manifest, videos), streams)

    def _chosen(self, manifest: VideosManifest, data_dir: Path) -> dict[str, Entry]:
        stored = f"The Breakfast videos converted from {manifest.source.name}"
        command = store.fetch_command(data_dir, "breakfast", "--force")
        advice = f"Replace them by the whole data set with: {command}"
        if self.annotation not in manifest.annotations:
            raise CrmError(f"{stored} have no {self.annotation} labels. {advice}")
        videos = manifest.annotations[self.annotation].videos
        present = sorted({video.activity for video in videos.values()})
        if absent := [activity for activity in self.activities or () if activity not in present]:
            raise CrmError(
                f"{stored} have no {self.annotation} labels of {', '.join(absent)}, "
                f"only of {', '.join(present)}.{f' {advice}' if manifest.source.location else ''}"
            )
        return {
            name: video for name, video in videos.items() if video.activity in (self.activities or present)
        }

    def _caption(self, manifest: VideosManifest, videos: dict[str, Entry]) -> str:
        widths = sorted({video.features for video in videos.values()})
        features = "" if widths == [WIDTH] else f", {' or '.join(map(str, widths))} features"
        unofficial = f" (converted from {manifest.source.name})" if manifest.source.location else ""
        count = counted(len(videos), "video")
        return f"Breakfast Actions, {count}, {self.annotation} labels{features}{unofficial}"
