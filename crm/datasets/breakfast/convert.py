"""The second pass: pair features with labels, and keep one camera for each person and activity."""

import hashlib
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crm.datasets.breakfast.features import misfit, read_features
from crm.datasets.breakfast.frames import write_video
from crm.datasets.breakfast.manifest import Annotation, Entry
from crm.datasets.breakfast.survey import Survey
from crm.datasets.breakfast.videos import FEATURES, Unusable, Video, role_of
from crm.datasets.inputs import printable
from crm.errors import CrmError
from crm.io.messages import Progress
from crm.io.unpack import members_of


class _Written(NamedTuple):
    path: str  # in the input
    digest: bytes
    shape: tuple[int, ...]
    odd: list[str]


class Conversion:
    """An archive's members come in any order, so a video stays only until a preferred camera turns up."""

    def __init__(self, survey: Survey, folder: Path) -> None:
        self.survey, self.folder = survey, folder
        self.chosen: dict[str, dict[tuple[str, int], Video]] = {name: {} for name in survey.labels}
        self.written: dict[Video, _Written] = {}
        self.unusable: dict[Video, Unusable] = {}

    def run(self, progress: Progress) -> dict[str, Annotation]:
        """Write the videos, and describe each annotation that the input has files of."""
        survey = self.survey
        for member in members_of(survey.feature_files, partial(progress, "Converting features")):
            role = role_of(member.name)
            if role and role.side == FEATURES and self._wanted_by(role.video):
                try:
                    self._add(role.video, printable(member.name), member.read(), role.npy)
                except Unusable as error:
                    self.unusable[role.video] = error.with_traceback(None)
        return {
            name: self._describe(name)
            for name in survey.labels
            if survey.labels[name] or survey.unusable[name]
        }

    def _outranked(self, video: Video, annotation: str) -> bool:
        return self.chosen[annotation].get(video.pair, video) < video

    def _wanted_by(self, video: Video) -> dict[str, list[str]]:
        """The video's labels, in each annotation that has no better view yet."""
        return {
            annotation: labels[video]
            for annotation, labels in self.survey.labels.items()
            if video in labels and not self._outranked(video, annotation)
        }

    def _add(self, video: Video, path: str, content: bytes, npy: bool) -> None:
        labels = self._wanted_by(video)
        frames, odd = read_features(content, npy, max(map(len, labels.values())))
        digest = hashlib.sha256(frames.astype("f4").tobytes()).digest()  # a copy may have single precision
        if earlier := self.written.get(video):
            if earlier.digest != digest:
                raise CrmError(f"{earlier.path} and {path} give one video different features. Remove one.")
            return
        write_video(self.folder / f"{video}.parquet", frames, labels)
        self.written[video] = _Written(path, digest, frames.shape, odd)
        for annotation in labels:
            displaced = self.chosen[annotation].get(video.pair)
            self.chosen[annotation][video.pair] = video
            if displaced and not self._wanted_by(displaced):
                (self.folder / f"{displaced}.parquet").unlink()

    def _describe(self, annotation: str) -> Annotation:
        survey, labels = self.survey, self.survey.labels[annotation]
        videos, findings = {}, defaultdict(list)
        for video in sorted(self.chosen[annotation].values()):
            (frames, width), labelled = self.written[video].shape, len(labels[video])
            videos[str(video)] = Entry(activity=video.activity, frames=min(frames, labelled), features=width)
            for kind in misfit(frames, labelled):
                findings[kind].append(f"{video} ({frames:,} frames, {labelled:,} labels)")
            for kind in self.written[video].odd:
                findings[kind].append(str(video))
            if annotation == "coarse" and video in survey.disputed:
                findings["with labels from groundTruth, which differ from the segments"].append(str(video))
        for video in sorted({*labels, *survey.unusable[annotation], *survey.with_features}):
            if video not in labels and (error := survey.unusable[annotation].get(video)):
                findings[f"skipped for {error.reason}"].append(f"{video} ({error})")
            elif video not in labels:
                findings["with features but no labels"].append(str(video))
            elif video not in survey.with_features:
                findings["with labels but no features"].append(str(video))
            elif self._outranked(video, annotation):
                findings["not needed, as a preferred camera has the same scene"].append(str(video))
            elif str(video) not in videos:
                error = self.unusable[video]
                findings[f"skipped for {error.reason}"].append(f"{video} ({error})")
        return Annotation(videos=videos, findings=findings, segments=survey.odd[annotation])
