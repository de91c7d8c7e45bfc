"""Write a stand-in for Breakfast Actions at full size: real labels and lengths, and synthetic features.

It is for measuring time and memory. Error rates on it say nothing about the real videos.
"""

import argparse
import csv
import io
import shutil
import tarfile
from pathlib import Path

import numpy as np

from crm.core.arrays import Floats
from crm.datasets.breakfast.survey import Survey
from crm.datasets.breakfast.videos import WIDTH
from crm.datasets.inputs import Files
from crm.io.messages import quiet

COARSE = "segmentation_coarse.tar.gz"
# As in the real features, norms are about 35 and neighbouring frames about 3.5 apart.
CLASS_NORM, NOISE_NORM, SMOOTHING = 18.0, 30.0, 0.11


def features(labels: list[str], random: np.random.Generator) -> Floats:
    """A point per label plus noise, smoothed twice over time. The first four frames are zero."""
    classes, y = np.unique(labels, return_inverse=True)
    means = random.normal(size=(len(classes), WIDTH)) * CLASS_NORM
    gain = np.sqrt(SMOOTHING / 4)  # about what the smoothing leaves of the noise's norm
    x: Floats = (means[y] + random.normal(size=(len(y), WIDTH)) * NOISE_NORM / gain) / np.sqrt(WIDTH)
    x[0] = 0
    for _ in range(2):
        for frame in range(1, len(x)):
            x[frame] = x[frame - 1] + SMOOTHING * (x[frame] - x[frame - 1])
    x[:4] = 0
    return x


def official_text(x: Floats) -> bytes:
    """With a dummy row first, and frame numbers in column 0."""
    text = io.BytesIO()
    rows = np.column_stack([np.arange(len(x) + 1), np.vstack([np.zeros(WIDTH), x])])
    np.savetxt(text, rows, ["%d"] + ["%.6f"] * WIDTH, delimiter="\t")
    return text.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path, help=f"a folder that holds {COARSE}")
    parser.add_argument("lengths", type=Path, help="a CSV file with the columns video and feature_frames")
    parser.add_argument("out", type=Path, help="the stand-in becomes its subfolder synthetic-features")
    arguments = parser.parse_args()

    labels = Survey(Files({COARSE: arguments.annotations / COARSE}), quiet).labels["coarse"]
    with arguments.lengths.open(newline="") as file:
        lengths = {row["video"]: int(row["feature_frames"]) for row in csv.DictReader(file)}
    videos = sorted({video.pair: video for video in sorted(labels, reverse=True)}.values())
    folder = arguments.out / "synthetic-features"  # captions show this name
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(arguments.annotations / COARSE, folder / COARSE)
    random = np.random.default_rng(0)
    with tarfile.open(folder / "breakfast_data.tar.gz", "w:gz", compresslevel=1) as archive:
        for video in videos:
            own = labels[video]
            frames = lengths[str(video)]
            text = official_text(features((own + own[-1:] * frames)[:frames], random))
            member = tarfile.TarInfo(f"breakfast_data/s1/{video.activity}/{video}.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    print(
        f"{len(videos)} videos with {sum(lengths[str(video)] for video in videos):,} frames are in {folder}"
    )


if __name__ == "__main__":
    main()
