"""What a file's path says: which video it is about, and which side of it."""

import re
from typing import NamedTuple

CAMERAS = ("cam01", "cam02", "webcam01", "webcam02", "stereo01")  # in order of preference
ACTIVITIES = (
    "cereals",
    "coffee",
    "friedegg",
    "juice",
    "milk",
    "pancake",
    "salat",
    "sandwich",
    "scrambledegg",
    "tea",
)
BACKGROUND = {"coarse": "SIL", "fine": "garbage"}  # by annotation
WIDTH = 64  # features per frame
ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")

FEATURES, PER_FRAME = "features", "groundtruth"
_FOLDERS = {
    "segmentation_coarse": "coarse",
    "segmentation_fine": "fine",
    "groundtruth": PER_FRAME,
    "features": FEATURES,
    "breakfast_data": FEATURES,
    "s1": FEATURES,
}
_NAME = re.compile(
    rf"p([0-9]{{1,4}})_({'|'.join(CAMERAS)}|stereo)_p\1_({'|'.join(ACTIVITIES)})(\.txt|\.npy|)",
)


class Video(NamedTuple):
    """Sorts by activity, then by person, then with the preferred camera first."""

    activity: str
    person: int
    camera: int  # position in CAMERAS

    @property
    def pair(self) -> tuple[str, int]:
        return self.activity, self.person

    def __str__(self) -> str:
        return f"P{self.person:02}_{CAMERAS[self.camera]}_P{self.person:02}_{self.activity}"


class Role(NamedTuple):
    video: Video
    side: str  # FEATURES, PER_FRAME, or the annotation whose segments the file lists
    npy: bool
    renamed: bool  # whether the camera is spelt `stereo`


def role_of(path: str) -> Role | None:
    """The role of a file, by its name and the nearest folder that has a known one.

    >>> role = role_of("Breakfast_Data/s1/tea/p03_Stereo_p03_tea.TXT")
    >>> str(role.video), role.side, role.renamed
    ('P03_stereo01_P03_tea', 'features', True)
    >>> role_of("transcripts/P03_cam01_P03_tea.txt") is None
    True
    """
    *folders, name = re.split(r"[/\\]", path.lower())
    stems = [folder.partition(".")[0] if folder.endswith(ARCHIVES) else folder for folder in folders]
    sides = [_FOLDERS[stem] for stem in stems if stem in _FOLDERS]
    if not sides or not (match := _NAME.fullmatch(name)):
        return None
    person, camera, activity, suffix = match.groups()
    renamed = camera == "stereo"
    video = Video(activity, int(person), CAMERAS.index("stereo01" if renamed else camera))
    return Role(video, sides[-1], suffix == ".npy", renamed)


class Unusable(Exception):
    """One video's file cannot be trusted. The other videos are converted without it."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
