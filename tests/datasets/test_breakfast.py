"""Breakfast Actions: layouts, oddities, downloads and streams."""

import csv
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from flight_tables import flight, snapshot, table
from loopback import answer, serving

from crm.datasets.breakfast.annotations import from_segments
from crm.datasets.breakfast.fetch import fetch_breakfast
from crm.datasets.breakfast.source import Breakfast
from crm.datasets.breakfast.survey import Survey
from crm.datasets.inputs import Files
from crm.datasets.store import Request
from crm.errors import CrmError
from crm.io.messages import quiet

TEA, SIDE_VIEW, MILK = "P03_cam01_P03_tea", "P03_webcam01_P03_tea", "P04_stereo01_P04_milk"
X = np.random.default_rng(0).normal(size=(6, 64))
LABELS = ["SIL", "SIL", "pour", "pour", "add", "add"]
SEGMENTS = b"1-2 SIL  \n3-4 pour  \n5-6 add  \n"


def text(array):
    buffer = io.BytesIO()
    np.savetxt(buffer, array)
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def numbered(x, numbers=None):
    numbers = np.arange(len(x) + 1) if numbers is None else numbers
    return text(np.column_stack([numbers, np.vstack([np.zeros(64), x])]))


def lines(labels):
    return "".join(f"{label}\n" for label in labels).encode()


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def official(video=TEA, features=None, segments=SEGMENTS):
    return {
        f"breakfast_data/s1/x/{video}.txt": numbered(X) if features is None else features,
        f"segmentation_coarse/x/{video}.txt": segments,
    }


def archives(files):
    tops = {name.partition("/")[0] for name in files}
    return {f"{top}.tar.gz": tar({n: c for n, c in files.items() if n.startswith(top)}) for top in tops}


def copy(features, labels=LABELS, suffix="txt"):
    return {f"features/{TEA}.{suffix}": features, f"groundTruth/{TEA}": lines(labels)}


def streams(**options):
    return {name: load() for name, load in Breakfast(**options).open(Path("data")).streams.items()}


def labels_of(stream):
    return [stream.classes[y] for y in stream.y]


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It has no file until a test gives it one."""
    with serving(monkeypatch) as server:
        server.routes = {"/": answer(404)}
        yield server


def publish(server, files, folder=""):
    server.routes = {f"{folder}/{name}": answer(200, content) for name, content in files.items()} | {
        "/": answer(404)
    }


@pytest.fixture
def convert(crm):
    def run(files, *options, folder="given"):
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        return crm("fetch-data", "breakfast", "--from", folder, *options)

    return run


LAYOUTS = {
    "archives": archives(official()),
    "unpacked": official(),
    "both": archives(official()) | official(),
    "text": copy(text(X)),
    "npy": {f"features/{TEA}.npy": npy(X.T), f"groundTruth/{TEA}.txt": lines(LABELS)},
    "zip": {"all.zip": zipped(copy(text(X)) | {f"__MACOSX/features/{TEA}.txt": b"\0\5"})},
    "dot files": {"all.tgz": tar({f"./s1/._{TEA}.txt": b"\0\5"} | official())},
    "windows": {name.upper(): b"\xef\xbb\xbf" + c.replace(b"\n", b"\r\n") for name, c in official().items()},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_stream(convert, layout):
    summary = convert(LAYOUTS[layout]).stdout.splitlines()
    assert summary[0] == "Breakfast, coarse labels: kept 1 video with 6 frames"
    assert len(summary) == 2
    stream = streams()[TEA]
    assert np.array_equal(stream.x, X)
    assert (stream.classes, stream.y.tolist()) == (["SIL", "add", "pour"], [0, 0, 2, 2, 1, 1])
    assert (stream.name, stream.panel, stream.steps) == (TEA, "tea", 6)


@pytest.mark.parametrize(
    ("files", "finding", "x"),
    [
        (copy(text(X[:3])), "with features up to 50 frames shorter than the labels", X[:3]),
        (copy(text(X), LABELS + ["SIL"] * 51), f"50 frames shorter than the labels: {TEA} (6 frames, 57", X),
        (copy(text(X), LABELS[:4]), "with features up to 50 frames longer than the labels", X[:4]),
        (copy(text(X.T)), "1 transposed", X),
        (copy(npy(X), suffix="npy"), "1 transposed", X),
        (copy(npy(X.T.astype("f4")), suffix="npy"), "kept 1 video", X.astype("f4")),
        (copy(text(np.where(X > 1, np.nan, X))), "1 with NaN, read as 0", np.where(X > 1, 0, X)),
        (copy(numbered(X, np.arange(7) + 9)), "1 not numbered from 1", X),
        (copy(npy(np.tile(X, 2).T), suffix="npy"), "kept 1 video", np.tile(X, 2)),
        (official(segments=b"1-6 SIL") | copy(text(X)), "1 with labels from groundTruth, which differ", X),
    ],
    ids=range(10),
)
def test_oddities_are_counted_and_labels_stay_with_their_frames(convert, files, finding, x):
    assert finding in convert(files).stdout
    assert np.array_equal(streams()[TEA].x, x)
    assert labels_of(streams()[TEA]) == LABELS[: len(x)]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (copy(text(np.ones((64, 64)))), "features of unclear orientation"),
        (copy(npy(np.ones((5, 6))), suffix="npy"), "its shape is (5, 6), for 6 labels"),
        (copy(text(X[:, :9])), "it has 6 rows of 9 numbers"),
        (copy(text(X)[:-200]), "unreadable features"),
        (copy(b""), "it is empty"),
        (copy(text(X * np.inf)), "an infinite value"),
        (copy(npy(np.array([{}])), suffix="npy"), "unreadable features"),
        (copy(numbered(X, [0, 1, 2, 4, 5, 6, 7])), "frame 4 follows frame 2"),
        (copy(text(X), ["SIL", "", "pour"]), "line 2 is '', where one label belongs"),
        (official(segments=b"0-5 SIL\n"), "line 1 is '0-5 SIL'"),
        (official(segments=b"1-999999999 SIL\n"), "unreadable labels"),
        (official(segments=b"\xff\xfe1"), "not UTF-8"),
    ],
    ids=range(12),
)
def test_a_doubtful_video_is_skipped_by_name_for_the_next_camera(convert, files, reason):
    summary = convert(files | official(SIDE_VIEW)).stdout
    assert "1 skipped for" in summary and TEA in summary and reason in summary
    assert list(streams()) == [SIDE_VIEW]


@pytest.mark.parametrize("order", [1, -1])
def test_each_annotation_takes_the_first_camera_with_both_sides(convert, order):
    files = {
        **official(),
        **official(SIDE_VIEW, numbered(2 * X)),
        **official("P03_webcam02_P03_tea"),
        f"segmentation_fine/tea/{SIDE_VIEW}.txt": b"2-3 reach\n3-3 hold\n5-5 move\n6-5 garbage\n",
        f"segmentation_coarse/milk/{MILK}.txt": SEGMENTS,
        "segmentation_coarse/milk/P04_cam01_P04_milk.txt": SEGMENTS,
        f"segmentation_coarse/milk/{MILK}.xml": b"<xml/>",
        "s1/milk/P04_stereo_P04_milk.txt": numbered(X),
        "s1/milk/P04_cam02_P04_milk.txt": numbered(X),
    }
    summary = convert({"all.tar": tar(dict(list(files.items())[::order]))}).stdout
    for line in [
        "1 with labels but no features: P04_cam01_P04_milk.",
        "1 with features but no labels: P04_cam02_P04_milk.",
        "2 not needed, as a preferred camera",
        "In all the annotation files: 1 empty segment, 2 gaps, 1 overlap.",
        "'stereo' as 'stereo01' in 1 video.",
        f"Ignored 1 file: all.tar/segmentation_coarse/milk/{MILK}.xml.",
    ]:
        assert line in summary
    assert sorted(path.stem for path in Path("data").rglob("*.parquet")) == [TEA, SIDE_VIEW, MILK]
    assert list(streams()) == [MILK, TEA]
    assert list(streams(activities="tea")) == [TEA]
    (fine,) = streams(annotation="fine").values()
    assert labels_of(fine) == ["garbage", "reach", "hold", "garbage", "move"]
    assert np.array_equal(fine.x, 2 * X[:5])


def test_a_member_name_decides_nothing_about_where_files_go(convert, tmp_path):
    files = {f"../../{name}": content for name, content in official().items()}
    convert({"a.tar.gz": tar(files | {f"{tmp_path}/s1/outside.txt": b"1"})})
    assert sorted(str(path) for path in Path().rglob("[!.]*") if path.is_file()) == [
        f"data/breakfast/videos/{TEA}.parquet",
        "data/breakfast/videos/manifest.json",
        "given/a.tar.gz",
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.tar.gz": tar({"clips/tea.avi": b""})}, "Ignored 1 file: a.tar.gz/clips/tea.avi.\nThe layouts"),
        ({f"features/{TEA}.txt": text(X)}, "Found features of 1 video.\nFound no labels."),
        (copy(text(X[:, :9])), "it has 6 rows of 9 numbers"),
        ({"a.tar.gz": tar(official())[:-900]}, "a.tar.gz is cut off or damaged"),
        ({"a.tar.gz": tar(official())[:30]}, "a.tar.gz is"),
        ({"a.tar.gz": tar(official())[:-8] + bytes(8)}, "CRC check failed"),
        ({"a.zip": zipped(official())[:-30]}, "a.zip is cut off or damaged"),
        ({"a.tar.gz": b"<html>"}, "It starts with b'<html>'"),
        (official() | copy(text(2 * X)), "give one video different features"),
        (archives(official()) | official(segments=b"1-6 SIL"), "give one video different labels"),
    ],
    ids=range(10),
)
def test_a_failure_shows_its_cause_and_leaves_earlier_data(convert, files, message):
    convert(official(MILK), folder="earlier")
    before = snapshot()
    result = convert(files)
    assert result.exit_code == 1 and message in result.stderr
    assert snapshot() == before


def test_work_is_done_again_only_for_a_reason(crm, convert, server):
    convert(official())
    before = snapshot()
    assert "already holds 1 video with coarse labels" in convert({}).stdout
    assert "already holds" in crm("fetch-data", "breakfast").stdout
    assert snapshot() == before and not server.requests
    assert "This replaced 1 video" in convert(official(MILK)).stdout
    Path(f"data/breakfast/videos/{TEA}.parquet").write_bytes(b"")
    with pytest.raises(CrmError, match=r"damaged.*crm fetch-data breakfast --from /.*/given$"):
        streams()
    assert "kept 2 videos" in convert({}).stdout
    manifest = Path("data/breakfast/videos/manifest.json")
    assert json.loads(manifest.read_text())["format"] == 1
    manifest.write_text('{"format": 2}')
    assert "is in format 2" in convert({}).stderr
    assert "kept 2 videos" in convert({}, "--force").stdout


def download(server, files, sums):
    """The official download, from a publisher that has these files and lists the checksums of `sums`."""
    listed = lines(f"{hashlib.sha256(content).hexdigest()}  {name}" for name, content in sums.items())
    publish(server, files | {"SHA256SUMS": listed}, "/datasets/Serrelab/breakfast-actions/resolve/main")
    return "\n".join(fetch_breakfast(Request(Path("data"), downloader=server.downloader())))


PUBLISHED = archives(official() | {f"segmentation_fine/tea/{TEA}.txt": b"1-6 garbage\n"})


def test_a_bare_call_gets_both_data_sets_and_options_mean_airline(crm, server):
    Path("a.csv").write_bytes(table([flight()]))
    assert "kept 1 flight" in crm("fetch-data", "--from", "a.csv").stdout
    assert crm("fetch-data", "--year", 2007).exit_code == 0
    summary = download(server, PUBLISHED, {n: c for n, c in PUBLISHED.items() if "segmentation" in n})
    assert "fine labels: kept 1 video" in summary
    assert "No checksum is known for breakfast_data.tar.gz." in summary
    assert Breakfast().open(Path("data")).description == "Breakfast Actions, 1 video, coarse labels"
    assert crm("fetch-data").stdout.count("already holds") == 2
    assert len(server.requests) == 4


def test_checksums_hold_for_the_official_address_only(crm, server):
    with pytest.raises(CrmError, match="where 291,172 are expected"):
        download(server, PUBLISHED, {})
    with pytest.raises(CrmError, match="does not have the listed SHA256 checksum"):
        download(server, PUBLISHED, PUBLISHED | {"breakfast_data.tar.gz": b""})
    publish(server, archives(official(MILK) | official()))
    assert "kept 2 videos" in crm("fetch-data", "breakfast", "--from", f"{server.url}/").stdout


def test_an_address_may_be_one_archive(crm, server):
    publish(server, {"all.zip": zipped(copy(text(X)))})
    assert "404" in crm("fetch-data", "breakfast", "--from", server.url).stderr
    crm("fetch-data", "breakfast", "--from", f"{server.url}/all.zip")
    caption = Breakfast().open(Path("data")).description
    assert caption == "Breakfast Actions, 1 video, coarse labels (converted from all.zip)"


def test_what_is_missing_comes_with_its_command(crm, convert, root):
    def error(*options, config="breakfast"):
        return crm("run", root / "configs" / f"{config}.yaml", *options).stderr

    assert "crm fetch-data breakfast --data-dir 'my data'" in error("--data-dir", "my data")
    convert(official())
    assert "no fine labels" in error(config="breakfast-fine")
    assert "only of tea. Replace them by the whole data set with: crm fetch-data breakfast --force" in error(
        "--set", "data.activities=milk"
    )
    assert "Did you mean 'salat'?" in error("--set", "data.activities=salad")


def test_the_source_imports_nothing_heavy():
    code = "import sys, crm.datasets.breakfast.source; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"httpx", "pandas", "pyarrow"} & set(modules.split())


def test_all_real_annotations_parse(shared):
    name = "segmentation_coarse.tar.gz"
    survey = Survey(Files({name: shared / "breakfast" / name}), quiet)
    labels = survey.labels["coarse"]
    with (shared / "breakfast" / "lengths.csv").open() as file:
        lengths = {row["video"]: int(row["annotated_frames"]) for row in csv.DictReader(file)}
    assert {str(video): len(own) for video, own in labels.items()} == lengths
    assert (len(labels), len({video.pair for video in labels})) == (1712, 503)
    assert len(set().union(*labels.values())) == 48
    assert survey.odd["coarse"] == {"empty segment": 13}
    fine, odd = from_segments(
        (shared / "breakfast" / "fine-P03_cam01_P03_cereals.txt").read_bytes(), "garbage"
    )
    assert (len(fine), fine[138:140], odd) == (835, ["carry_bowl", "move"], {"overlap": 3})


def test_the_real_videos_give_the_reference_values_from_every_layout(crm, convert, shared, root):
    five = shared / "breakfast" / "five-coffee-videos"
    crm("fetch-data", "breakfast", "--from", five)
    crm("run", root / "configs" / "breakfast.yaml", "--jobs", 1)
    with (shared / "cases" / "breakfast-expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    with Path("results/breakfast/summary.csv").open() as file:
        found = [{key: row[key] for key in expected[0]} for row in csv.DictReader(file)]
    assert [row for row in expected if row not in found] == []

    real = streams()
    arrays = {f"features/{name}.npy": npy(stream.x.T) for name, stream in real.items()}
    arrays |= {f"groundTruth/{name}.txt": (five / "groundTruth" / name).read_bytes() for name in real}
    repacked = {f"Breakfast_data/s1/coffee/{name}.txt": numbered(s.x) for name, s in real.items()}
    for name, stream in real.items():
        edges = np.flatnonzero(np.diff(stream.y, prepend=-1, append=-1))
        segments = [f"{a + 1}-{b} {stream.classes[stream.y[a]]}  " for a, b in pairwise(edges)]
        repacked[f"segmentation_coarse/coffee/{name}.txt"] = lines(segments)
    for folder, files in {"arrays": arrays, "repacked": archives(repacked)}.items():
        assert "kept 5 videos with 3,350 frames" in convert(files, folder=folder).stdout
        assert {name: s.digest for name, s in streams().items()} == {n: s.digest for n, s in real.items()}
