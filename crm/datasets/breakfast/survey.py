"""The first pass over the input: read every annotation, and see which videos have features."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from crm.datasets.breakfast.annotations import from_frames, from_segments
from crm.datasets.breakfast.videos import BACKGROUND, FEATURES, PER_FRAME, Role, Unusable, Video, role_of
from crm.datasets.inputs import Files, printable
from crm.errors import CrmError, Damaged
from crm.io.messages import Progress
from crm.io.unpack import members_of


class Survey:
    def __init__(self, files: Files, progress: Progress) -> None:
        self.labels: dict[str, dict[Video, list[str]]] = {annotation: {} for annotation in BACKGROUND}
        self.odd = {annotation: Counter[str]() for annotation in BACKGROUND}
        self.unusable: dict[str, dict[Video, Unusable]] = {annotation: {} for annotation in BACKGROUND}
        self.with_features: set[Video] = set()
        self.feature_files: dict[str, Path] = {}  # those of the input that the second pass needs
        self.renamed: set[Video] = set()
        self.disputed: set[Video] = set()  # whose labels per frame differ from their coarse segments
        self.ignored = list(files.ignored)
        self._read: dict[tuple[str, Video], tuple[str, list[str]]] = {}  # path and labels, by side and video
        for member in members_of(files.paths, partial(progress, "Reading labels")):
            role = role_of(member.name)
            if role is None and member.name == member.file:
                raise Damaged(
                    f"{member.name} is not a tar or zip archive. It starts with {member.read(40)!r}."
                )
            if role is None:
                self.ignored.append(printable(member.name))
                continue
            if role.renamed:
                self.renamed.add(role.video)
            if role.side == FEATURES:
                self.with_features.add(role.video)
                self.feature_files[member.file] = files.paths[member.file]
            else:
                self._add_labels(role, printable(member.name), member.read)
        self._gather_labels()

    def _add_labels(self, role: Role, path: str, read: Callable[[], bytes]) -> None:
        annotation = "coarse" if role.side == PER_FRAME else role.side
        try:
            if role.side == PER_FRAME:
                labels, odd = from_frames(read()), Counter[str]()
            else:
                labels, odd = from_segments(read(), BACKGROUND[annotation])
        except Unusable as error:
            self.unusable[annotation][role.video] = error
            return
        first, earlier = self._read.setdefault((role.side, role.video), (path, labels))
        if earlier is labels:
            self.odd[annotation] += odd
        elif earlier != labels:
            raise CrmError(f"{first} and {path} give one video different labels. Remove one of them.")

    def _gather_labels(self) -> None:
        """Labels per frame win over segments, since they were made for the features that come with them."""
        for (side, video), (_, labels) in self._read.items():
            if side != PER_FRAME:
                self.labels[side][video] = labels
        for (side, video), (_, labels) in self._read.items():
            if side == PER_FRAME:
                if any(a != b for a, b in zip(labels, self.labels["coarse"].get(video, ()), strict=False)):
                    self.disputed.add(video)
                self.labels["coarse"][video] = labels
