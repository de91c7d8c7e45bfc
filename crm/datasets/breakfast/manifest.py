"""What the converted videos say of themselves."""

from pydantic import BaseModel

from crm.datasets.store import FolderManifest, Provenance

PARENT, FOLDER = "breakfast", "videos"  # under the data folder


class Entry(BaseModel):
    activity: str
    frames: int
    features: int


class Annotation(BaseModel):
    videos: dict[str, Entry]  # the one chosen for each person and activity
    findings: dict[str, list[str]]  # videos, by what was odd about them or why they were left out
    segments: dict[str, int]  # oddities in all the annotation files


class VideosManifest(FolderManifest):
    source: Provenance
    annotations: dict[str, Annotation]
